"""What a fit learns from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.engine.library import label_sets
from fsl_desktop.engine.library.item_table import CODE, ItemTable
from fsl_desktop.engine.vectors.vectors import Vectors
from fsl_desktop.media.content import KEY_RANGE
from fsl_desktop.media.framing import Region
from fsl_desktop.methods.base import FOLDER_SAMPLE, Task
from fsl_desktop.project import model_choice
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
    others: Array  # each example's further labels: see `label_sets`
    bursts: Array  # each example's, or 0
    place_keys: Array
    has_several: bool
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
            table.decided_others[examples],
            table.burst[examples],
            table.place_key[examples],
            project.policy.allows_several,
            project.background,
            {key: text for key, text in texts if text and model_choice.of(project).words},
        )

    def has_same_labels(self, other: "TrainingSet") -> bool:
        parts = (
            "examples",
            "labels",
            "negatives",
            "others",
            "bursts",
            "place_keys",
            "has_several",
            "background",
            "texts",
        )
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
    def taught(self) -> Array:
        """The classes that have examples."""
        return np.unique(np.r_[self.labels, label_sets.members(self.others)[1]])

    @property
    def classes(self) -> Array:
        return np.union1d(self.taught, ids(self.texts))

    def part(self, kept: Array) -> "TrainingSet":
        """With only the examples at these places."""
        names = ("examples", "labels", "others", "bursts", "place_keys")
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def _memberships(self) -> Array:
        found = self.labels[:, None] == self.classes
        places, classes = label_sets.members(self.others)
        found[places, np.searchsorted(self.classes, classes)] = True
        memberships: Array = found
        return memberships

    def task_later(
        self, project: Project, backbone: Backbone
    ) -> Callable[["TrainingSet", Vectors], Task]:
        """Note the decisions as they are now.

        The function returned is for any thread, and takes this training set or a part of it.
        """
        decisions = {item: project.decisions[item] for item in self.examples.tolist()}
        files, items = project.files.snapshot(), project.items.snapshot()
        boxes = {
            item: Region.parse(each.place).within(project.region_of(project.file_of(item)))
            for item, each in decisions.items()
            if each.place and each.label != self.background
        }

        def task(part: TrainingSet, vectors: Vectors) -> Task:
            examples, classes = part.examples.tolist(), part.classes.tolist()
            picked = np.array(
                [decisions[item].origin in UNBIASED_ORIGINS for item in examples], bool
            )
            places = enumerate(map(boxes.get, examples))
            return Task(
                examples=vectors[part.examples],
                labels=np.searchsorted(part.classes, part.labels),
                unbiased=picked & ~backbone.has_seen(files.content[items.file[part.examples]]),
                bursts=items.burst[part.examples],
                folder=vectors[part.folder],
                negatives=vectors[part.negatives],
                background=classes.index(part.background) if part.background in classes else None,
                places={place: box for place, box in places if box is not None},
                memberships=part._memberships() if part.has_several else None,
            )

        return task
