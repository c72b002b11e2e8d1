"""From boxed pictures and a sample of their folder to a model. For any thread."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from fsl_desktop.engine.objects.model import FAINTEST_PEAK, ObjectModel, Sight
from fsl_desktop.engine.objects.reader import ObjectPicture, ObjectReader
from fsl_desktop.errors import UnreadableImage
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.objects import fitting, thresholds
from fsl_desktop.methods.objects.boxes import are_among, log_sizes
from fsl_desktop.methods.objects.detector import Detector, Proposals
from fsl_desktop.methods.objects.fitting import Lesson
from fsl_desktop.methods.objects.levels import FEATURES, Level, Projection
from fsl_desktop.methods.objects.naming import Crops, NamingLesson
from fsl_desktop.methods.objects.scales import Scales
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.progress import Progress, Reporter

MOST_SAMPLED, _MOST_PATCHES = 24, 150_000  # pictures of the folder, and their patches
_AMENDED_WITH, _AMENDED_ROWS = 5, 2000  # pictures of the folder, and patches, in a quick fit
_MOST_TAUGHT = 250_000  # patches of boxed pictures
_MOST_CROPS = 400  # of each kind, from the folder
_SURE, _FAINT = 1.2, 0.8  # times the threshold
_LEAST_GUESSED = 10  # boxes, as many as all the guesses weigh at least


class Boxed(NamedTuple):
    """A person's work on one picture. The boxes are in pixels."""

    picture: ObjectPicture
    boxes: Array
    classes: Array  # their ids
    rejected: Array
    is_complete: bool


class _Seen(NamedTuple):
    levels: list[Level]
    unit: float


def scales_for(boxed: Sequence[Boxed]) -> Scales:
    sizes = [each.picture.size for each in boxed for _ in each.boxes]
    boxes, classes = (np.concatenate([getattr(e, n) for e in boxed]) for n in ("boxes", "classes"))
    return Scales.of(log_sizes(boxes), classes, np.array(sizes))


class _Study(NamedTuple):
    """What a correction leaves as it is."""

    model: ObjectModel
    sample: list[_Seen]
    scatter: Array
    guesses: list[tuple[ObjectPicture, Lesson]]
    lift: float  # the threshold, over what these few pictures would give


class ObjectLearner:
    """For one thread at a time. Some picture must have a box."""

    def __init__(self, reader: ObjectReader) -> None:
        self._reader = reader
        self._study: _Study | None = None

    @property
    def can_amend(self) -> bool:
        return self._study is not None

    def learn(
        self, boxed: Sequence[Boxed], folder: Sequence[ObjectPicture], reporter: Reporter
    ) -> ObjectModel:
        """`folder` is in a random order, and only its first few are read."""
        reader, scales = self._reader, scales_for(boxed)
        boxed = _most_useful(boxed, scales)
        sample = [*_sample(reader, scales, folder, reporter)]
        pictures = [*(each.picture for each in boxed), *sample]
        sight = Sight(scales, _projection(reader, scales, pictures, reporter))
        seen = [self._seen(sight, each, reporter) for each in pictures]
        lessons, guesses = self._lessons(sight, boxed, reporter), []
        scatter = fitting.scatter_of([level for each in seen for level in each.levels], lessons)
        detector = fitting.fit_detector(lessons, scatter)
        proposals, threshold = _tried(detector, seen, boxed)
        if not any(each.is_complete for each in boxed):
            guesses = _guessed_lessons(seen, proposals, threshold, lessons)
            detector = fitting.fit_detector([*lessons, *guesses], scatter)
            proposals, threshold = _tried(detector, seen, boxed)
        levels = [each.levels for each in seen]
        if guesses:
            best = thresholds.from_left_out_boxes(
                lessons, guesses, levels, scatter, proposals, threshold
            )
        else:
            best = thresholds.from_left_out(lessons, levels, scatter, threshold)
        model = ObjectModel(_classes(boxed), sight, detector, best)
        if _needs_crops(boxed):
            from_folder = _folder_crops(reader, model, sample, proposals[len(boxed) :], reporter)
            model = self._with_namer(model, boxed, proposals, from_folder, reporter)
        few, own = len(boxed) + _AMENDED_WITH, len(boxed)
        rough = thresholds.from_folder(
            proposals[own:few], proposals[:own], [e.boxes for e in boxed]
        )
        guesses = guesses and _guessed_lessons(seen[:few], proposals[:few], threshold, lessons)
        unboxed = [*zip(sample, guesses[own:], strict=False)]
        self._study = _Study(model, seen[own:few], scatter, unboxed, best / rough)
        return model

    def amend(self, boxed: Sequence[Boxed], reporter: Reporter) -> ObjectModel:
        """Quickly, with what the last `learn` saw of the folder."""
        assert self._study
        earlier, sample, scatter, guessed, lift = self._study
        sight, boxed = earlier.sight, _most_useful(boxed, earlier.sight.scales)
        keys, is_exact = {e.picture.key for e in boxed}, any(e.is_complete for e in boxed)
        guesses = [each for picture, each in guessed if picture.key not in keys and not is_exact]
        lessons = [*self._lessons(sight, boxed, reporter), *guesses]
        detector = fitting.fit_detector(lessons, scatter, _AMENDED_ROWS)
        seen = [*(self._seen(sight, each.picture, reporter) for each in boxed), *sample]
        proposals, threshold = _tried(detector, seen, boxed)
        model = ObjectModel(_classes(boxed), sight, detector, lift * threshold)
        if not _needs_crops(boxed):
            return model
        lesson, none = earlier.lesson, _no_crops(self._reader)
        from_folder = (lesson.likely, lesson.faint) if lesson else (none, none)
        return self._with_namer(model, boxed, proposals, from_folder, reporter)

    def _seen(self, sight: Sight, picture: ObjectPicture, reporter: Reporter) -> _Seen:
        levels = sight.levels(self._reader, picture, reporter)
        return _Seen(levels, sight.scales.unit(picture.size))

    def _lessons(self, sight: Sight, boxed: Sequence[Boxed], reporter: Reporter) -> list[Lesson]:
        lessons, classes = [], _classes(boxed)
        for picture, boxes, own, rejected, is_complete in boxed:
            levels = sight.levels(self._reader, picture, reporter, teaches=True)
            unit, labels = sight.scales.unit(picture.size), np.searchsorted(classes, own)
            lessons.append(Lesson(levels, unit, boxes, labels, is_complete, rejected))
            picture.release()
        return lessons

    def _with_namer(
        self,
        model: ObjectModel,
        boxed: Sequence[Boxed],
        proposals: list[Proposals],
        from_folder: tuple[Crops, Crops],
        reporter: Reporter,
    ) -> ObjectModel:
        examples, rejected = [], _Gathered(self._reader, model.sight, reporter)
        for each, found in zip(boxed, proposals, strict=False):
            examples.append(model.sight.crops(self._reader, each.picture, each.boxes, reporter))
            others = found.over(
                FAINTEST_PEAK * model.threshold if each.is_complete else np.inf
            ).boxes
            rejected.add(each.picture, np.r_[each.rejected, others[~are_among(others, each.boxes)]])
            each.picture.release()
        labels = np.searchsorted(model.classes, np.concatenate([each.classes for each in boxed]))
        likely, faint = from_folder
        lesson = NamingLesson(Crops.joined(examples), labels, likely, rejected.crops, faint)
        return model.naming_by(self._reader, lesson)


class _Gathered:
    """Crops, until there are enough."""

    def __init__(self, reader: ObjectReader, sight: Sight, reporter: Reporter) -> None:
        self._reader, self._sight, self._reporter = reader, sight, reporter
        self.crops = _no_crops(reader)

    def add(self, picture: ObjectPicture, boxes: Array) -> None:
        boxes = boxes[: _MOST_CROPS - len(self.crops.log_sizes)]
        more = self._sight.crops(self._reader, picture, boxes, self._reporter)
        self.crops = Crops.joined([self.crops, more])


def _no_crops(reader: ObjectReader) -> Crops:
    shape = reader.backbone.shape
    embeddings = Embeddings(np.zeros((0, shape.dimensions), np.float16), shape.views)
    return Crops(embeddings, np.zeros(0), np.zeros((0, FEATURES), np.float32))


def _classes(boxed: Sequence[Boxed]) -> Array:
    return np.unique(np.concatenate([each.classes for each in boxed]))


def _needs_crops(boxed: Sequence[Boxed]) -> bool:
    return len(_classes(boxed)) > 1 or any(e.is_complete or len(e.rejected) for e in boxed)


def _patch_count(scales: Scales, picture: ObjectPicture) -> int:
    return sum(across * down for across, down in scales.grids(picture.size))


def _most_useful(boxed: Sequence[Boxed], scales: Scales) -> list[Boxed]:
    """As many as fit in memory: one for each class, and then those with its rarest classes."""
    keys, counts = np.unique(np.concatenate([each.classes for each in boxed]), return_counts=True)
    rarity = [(1 / counts[np.searchsorted(keys, each.classes)]).sum() for each in boxed]
    kept, shown, patches = [], set[int](), 0
    for place in np.argsort(np.negative(rarity), kind="stable").tolist():
        patches += 2 * _patch_count(scales, boxed[place].picture)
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
                return picture.release()
            reader.grids(picture, scales.grids(picture.size), reporter)
            yield picture
        picture.release()
    return None


def _projection(
    reader: ObjectReader, scales: Scales, pictures: Sequence[ObjectPicture], reporter: Reporter
) -> Projection:
    share = fitting.SAMPLED_PATCHES / sum(_patch_count(scales, each) for each in pictures)
    samples = []
    for picture in pictures:
        grids = reader.grids(picture, scales.grids(picture.size), reporter)
        samples += [each.sample(share) for each in grids]
        picture.release()
    return Projection.of(np.concatenate(samples))


def _tried(
    detector: Detector, seen: Sequence[_Seen], boxed: Sequence[Boxed]
) -> tuple[list[Proposals], float]:
    """Each picture's proposals, and the threshold. The boxed pictures are seen first."""
    proposals = [detector.proposals(each.levels, each.unit) for each in seen]
    own, folder = proposals[: len(boxed)], proposals[len(boxed) :]
    return proposals, thresholds.from_folder(folder, own, [each.boxes for each in boxed])


def _guessed_lessons(
    seen: Sequence[_Seen], proposals: list[Proposals], threshold: float, given: Sequence[Lesson]
) -> list[Lesson]:
    """The surest finds teach too, since three boxes show little of how objects vary."""
    sure = [each.over(_SURE * threshold).boxes for each in proposals]
    for place, lesson in enumerate(given):
        sure[place] = sure[place][~are_among(sure[place], np.r_[lesson.boxes, lesson.rejected])]
    boxes = max(_LEAST_GUESSED, sum(len(each.boxes) for each in given))
    weight = min(0.99, boxes / max(1, sum(map(len, sure))))
    return [
        Lesson(each.levels, each.unit, own, np.zeros(0), weight=weight)
        for each, own in zip(seen, sure, strict=True)
    ]


def _folder_crops(
    reader: ObjectReader,
    model: ObjectModel,
    sample: Sequence[ObjectPicture],
    proposals: list[Proposals],
    reporter: Reporter,
) -> tuple[Crops, Crops]:
    """Of likely objects, and of peaks that are well under the threshold."""
    likely, faint = (_Gathered(reader, model.sight, reporter) for _ in range(2))
    for picture, found in zip(sample, proposals, strict=True):
        boxes, strengths = found.over(FAINTEST_PEAK * model.threshold)
        likely.add(picture, boxes[strengths > model.threshold])
        faint.add(picture, boxes[strengths < _FAINT * model.threshold])
        picture.release()
    return likely.crops, faint.crops
