"""Keeping the signature of each decided picture, by which it is known again after an edit."""

import numpy as np

from fsl_desktop.engine.vectors.vectors import Vectors
from fsl_desktop.project.project import Project
from fsl_desktop.support.arrays import Array, ids

_A_STEP = 500


class SignatureArchiver:
    """For the owner's thread."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._is_stored = np.zeros(len(project.files), bool)  # by file
        stored = ids(project.store.keys("signatures"))
        self._is_stored[stored[(stored > 0) & (stored < len(self._is_stored))]] = True
        self._due = ids()

    @property
    def busy(self) -> bool:
        return bool(len(self._due))

    def consider(self, decided: Array, again: bool = False) -> None:
        """Those that have not been read are dropped, to be offered again once they have."""
        more = len(self._project.files) - len(self._is_stored)
        self._is_stored = np.pad(self._is_stored, (0, more)) if more else self._is_stored
        files = self._project.items.file[decided]
        self._is_stored[files] &= not again
        self._due = np.concatenate([self._due, decided[~self._is_stored[files]]])

    def step(self, vectors: Vectors) -> None:
        project, items = self._project, self._due[:_A_STEP]
        items = items[items < len(vectors.rows)]
        if len(items := items[vectors.has_fingerprint[items]]):
            files, signatures = project.items.file[items], vectors.signatures(items)
            rows = {
                key: (each.tobytes(),) for key, each in zip(files.tolist(), signatures, strict=True)
            }
            project.write({"signatures": rows}, items)
            self._is_stored[files] = True
        self._due = self._due[_A_STEP:]
