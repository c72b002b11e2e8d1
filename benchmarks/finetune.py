"""What `fsl-desktop finetune` does to a domain's accuracy, from 15 examples a class. Linux only.

    python benchmarks/finetune.py DOMAIN [--backbone WEIGHTS] [--seeds 0 1 2]

DOMAIN has a subfolder for each class. The images that are not examples are scored.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from fsl_desktop.media.class_layout import class_folders

EXAMPLES = 15
COMMAND = [sys.executable, "-P", "-m", "fsl_desktop"]


def split(domain, root, seed):
    rng = np.random.default_rng(seed)
    for name, paths in class_folders(domain).items():
        for place, path in enumerate(rng.permutation(paths)):
            folder = root / ("examples" if place < EXAMPLES else "photos") / name
            folder.mkdir(parents=True, exist_ok=True)
            (folder / path.name).symlink_to(path.absolute())


def accuracy(root, *options):
    label = ["label", "photos", "--out", "labels.csv", "--strictness", "0", *options]
    subprocess.run([*COMMAND, *label], cwd=root, check=True, stdout=subprocess.DEVNULL)
    with (root / "labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    return 100 * np.mean([row["file_name"].split("/")[0] == row["label"] for row in rows])


def memory(process):
    """In bytes, with its helpers'."""
    with suppress(OSError):
        pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
        lists = Path(f"/proc/{process}/task").glob("*/children")
        return 4096 * pages + sum(memory(c) for each in lists for c in each.read_text().split())
    return 0


def finetune(root, seed):
    started, peak = time.monotonic(), 0
    command = [*COMMAND, "finetune", "p.fsl", "--seed", str(seed)]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as run:
        while run.poll() is None:
            peak = max(peak, memory(run.pid))
            time.sleep(0.1)
        assert not run.returncode
        return f"{time.monotonic() - started:.0f} s, {peak / 1e9:.2f} GB. {run.stdout.readline()}"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("domain", type=Path)
    parser.add_argument("--backbone", type=lambda path: Path(path).absolute())
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    options = parser.parse_args()
    model = ["--backbone", options.backbone] if options.backbone else []
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as scratch:
            split(options.domain, root := Path(scratch), seed)
            before = accuracy(root, "--examples", "examples", "--save", "p.fsl", *model)
            report = finetune(root, seed)
            after = accuracy(root, "--project", "p.fsl")
        print(
            f"{options.domain.name} {seed}: {before:.1f} to {after:.1f}. {report}",
            end="",
            flush=True,
        )


if __name__ == "__main__":
    main()
