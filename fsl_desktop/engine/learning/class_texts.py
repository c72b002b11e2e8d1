"""The classes' text embeddings. The project keeps them, so that it opens without the text tower."""

from collections.abc import Mapping

import numpy as np

from fsl_desktop.embedding.checkpoints import IMAGE_TEXT
from fsl_desktop.embedding.encoder import WordEncoder
from fsl_desktop.engine.learning.training_set import TrainingSet
from fsl_desktop.methods.words.text_view import WIDTH, prompts
from fsl_desktop.project.project import Project
from fsl_desktop.support.arrays import Array, unit
from fsl_desktop.support.progress import Check, Reporter


class ClassTexts:
    """For the owner's thread, but for `embeddings`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        rows = project.store.rows("class_embeddings")
        self._stored = {
            key: (text, vector)
            for key, encoder, text, vector in rows
            if encoder == IMAGE_TEXT.revision
            and isinstance(vector, bytes)
            and len(vector) == 4 * WIDTH
        }

    def has_all(self, texts: Mapping[int, str]) -> bool:
        return all(self._stored.get(key, ("",))[0] == text for key, text in texts.items())

    def embeddings(
        self, training_set: TrainingSet, encoder: WordEncoder | None, check: Check
    ) -> Array:
        """Any thread. A row for each class; zeros for one without a text."""
        rows = np.zeros((len(training_set.classes), WIDTH), np.float32)
        for column, key in enumerate(training_set.classes.tolist()):
            check()
            known, vector = self._stored.get(key, ("", b""))
            if (text := training_set.texts.get(key)) == known:
                rows[column] = np.frombuffer(vector, "<f4")
            elif text and encoder:
                rows[column] = unit(
                    encoder.embed_texts(prompts(text), Reporter(check=check)).mean(0)
                )
        return rows

    def keep(self, training_set: TrainingSet, embeddings: Array) -> None:
        made = zip(training_set.classes.tolist(), embeddings.astype("<f4"), strict=True)
        rows = {k: (training_set.texts[k], row.tobytes()) for k, row in made if row.any()}
        new = {key: row for key, row in rows.items() if row != self._stored.get(key)}
        self._stored = self._stored | new
        self._project.write(
            {"class_embeddings": {(k, IMAGE_TEXT.revision): row for k, row in new.items()}}
        )
