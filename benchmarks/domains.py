"""Folders of class folders, and the tasks that the accuracy benchmarks draw from them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from fsl_desktop.media.class_layout import class_folders

SHOTS = (1, 5, 10)
_MOST_A_CLASS = 80


class Domain(NamedTuple):
    name: str
    classes: list[str]
    paths: np.ndarray
    labels: np.ndarray

    @classmethod
    def read(cls, folder):
        """Without the classes that are too small to give ten examples and two more images."""
        found = class_folders(Path(folder)).items()
        usable = {name: paths for name, paths in found if len(paths) >= max(SHOTS) + 2}
        if len(usable) < 2:
            raise SystemExit(f"{folder} needs two class folders of {max(SHOTS) + 2} images.")
        rng = np.random.default_rng(0)
        members = [rng.permutation(paths)[:_MOST_A_CLASS] for paths in usable.values()]
        labels = np.repeat(np.arange(len(members)), [len(each) for each in members])
        return cls(Path(folder).name, [*usable], np.concatenate(members), labels)

    def tasks(self, shots, count, seed=0):
        """Places of the examples and of the folder, whose classes differ in size by ten times.

        `shots` is one number, or one for each class, which are then dealt out at random.
        """
        rng, classes = np.random.default_rng(seed), len(self.classes)
        for _ in range(count):
            examples, folder = [], []
            shares = rng.permutation(np.geomspace(1, 0.1, classes))
            for label, taught in enumerate(rng.permutation(np.resize(shots, classes))):
                members = rng.permutation(np.flatnonzero(self.labels == label))
                examples += [*members[:taught]]
                folder += [
                    *members[taught:][: max(2, int((len(members) - taught) * shares[label]))]
                ]
            yield np.array(examples, int), rng.permutation(folder)

    def share_right(self, labeler, examples, folder):
        given = {
            str(label): self.paths[examples[self.labels[examples] == label]]
            for label in range(len(self.classes))
        }
        said = labeler.fit(given, self.paths[folder]).predict(self.paths[folder])
        return np.mean([int(each.label) for each in said] == self.labels[folder])
