"""What each look, and words, cost: images a second, bytes stored an image, and memory.

python benchmarks/looks.py FOLDER

Each runs `label` twice in an empty cache, on 20 and on 220 of the folder's images. The difference
leaves out starting up and fitting. Linux only.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from fsl_desktop.media.find import images_under
from fsl_desktop.support.paths import cache_folder

FEW, MANY = 20, 220
CHOICES = ("--look quick", "--look full", "--look close", "--look auto", "--words")


def run(images, flags):
    """Seconds, bytes of embeddings, and peak bytes of memory."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        shutil.copy(cache_folder() / "models.sqlite", root)
        for number, path in enumerate(images):
            folder = root / (f"examples/{('cat', 'dog')[number % 2]}" if number < 6 else "photos")
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder / f"{number}{path.suffix}")
        line = f"-m fsl_desktop label photos --examples examples --out out.csv --device cpu {flags}"
        started, environment = time.perf_counter(), os.environ | {"FSL_DESKTOP_CACHE": scratch}
        quiet = {"stdout": subprocess.DEVNULL, "cwd": root, "env": environment}
        peak = os.wait4(subprocess.Popen([sys.executable, *line.split()], **quiet).pid, 0)[2]
        stored = sum(path.stat().st_size for path in root.glob("embeddings/*/*"))
        return time.perf_counter() - started, stored, 1024 * peak.ru_maxrss


def main(folder):
    images = images_under(folder)
    images = images[:: len(images) // MANY][:MANY]
    for flags in CHOICES:
        few, many = (run(images[:count], flags) for count in (FEW, MANY))
        rate, size = (MANY - FEW) / (many[0] - few[0]), (many[1] - few[1]) / (MANY - FEW)
        print(f"{flags}: {rate:.1f} images/s, {size / 1e3:.1f} KB each, {many[2] / 1e9:.2f} GB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
