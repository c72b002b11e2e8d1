"""A fit, and scoring subjects with it."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from fsl_desktop.embedding.cache.store import NO_ROW
from fsl_desktop.embedding.combination import Combination
from fsl_desktop.engine.learning.training_set import TrainingSet
from fsl_desktop.engine.library import label_sets
from fsl_desktop.engine.library.item_table import ItemTable, Kind
from fsl_desktop.engine.subjects.pooling import pooled
from fsl_desktop.engine.subjects.subjects import Subjects
from fsl_desktop.engine.subjects.teaching import TeachingParts
from fsl_desktop.engine.vectors.vectors import Vectors
from fsl_desktop.media.framing import Region
from fsl_desktop.media.heat_map import HeatMap
from fsl_desktop.methods.base import Classifier, LeftOut, Scores, Task
from fsl_desktop.methods.centre import sameness
from fsl_desktop.methods.close.classifier import segments_of
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.heat import heat_map
from fsl_desktop.methods.label_policy import Answers, LabelPolicy, Pooled
from fsl_desktop.methods.untaught import Tempered
from fsl_desktop.review import accuracy
from fsl_desktop.review.coverage import Coverage
from fsl_desktop.support.arrays import Array, chunks, one_hot, place_of
from fsl_desktop.support.progress import Check, checked

_MUCH_ALIKE, _CONFUSED, _ENOUGH_TESTED = 0.5, 0.95, 6
_CHUNK = 2048  # fewer, and the threads would spend their time passing the GIL


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted classifier, and what it was fitted to. It never changes: any thread may use it."""

    number: int  # rises with each fit of a session
    combination: Combination  # as it was fitted: without a tower that had not read enough
    classifier: Classifier
    training_set: TrainingSet
    examples: TeachingParts
    unbiased: Array  # of the examples
    estimates: dict[int, accuracy.ClassEstimate]  # only from a thorough fit, as is `left_out`
    sameness: float  # of the folder's pictures
    coverage: Coverage

    @classmethod
    def of(
        cls,
        number: int,
        combination: Combination,
        classifier: Classifier,
        training_set: TrainingSet,
        examples: TeachingParts,
        task: Task,
        check: Check,
        last: "Fit | None" = None,
    ) -> "Fit":
        """A quick fit borrows the coverage of the `last`."""
        policy, classes = training_set.policy, training_set.classes
        borrows = last and np.array_equal(last.classes, classes)
        return cls(
            number,
            combination,
            classifier,
            training_set,
            examples,
            task.unbiased,
            accuracy.estimates(classifier.left_out, task, policy, classes, check),
            sameness(task.folder, combination.backbone.prior),
            last.coverage if last and borrows else Coverage.of(classifier, task, policy),
        )

    @property
    def classes(self) -> Array:
        """The class id of each column of the scores."""
        return self.training_set.classes

    @property
    def policy(self) -> LabelPolicy:
        return self.training_set.policy

    @property
    def left_out(self) -> LeftOut | None:
        return self.classifier.left_out

    @property
    def has_probabilities(self) -> bool:
        return self.training_set.has_probabilities

    @cached_property
    def scorer(self) -> Classifier:
        """Which gives the answers: less sure than the classifier, where much may be untaught."""
        own, untaught = self.classifier, self.coverage.untaught
        return Tempered(own, untaught, space=own.space) if untaught else own

    @cached_property
    def named_only(self) -> set[int]:
        """The classes that have no example, so that their confidence is rough."""
        return set(np.setdiff1d(self.classes, self.training_set.taught).tolist())

    @cached_property
    def unhelpful_names(self) -> set[int]:
        return set(self.classes[self.classifier.unhelpful_names].tolist())

    @property
    def knows_only_background(self) -> bool:
        return bool(self.classes.tolist() == [self.training_set.background])

    @property
    def needs_closer_look(self) -> bool:
        """Whether the pictures are much alike, and whole ones do not tell the classes apart."""
        if self.classifier.has_heat_maps or self.sameness < _MUCH_ALIKE:
            return False
        chances = [*self.left_out_chances.values()]
        return len(chances) >= _ENOUGH_TESTED and bool(np.mean(chances) < _CONFUSED)

    @cached_property
    def left_out_chances(self) -> dict[int, float]:
        """By item, the probability that the other examples give to its labels."""
        if not self.left_out:
            return {}
        tested, probabilities, _ = self.left_out
        chances = np.exp(-self.policy.loss(probabilities, self.examples.has[tested]))
        return dict(zip(self.examples.items[tested].tolist(), chances.tolist(), strict=True))

    def heat_map(self, embedding: Embeddings, region: Region, label: int | None = None) -> HeatMap:
        """For a class id; by default for the best class."""
        if (column := place_of(label, self.classes)) is None:
            column = int(self.classifier.score(embedding).probabilities.argmax())
        heat = self.classifier.heat(embedding)[column]
        return HeatMap(heat_map(heat, segments_of(embedding).members(0)), region)

    def left_out_shares(self, image: int) -> Array | None:
        """An example's probabilities by the other examples alone, if it was left out."""
        if not self.left_out:
            return None
        rows = self.left_out.probabilities[self.examples.items[self.left_out.examples] == image]
        return rows.max(0) if len(rows) else None

    def answers(self, scores: Scores) -> Answers:
        return self.policy.answers(scores, self.training_set.background_column)

    def of_file(self, parts: Embeddings) -> tuple[int, Scores]:
        """From a picture's embedding or a clip's: the deciding one, and one row of scores."""
        owners = np.zeros(len(parts), int)
        [deciding], scores = self._pooled(Kind.CLIP, owners, self.scorer.score(parts))
        return int(deciding), scores

    def of_items(
        self, table: ItemTable, vectors: Vectors, items: Array, check: Check = lambda: None
    ) -> tuple[Scores, dict[str, Any]]:
        """For each item, the scores of its subject, and the item table's SCORES.

        A clip is judged by its frames, and a burst by those of its photos and clips that are given.
        """
        subjects = Subjects(table).numbered(items)
        owners, rows, times = vectors.parts(items)
        parts, are_waiting = self.of_parts(vectors, items[owners], rows, check)
        frames, own = self._pooled(Kind.CLIP, owners, parts)
        order = np.argsort(subjects, kind="stable")
        deciding, scores = self._pooled(Kind.BURST, subjects[order], own.at(order))
        best, applies, confidence, weakest, margin = self.answers(scores)
        others = applies & ~one_hot(best, len(self.classes))
        by_subject = {
            "guess": self.classes[best],
            "guess_others": label_sets.codes_of(others, self.classes),
            "probability": confidence,
            "weakest": weakest,
            "margin": margin,
            "novelty": scores.novelty,
        }
        columns = {name: values[subjects] for name, values in by_subject.items()}
        columns["own_guess"] = self.classes[own.probabilities.argmax(1)]
        columns["moment"] = times[frames]
        is_chosen = order[deciding][subjects] == np.arange(len(items))
        columns["is_deciding"] = is_chosen & ~table.are_without_class(items)
        columns["awaits_tower"] = np.bincount(owners, are_waiting) > 0
        if self.named_only:  # such a class can be seen only by the tower
            columns["guess"][columns["awaits_tower"]] = 0
        return scores.at(subjects), columns

    def of_parts(
        self, vectors: Vectors, items: Array, rows: Array, check: Check = lambda: None
    ) -> tuple[Scores, Array]:
        """Their scores, and which of them the tower would improve but has not read."""
        scores = Scores(
            *(np.empty(e, np.float32) for e in ((len(rows), len(self.classes)), len(rows)))
        )
        theirs = vectors.tower_rows(items, rows) if vectors.tower else np.full(len(rows), NO_ROW)
        are_waiting = np.zeros(len(rows), bool)

        def ask(part: slice, own: Embeddings, needs: Array) -> tuple[Array, Embeddings | None]:
            gets = needs & (theirs[part] != NO_ROW)
            are_waiting[part] = needs & ~gets
            if not (vectors.tower and gets.any()):
                return gets, None
            return gets, own[gets].beside(vectors.tower.store.embeddings(theirs[part][gets]))

        for part in checked(chunks(len(rows), _CHUNK), check):
            own = vectors.store.embeddings(rows[part])
            scores.replaced(part, self.scorer.score_asking(own, partial(ask, part, own)))
        return scores, are_waiting

    def _pooled(self, kind: Kind, owners: Array, parts: Scores) -> Pooled:
        return pooled(kind, owners, parts, self.policy, self.training_set.background_column)
