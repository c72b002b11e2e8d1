"""From boxed pictures and a sample of their folder to a model. For any thread."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from fsl_desktop.engine.objects.model import ObjectModel, crop_namer, cropped
from fsl_desktop.engine.objects.reader import ObjectPicture, ObjectReader
from fsl_desktop.engine.objects.sight import Candidates, Seen, Sight
from fsl_desktop.errors import UnreadableImage
from fsl_desktop.methods.objects.boxes import are_among, are_right, log_sizes
from fsl_desktop.methods.objects.fitting import (
    SAMPLED_PATCHES,
    FolderSample,
    Lesson,
    Templates,
    fit_templates,
)
from fsl_desktop.methods.objects.levels import Projection
from fsl_desktop.methods.objects.naming import MOST_COMPARED, Described, Namer, NamingLesson
from fsl_desktop.methods.objects.objectness import (
    Objectness,
    Outcomes,
    log_odds_of,
    looks_of,
    threshold_for,
)
from fsl_desktop.methods.objects.scales import Scales
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.progress import Progress, Reporter

MOST_SAMPLED, _MOST_PATCHES = 24, 100_000  # pictures of the folder, and their patches
_MOST_TAUGHT = 150_000  # patches of boxed pictures
_FOLDS, _MOST_LEFT_OUT = 3, 30  # of complete pictures
_GUESSES = 3  # of a class in a picture
_AMENDED_WITH = 3500  # patches of the folder, in a quick fit


class Boxed(NamedTuple):
    """A person's work on one picture. The edges are fractions of it."""

    picture: ObjectPicture
    edges: Array
    classes: Array  # their ids
    rejected: Array
    is_complete: bool

    def lesson(self, seen: Seen) -> Lesson:
        scale = self.picture.size * 2
        boxes, rejected = self.edges * scale, self.rejected * scale
        return Lesson(seen.levels, boxes, self.classes, self.is_complete, rejected)


class Unboxed(NamedTuple):
    """A picture of the folder."""

    picture: ObjectPicture
    detected: Array | None = None  # the edges of another detector's boxes, if one has searched it


class _FolderFacts(NamedTuple):
    """What a correction leaves as it is."""

    sight: Sight
    patches: FolderSample
    guesses: dict[str, Lesson]  # by picture
    few: list[Seen]  # of the folder's pictures
    lift: float  # the threshold, over what those would give
    likely: Described
    left_out: Outcomes
    detected: list[Described]


class ObjectLearner:
    """For one thread at a time. Some picture must have a box."""

    def __init__(self, reader: ObjectReader) -> None:
        self._reader = reader
        self._facts: _FolderFacts | None = None
        self._namer: Namer | None = None

    @property
    def can_amend(self) -> bool:
        return self._facts is not None

    def learn(
        self,
        boxed: Sequence[Boxed],
        folder: Sequence[Unboxed],
        reporter: Reporter,
        names_crops: bool = False,
    ) -> ObjectModel:
        """`folder` is in a random order, and only its first few are read."""
        reader, scales = self._reader, _scales_for(boxed)
        useful, unsearched = _most_useful(boxed, scales), [e for e in folder if e.detected is None]
        sample = [*_sample(reader, scales, [each.picture for each in unsearched], reporter)]
        pictures = [*sample, *(each.picture for each in useful)]
        sight = Sight(scales, _projection(reader, scales, pictures, reporter))
        seen = [sight.see(reader, each, reporter) for each in pictures]
        patches = FolderSample.of([level for each in seen for level in each.levels])
        pairs = [*zip(useful, seen[len(sample) :], strict=True)]
        lessons, guesses = [each.lesson(own) for each, own in pairs], {}
        templates = fit_templates(lessons, patches)
        found = [each.candidates(templates) for each in seen]
        if sample and not _has_complete(boxed):
            threshold, classes = _threshold(found, boxed), _classes(boxed)
            guessed = (
                _guessed(*each, templates, threshold, classes)
                for each in zip(seen, found, strict=True)
            )
            guesses = dict(zip((each.key for each in sample), guessed, strict=False))
            templates = fit_templates([*lessons, *guesses.values()], patches)
            found = [each.candidates(templates) for each in seen]
        few = 1 + int(np.searchsorted(np.cumsum([e.patch_count for e in seen]), _AMENDED_WITH))
        threshold, rough = (_threshold(each, boxed) for each in (found, found[:few]))
        likely = Described.joined([each.objects.at(each.scores > threshold) for each in found])
        left_out = Outcomes.joined([*_left_out(pairs, patches, threshold, reporter)])
        detected = [*_detected(reader, folder, reporter)]
        self._facts = _FolderFacts(
            sight, patches, guesses, seen[:few], threshold - rough, likely, left_out, detected
        )
        return self.amend(boxed, reporter, names_crops)

    def amend(
        self, boxed: Sequence[Boxed], reporter: Reporter, names_crops: bool = False
    ) -> ObjectModel:
        """Quickly, with what the last `learn` saw of the folder."""
        assert self._facts
        reader, (sight, patches, guesses, few, lift, likely, left_out, detected) = (
            self._reader,
            self._facts,
        )
        classes, useful = _classes(boxed), _most_useful(boxed, sight.scales)
        pairs = [(each, sight.see(reader, each.picture, reporter)) for each in useful]
        lessons = [each.lesson(seen) for each, seen in pairs]
        if not _has_complete(boxed):
            keys = {each.picture.key for each in boxed}
            lessons += [each for key, each in guesses.items() if key not in keys]
        templates = fit_templates(lessons, patches)
        examples = Described.joined([seen.describe(each.edges) for each, seen in pairs])
        rejected = Described.joined([seen.describe(each.rejected) for each, seen in pairs])
        threshold = lift + _threshold([each.candidates(templates) for each in few], boxed)
        objectness = Objectness.fit(threshold, left_out, Outcomes.of_rejections(rejected, examples))
        labels = np.searchsorted(classes, np.concatenate([each.classes for each in useful]))
        namer, of_crops = self._namer_for(NamingLesson(examples, labels, likely), sight), None
        if names_crops:
            crops = Described.joined([cropped(reader, e.picture, e.edges, reporter) for e in boxed])
            labels = np.searchsorted(classes, np.concatenate([each.classes for each in boxed]))
            others = Described.joined([crops.at(slice(0)), *detected])
            of_crops = crop_namer(reader, NamingLesson(crops, labels, others).limited())
        return ObjectModel(classes, sight, templates, objectness, namer, of_crops)

    def _namer_for(self, lesson: NamingLesson, sight: Sight) -> Namer:
        """The last one serves after a rejection, which changes no example."""
        lesson, last = lesson.limited(), self._namer
        if not (last and all(map(np.array_equal, _arrays(lesson), _arrays(last.lesson)))):
            last = self._namer = Namer.fit(sight.learner, lesson)
        return last


def _arrays(lesson: NamingLesson) -> tuple[Array, ...]:
    return *lesson.examples, lesson.labels, *lesson.likely


def _scales_for(boxed: Sequence[Boxed]) -> Scales:
    sizes = np.array([each.picture.size for each in boxed for _ in each.edges])
    edges, classes = (np.concatenate([getattr(e, n) for e in boxed]) for n in ("edges", "classes"))
    return Scales.of(log_sizes(edges * np.tile(sizes, 2)), classes, sizes)


def _patch_count(scales: Scales, picture: ObjectPicture) -> int:
    return sum(across * down for across, down in scales.grids(picture.size))


def _most_useful(boxed: Sequence[Boxed], scales: Scales) -> list[Boxed]:
    """As many as fit in memory: one for each class, and then those with its rarest classes."""
    keys, counts = np.unique(np.concatenate([each.classes for each in boxed]), return_counts=True)
    rarity = [(1 / counts[np.searchsorted(keys, each.classes)]).sum() for each in boxed]
    kept, shown, patches = [], set[int](), 0
    for place in np.argsort(np.negative(rarity), kind="stable").tolist():
        patches += _patch_count(scales, boxed[place].picture)
        if patches <= _MOST_TAUGHT or not shown.issuperset(boxed[place].classes.tolist()):
            kept.append(place)
            shown.update(boxed[place].classes.tolist())
    return [boxed[place] for place in sorted(kept)]


def _sample(
    reader: ObjectReader, scales: Scales, folder: Sequence[ObjectPicture], reporter: Reporter
) -> Iterator[ObjectPicture]:
    patches = 0
    for done, picture in enumerate(folder[:MOST_SAMPLED]):
        reporter.report(Progress("Learning from the folder", done, min(len(folder), MOST_SAMPLED)))
        with suppress(UnreadableImage):
            if (patches := patches + _patch_count(scales, picture)) > _MOST_PATCHES:
                picture.release()
                return
            reader.grids(picture, scales.grids(picture.size), reporter)
            yield picture
        picture.release()


def _projection(
    reader: ObjectReader, scales: Scales, pictures: Sequence[ObjectPicture], reporter: Reporter
) -> Projection:
    share = SAMPLED_PATCHES / sum(_patch_count(scales, each) for each in pictures)
    samples = []
    for picture in pictures:
        grids = reader.grids(picture, scales.grids(picture.size), reporter)
        samples += [each.sample(share) for each in grids]
        picture.release()
    return Projection.of(np.concatenate(samples))


def _classes(boxed: Sequence[Boxed]) -> Array:
    return np.unique(np.concatenate([each.classes for each in boxed]))


def _has_complete(boxed: Sequence[Boxed]) -> bool:
    return any(each.is_complete for each in boxed)


def _guessed(
    seen: Seen, found: Candidates, templates: Templates, threshold: float, classes: Array
) -> Lesson:
    """A picture's surest finds teach too, since a few boxes show little of how objects vary."""
    columns = (looks_of(found.objects) @ templates.prototypes.T).argmax(1)
    sure = (
        np.flatnonzero((columns == at) & (found.scores > threshold)) for at in range(len(classes))
    )
    kept = np.concatenate([each[:_GUESSES] for each in sure])
    return Lesson(
        seen.levels, found.edges[kept] * (seen.levels[0].size * 2), classes[columns[kept]]
    )


def _threshold(found: Sequence[Candidates], boxed: Sequence[Boxed]) -> float:
    scores = np.concatenate([each.scores for each in found])
    log_odds = np.concatenate([each.log_odds for each in found])
    return threshold_for(scores, log_odds, _has_complete(boxed))


def _left_out(
    pairs: Sequence[tuple[Boxed, Seen]], patches: FolderSample, threshold: float, reporter: Reporter
) -> Iterator[Outcomes]:
    """Of each complete picture, searched with templates that have not learned from it."""
    complete = [at for at, (each, _) in enumerate(pairs) if each.is_complete][:_MOST_LEFT_OUT]
    for fold in filter(None, (complete[start::_FOLDS] for start in range(_FOLDS))):
        reporter.check()
        rest = [each.lesson(seen) for at, (each, seen) in enumerate(pairs) if at not in fold]
        if any(len(each.boxes) for each in rest):
            templates, taught = (
                fit_templates(rest, patches),
                np.concatenate([e.labels for e in rest]),
            )
            for each, seen in (pairs[at] for at in fold):
                edges, objects, scores, _ = seen.candidates(templates)
                untaught = each.edges[~np.isin(each.classes, taught)]
                weights = np.where(are_among(edges, untaught), 0.0, 1.0)
                log_odds = log_odds_of(scores, threshold)
                yield Outcomes(looks_of(objects), log_odds, are_right(edges, each.edges), weights)


def _detected(
    reader: ObjectReader, folder: Sequence[Unboxed], reporter: Reporter
) -> Iterator[Described]:
    room = MOST_COMPARED
    for picture, edges in folder:
        if edges is not None and room > 0:
            with suppress(UnreadableImage):
                yield cropped(reader, picture, edges[:room], reporter)
                room -= len(edges)
