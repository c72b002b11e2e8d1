"""Several labels an image, where one label is in 3% to 90% of the folder.

    python benchmarks/label_shares.py TAGS

TAGS holds truth.csv, with the columns `file` and `labels` (joined by "|"). Each label in turn is
made rare or common by leaving pictures out. The baseline is one balanced logistic regression a
label, on plain DINOv2-S.
"""

import csv
import itertools
import sys
from pathlib import Path

import numpy as np
import torch
from accuracy import class_tokens, logistic_regression

from fsl_desktop import Labeler

SHARES, DRAWS = (0.03, 0.3, 0.6, 0.9), 4


def resampled(has, column, share, rng):
    """The places of the examples, five a label, and of the folder."""
    there, absent = (rng.permutation(np.flatnonzero(has[:, column] == e)) for e in (True, False))
    size = min(len(there) / share, len(absent) / (1 - share))
    kept = np.r_[there[: round(size * share)], absent[: round(size * (1 - share))]]
    while True:
        taught = np.unique(np.concatenate([rng.permutation(kept[e])[:5] for e in has[kept].T]))
        if not has[taught].all(0).any():  # a label with no counter-example cannot be learned
            return taught, np.setdiff1d(kept, taught)


def f1(said, has):
    return 200 * (said & has).sum() / (said.sum() + has.sum())


def main(root):
    with (root / "truth.csv").open(newline="") as file:
        truth = {root / row["file"]: row["labels"].split("|") for row in csv.DictReader(file)}
    paths, names = np.array([*truth]), sorted({name for each in truth.values() for name in each})
    has = np.array([[name in each for name in names] for each in truth.values()])
    tokens, labeler, rng = class_tokens(paths), Labeler(multi_label=True), np.random.default_rng(0)
    for share in SHARES:
        scores = []
        for (column, name), _ in itertools.product(enumerate(names), range(DRAWS)):
            taught, folder = resampled(has, column, share, rng)
            examples = {n: paths[taught[e]] for n, e in zip(names, has[taught].T, strict=True)}
            labeler.fit({n: each for n, each in examples.items() if len(each)}, paths[folder])
            ours = np.array([name in each.labels for each in labeler.predict(paths[folder])])
            own = torch.tensor(has[taught, column]).long()
            plain = logistic_regression(tokens[taught], own, tokens[folder], is_balanced=True)
            scores.append([f1(each, has[folder, column]) for each in (plain.numpy() > 0, ours)])
        print("{:.0%}: F1 plain {:.1f}, ours {:.1f}".format(share, *np.mean(scores, 0)), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
