"""What a fit learns from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.engine.library.item_table import CODE, ItemTable
from fsl_desktop.engine.vectors.vectors import Vectors
from fsl_desktop.media.content import KEY_RANGE
from fsl_desktop.media.framing import Region
from fsl_desktop.methods.base import FOLDER_SAMPLE, Task
from fsl_desktop.project import settings
from fsl_desktop.project.classes import class_text
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Origin, Status
from fsl_desktop.support.arrays import Array, ids

# Labels of images that a person picked without the model's help. Only they can grade the model.
UNBIASED_ORIGINS = frozenset({Origin.DROPPED, Origin.IMPORTED, Origin.RECORDED})


def folder_sample(content_keys: Array) -> Array:
    """Positions of the images that stand for a folder, whatever its order. Copies count once."""
    return np.unique(content_keys, return_index=True)[1][:FOLDER_SAMPLE]


def sample_of(table: ItemTable, among: Array) -> Array:
    """The items that stand for those of a mask. Keys are spread evenly, so few need sorting."""
    share = 2 * FOLDER_SAMPLE / max(1, int(np.count_nonzero(among)))
    while True:
        items = np.flatnonzero(among & (table.content_key < int(min(share, 1) * KEY_RANGE)))
        items = items[~table.copies_of_examples(items)]
        sample: Array = items[folder_sample(table.content_key[items])]
        if len(sample) == FOLDER_SAMPLE or share >= 1:
            return sample
        share *= 4


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """By item id."""

    examples: Array
    labels: Array  # class ids
    negatives: Array
    folder: Array  # a sample of the unlabelled items
    place_keys: Array
    background: int | None
    texts: Mapping[int, str]  # by class id, where the project has words

    @classmethod
    def of(cls, table: ItemTable, project: Project) -> "TrainingSet":
        examples = np.flatnonzero(table.embedded & (table.decision == CODE[Status.CONFIRMED]))
        negatives = np.flatnonzero(table.embedded & (table.decision == CODE[Status.NONE]))
        accepted = table.listed & table.embedded & (table.decision == CODE[Status.ACCEPTED])
        texts = ((key, class_text(e.name, e.description)) for key, e in project.classes.items())
        return cls(
            examples,
            table.decided_label[examples],
            negatives,
            sample_of(table, table.open | accepted),
            table.place_key[examples],
            project.background,
            {key: text for key, text in texts if text and settings.has_words(project)},
        )

    def has_same_labels(self, other: "TrainingSet") -> bool:
        parts = ("examples", "labels", "negatives", "place_keys", "background", "texts")
        return self is other or all(
            np.array_equal(getattr(self, part), getattr(other, part)) for part in parts
        )

    @property
    def items(self) -> Array:
        return np.concatenate([self.labelled, self.folder])

    @property
    def labelled(self) -> Array:
        return np.concatenate([self.examples, self.negatives])

    @property
    def classes(self) -> Array:
        return np.union1d(self.labels, ids(self.texts))

    def task_later(
        self, project: Project, backbone: Backbone, vectors: Vectors
    ) -> Callable[[], Task]:
        """Note the decisions as they are now; the function returned is for any thread."""
        decisions = [project.decisions[key] for key in self.examples.tolist()]
        contents = project.files.content[project.items.file[self.examples]]
        bursts, classes = project.items.burst[self.examples], self.classes.tolist()
        boxes = {
            place: Region.parse(each.place).within(project.region_of(project.file_of(item)))
            for place, (item, each) in enumerate(
                zip(self.examples.tolist(), decisions, strict=True)
            )
            if each.place and each.label != self.background
        }

        def task() -> Task:
            picked = np.array([each.origin in UNBIASED_ORIGINS for each in decisions], bool)
            return Task(
                examples=vectors[self.examples],
                labels=np.searchsorted(self.classes, self.labels),
                unbiased=picked & ~backbone.has_seen(contents),
                bursts=bursts,
                folder=vectors[self.folder],
                negatives=vectors[self.negatives],
                background=classes.index(self.background) if self.background in classes else None,
                places={place: box for place, box in boxes.items() if box is not None},
            )

        return task
