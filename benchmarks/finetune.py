"""What `fsl-desktop finetune` does to a domain's accuracy, from 15 examples a class. Linux only.

    python benchmarks/finetune.py DOMAIN [--backbone WEIGHTS] [--seeds 0 1 2]

DOMAIN has a subfolder for each class. The images that are not examples are scored, and one class
is left untaught. The tuned model is measured whatever the verdict.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from fsl_desktop import Labeler
from fsl_desktop.media.class_layout import class_folders

EXAMPLES = 15
COMMAND = [sys.executable, "-P", "-m", "fsl_desktop"]


def split(domain, root, seed):
    rng = np.random.default_rng(seed)
    classes = class_folders(domain)
    untaught = rng.choice(list(classes))
    for name, paths in classes.items():
        for place, path in enumerate(rng.permutation(paths)):
            kind = "untaught" if name == untaught else "examples" if place < EXAMPLES else "photos"
            folder = root / kind / name
            folder.mkdir(parents=True, exist_ok=True)
            (folder / path.name).symlink_to(path.absolute())


def figures(root):
    """On the photos, and on those of the class that was never taught."""
    labeler = Labeler.open(root / "p.fsl")
    said = labeler.predict(sorted(root.glob("photos/*/*")))
    truth = np.array([each.path.parent.name for each in said])
    right, named = (
        truth == [each.label for each in said],
        np.array([not each.unknown for each in said]),
    )
    confidence = np.array([each.confidence for each in said])
    bins = np.minimum(10 * confidence, 9).astype(int)
    shares = {
        "recall": np.mean([right[truth == name].mean() for name in set(truth)]),
        "named right": right[named].mean(),
        "kept": named.mean(),
        "calibration error": np.abs(np.bincount(bins, confidence - right)).sum() / len(said),
        "untaught caught": np.mean(
            [each.unknown for each in labeler.predict(root.glob("untaught/*/*"))]
        ),
    }
    return ", ".join(f"{name} {100 * share:.1f}" for name, share in shares.items())


def memory(process):
    """In bytes, with its helpers'."""
    with suppress(OSError):
        pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
        lists = Path(f"/proc/{process}/task").glob("*/children")
        return 4096 * pages + sum(memory(c) for each in lists for c in each.read_text().split())
    return 0


def finetune(root, seed):
    started, peak = time.monotonic(), 0
    command = [*COMMAND, "finetune", "p.fsl", "--force", "--seed", str(seed)]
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
            label = [
                "label",
                "photos",
                "--examples",
                "examples",
                "--out",
                "o.csv",
                "--save",
                "p.fsl",
            ]
            subprocess.run([*COMMAND, *label, *model], cwd=root, check=True, capture_output=True)
            print(f"{options.domain.name} {seed} before: {figures(root)}", flush=True)
            print(f"{finetune(root, seed)}after: {figures(root)}", flush=True)


if __name__ == "__main__":
    main()
