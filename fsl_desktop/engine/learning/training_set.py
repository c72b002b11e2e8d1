"""What a fit learns from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.engine.library import label_sets
from fsl_desktop.engine.library.item_table import CODE, ItemTable
from fsl_desktop.engine.subjects.teaching import TeachingParts, teaching_parts
from fsl_desktop.engine.vectors.vectors import Vectors
from fsl_desktop.media.content import KEY_RANGE
from fsl_desktop.media.framing import Region
from fsl_desktop.methods.base import FOLDER_SAMPLE, Prior, Task
from fsl_desktop.methods.label_policy import LabelPolicy
from fsl_desktop.project import model_choice
from fsl_desktop.project.classes import class_text
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Origin, Status
from fsl_desktop.support.arrays import Array, ids, place_of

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
    """By item id. The first five have a row for each example and each negative."""

    labelled: Array
    labels: Array  # class ids; 0 for a negative
    others: Array  # further labels: see `label_sets`
    subjects: Array
    place_keys: Array
    policy: LabelPolicy
    background: int | None
    texts: Mapping[int, str]  # by class id, where the project has words
    folder: Array  # a sample of the unlabelled items

    @classmethod
    def of(cls, table: ItemTable, project: Project) -> "TrainingSet":
        is_confirmed, is_none = (table.decision == CODE[e] for e in (Status.CONFIRMED, Status.NONE))
        labelled = np.flatnonzero(table.embedded & (is_confirmed | is_none))
        accepted = table.listed & table.embedded & (table.decision == CODE[Status.ACCEPTED])
        described = (
            project.picture_classes.items() if model_choice.combination(project).has_words else ()
        )
        texts = ((key, class_text(each.name, each.description)) for key, each in described)
        columns = table.decided_label, table.decided_others, table.subject, table.place_key
        labels, others, subjects, place_keys = (each[labelled] for each in columns)
        return cls(
            labelled,
            labels,
            others,
            subjects,
            place_keys,
            project.policy,
            project.background,
            {key: text for key, text in texts if text},
            sample_of(table, table.open | accepted),
        )

    def has_same_labels(self, other: "TrainingSet") -> bool:
        names = (each.name for each in fields(self) if each.name != "folder")
        return self is other or all(
            np.array_equal(getattr(self, name), getattr(other, name)) for name in names
        )

    def only(self, labelled: Array, folder: Array) -> "TrainingSet":
        """`labelled` is a mask or places among the labelled, and `folder` is items."""
        names = ("labelled", "labels", "others", "subjects", "place_keys")
        return replace(self, folder=folder, **{e: getattr(self, e)[labelled] for e in names})

    def without_texts(self) -> "TrainingSet":
        return replace(self, texts={})

    @property
    def items(self) -> Array:
        return np.concatenate([self.labelled, self.folder])

    @property
    def examples(self) -> Array:
        return self.labelled[self.labels > 0]

    @property
    def taught(self) -> Array:
        """The classes that have examples."""
        return np.union1d(self.labels[self.labels > 0], label_sets.members(self.others)[1])

    @cached_property
    def classes(self) -> Array:
        """The class id of each column."""
        return np.union1d(self.taught, ids(self.texts))

    @property
    def has_probabilities(self) -> bool:
        """Without them, an answer gives only its likeness to the lone class."""
        return len(self.classes) >= self.policy.least_classes

    @property
    def background_column(self) -> int | None:
        return place_of(self.background, self.classes)

    def teaching(self, vectors: Vectors, prior: Prior) -> TeachingParts:
        has = self.labels[:, None] == self.classes
        places, classes = label_sets.members(self.others)
        has[places, np.searchsorted(self.classes, classes)] = True
        is_marked, background = self.place_keys != 0, self.background_column
        return teaching_parts(
            self.labelled, self.subjects, has, is_marked, vectors, prior, background
        )

    def task_later(
        self, project: Project, backbone: Backbone, vectors: Vectors
    ) -> Callable[[], tuple[TeachingParts, Task]]:
        """Notes the decisions as they are now. The function gives the examples and their task."""
        decisions = {item: project.decisions[item] for item in self.examples.tolist()}
        files, items = project.files.snapshot(), project.items.snapshot()
        boxes = {
            item: Region.parse(each.place).within(project.region_of(project.file_of(item)))
            for item, each in decisions.items()
            if each.place and each.label != self.background
        }

        def task() -> tuple[TeachingParts, Task]:
            parts = self.teaching(vectors, backbone.prior)
            is_example = parts.has.sum(1) > 0
            examples, negatives = parts[is_example], parts[~is_example]
            keys = examples.items.tolist()
            origins = [decisions[key].origin for key in keys]
            picked = np.array([each in UNBIASED_ORIGINS for each in origins], bool)
            return examples, Task(
                examples=vectors.of_parts(examples.items, examples.rows),
                has=examples.has,
                unbiased=picked & ~backbone.has_seen(files.content[items.file[examples.items]]),
                takes=items.take[examples.items],
                folder=vectors[self.folder],
                negatives=vectors.of_parts(negatives.items, negatives.rows),
                background=self.background_column,
                places={at: box for at, box in enumerate(map(boxes.get, keys)) if box is not None},
                grouped_share=origins.count(Origin.GROUPED) / max(1, len(origins)),
            )

        return task
