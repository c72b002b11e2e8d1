"""How often a clip gets the right label, from eight stills a class.

python benchmarks/clips.py CARD TRUTH.csv

TRUTH has the columns file and label, with "empty" for the background. Each clip is ten seconds of
one camera's empty stills, and every other one has two seconds of the commonest animal among them.
No still is both an example and in a clip.
"""

import csv
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from fsl_desktop import Labeler

CLIPS, DRAWS, RATE = 20, 6, 2


def write(path, stills):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), RATE, (640, 360))
    for still in np.repeat(stills, RATE):
        writer.write(cv2.resize(cv2.imread(str(still)), (640, 360), interpolation=cv2.INTER_AREA))
    writer.release()
    return path


def main(card, truth):
    stills = defaultdict(list)
    with truth.open(newline="") as file:
        for row in csv.DictReader(file):
            stills[row["label"]].append(card / row["file"])
    animal = max(stills.keys() - {"empty"}, key=lambda name: len(stills[name]))
    for draw in range(DRAWS):
        rng = np.random.default_rng(draw)
        shuffled = {name: list(rng.permutation(stills[name])) for name in ("empty", animal)}
        labeler = Labeler().fit({n: each[:8] for n, each in shuffled.items()}, background="empty")
        right = 0
        with tempfile.TemporaryDirectory() as scratch:
            for number in range(CLIPS):
                shown = rng.choice(shuffled[animal][8:])
                seconds = rng.choice(
                    [p for p in shuffled["empty"][8:] if p.parent == shown.parent], 10
                )
                if number % 2:
                    seconds[(start := rng.integers(9)) : start + 2] = shown
                [said] = labeler.predict([write(Path(scratch, f"{number}.mp4"), seconds)])
                right += said.label == ("empty", animal)[number % 2]
        print(f"draw {draw}: {right} of {CLIPS} right", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
