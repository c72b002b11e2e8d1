"""Classifying the newest camera frame, and gathering frames into a take of examples."""

import math
import threading
import time
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image

from fsl_desktop.embedding.devices import core_count
from fsl_desktop.engine.jobs.ui_priority import lower_priority
from fsl_desktop.engine.learning.model import Model
from fsl_desktop.engine.learning.training_set import TrainingSet
from fsl_desktop.media.decode import reduced_jpeg
from fsl_desktop.media.framing import FINGERPRINT_SIDE, WHOLE, Region, fingerprint
from fsl_desktop.media.video.camera import Capture, Frame
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.project.sources import COPY_SIZE
from fsl_desktop.review.duplicates import cell_differences
from fsl_desktop.review.layout import Layout
from fsl_desktop.support.arrays import Array

MOST_FRAMES = 200
_STALE = 0.004  # seconds; the next frame is then worth waiting for, as its answer is fresher
_PAUSED = 0.2  # seconds without a frame, after which a new model answers for the last one
_MANY_CORES = 4
_FRAME_GAP = 0.12  # seconds between the frames of a take


@dataclass(frozen=True)
class LiveModel:
    model: Model
    region: Region
    layout: Layout | None = None
    heat_model: Model | None = None  # where a heat map is wanted

    def answer(self, seen: Frame, scene: "StillScene | None" = None) -> "LiveAnswer":
        """By the same steps as for a file. With a `scene`, the tower waits until it holds still."""
        model, picture, overlay = self.model, Image.fromarray(seen.pixels), None
        embedding = (scene.embed if scene else Model.embed)(model, picture, self.region)
        scores = model.fit.scorer.score(embedding)
        if heat := self.heat_model:
            close = embedding if heat == model else heat.embed(picture, self.region)
            overlay = heat.fit.heat_map(close, self.region).overlay()
        return LiveAnswer(
            seen,
            model.fit.training_set,
            scores.probabilities[0],
            float(scores.novelty[0]),
            self.layout.place(embedding.matrix)[0] if self.layout else None,
            overlay,
            self.region,
        )


@dataclass(frozen=True)
class QuickModel:
    """Answers in the time of a frame or two. Where the scene has not changed, `best` stands."""

    quick: LiveModel
    best: "LiveAnswer | None"  # the newest of the project's own model

    def answer(self, seen: Frame, _scene: "StillScene | None" = None) -> "LiveAnswer":
        if not (best := self.best):
            return self.quick.answer(seen)
        if not _differs(
            _fingerprint_of(Image.fromarray(seen.pixels), self.quick.region), [best.fingerprint]
        ):
            return replace(best, frame=seen)
        return replace(self.quick.answer(seen), position=best.position, overlay=best.overlay)


def sharing_cores(
    own: LiveModel | None, quick: Model | None, best: "LiveAnswer | None"
) -> tuple[LiveModel | None, QuickModel | None]:
    """The two that run side by side. With few cores they get one each, or both would stall."""
    if not (own and quick):
        return own, None
    slow, quick = (
        replace(e, takes_all_cores=core_count() >= _MANY_CORES) for e in (own.model, quick)
    )
    heat = slow if own.heat_model == own.model else own.heat_model
    return replace(own, model=slow, heat_model=heat), QuickModel(LiveModel(quick, own.region), best)


class StillScene:
    """The tower takes too long for every frame, so one reading serves while nothing moves."""

    def __init__(self) -> None:
        self._fingerprint: Array | None = None
        self._read: tuple[object, Embeddings] | None = None  # by which tower

    def embed(self, model: Model, picture: Image.Image, region: Region) -> Embeddings:
        own = model.embed_by(model.embedder, picture, region)
        cells = _fingerprint_of(picture, region)
        is_still = self._fingerprint is not None and not _differs(cells, [self._fingerprint])
        if not is_still:
            self._fingerprint, self._read = cells, None
        # A class that has only a name can be seen only by the tower.
        if not (model.tower and (is_still or model.fit.named_only) and model.needs_tower(own)):
            return own
        if not self._read or self._read[0] is not model.tower:
            self._read = model.tower, model.embed_by(model.tower, picture, region)
        return own.beside(self._read[1])


def _fingerprint_of(picture: Image.Image, region: Region) -> Array:
    cells = picture.resize((FINGERPRINT_SIDE,) * 2, Image.Resampling.BOX, region.box(*picture.size))
    return fingerprint(np.asarray(cells))


def _differs(cells: Array, others: list[Array]) -> bool:
    return bool(cell_differences(cells, np.stack(others)).max(1).min() > 1)


@dataclass(frozen=True, eq=False)
class LiveAnswer:
    frame: Frame
    training_set: TrainingSet  # of the fit
    probabilities: Array
    novelty: float
    position: Array | None  # in the plot
    overlay: Image.Image | None = None
    region: Region = WHOLE

    @cached_property
    def fingerprint(self) -> Array:
        return _fingerprint_of(Image.fromarray(self.frame.pixels), self.region)

    @property
    def arrived(self) -> float:
        return self.frame.arrived

    @property
    def classes(self) -> Array:
        return self.training_set.classes

    @cached_property
    def labels(self) -> dict[int, float]:
        """The classes that apply, the likeliest first, with their probabilities."""
        policy, background = self.training_set.policy, self.training_set.background_column
        [applies] = policy.applying(self.probabilities[None], background)
        found = zip(
            self.classes[applies].tolist(), self.probabilities[applies].tolist(), strict=True
        )
        return dict(sorted(found, key=lambda each: -each[1]))

    @property
    def label(self) -> int:
        return int(self.classes[self.probabilities.argmax()])

    def smoothed(self, earlier: "LiveAnswer | None", seconds: float) -> "LiveAnswer":
        """An exponential mean with this time constant, whatever the rate of frames."""
        if not (
            earlier
            and seconds
            and self.arrived > earlier.arrived
            and np.array_equal(earlier.classes, self.classes)
        ):
            return self
        kept = math.exp((earlier.arrived - self.arrived) / seconds)
        return replace(
            self,
            probabilities=kept * earlier.probabilities + (1 - kept) * self.probabilities,
            novelty=kept * earlier.novelty + (1 - kept) * self.novelty,
        )


class LiveClassifier:
    """A thread that answers for the newest frame. The owner sets `model` and reads `latest`.

    It runs beside the folder's readers, and shares the cores with them.
    """

    def __init__(self, capture: Capture, is_urgent: bool) -> None:
        self.model: LiveModel | QuickModel | None = None
        self.latest: LiveAnswer | None = None
        self.failure: Exception | None = None
        self._capture, self._is_urgent = capture, is_urgent
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="fsl-live", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(timeout=2)

    def _serve(self) -> None:
        seen: Frame | None = None
        used: LiveModel | QuickModel | None = None
        scene = StillScene()
        if not self._is_urgent:
            lower_priority(10)  # which is still above the folder's readers
        while not self._closed.wait(0.03 if self._capture.ended else 0):
            newer = self._capture.newer_than(seen, 0.03)
            if newer and time.monotonic() > newer.arrived + _STALE:
                newer = self._capture.newer_than(newer, 0.04) or newer
            seen, model = newer or seen, self.model
            if not (model and seen):
                self.latest = None
            elif newer or (model != used and time.monotonic() > seen.arrived + _PAUSED):
                try:
                    self.latest, used = model.answer(seen, scene), model
                except Exception as error:
                    self.failure, self.model = error, None


class Take:
    """The frames of one take, cut to the region. Near-identical ones are thinned out."""

    def __init__(self, region: Region) -> None:
        self.pictures: list[bytes] = []
        self._region = region
        self._fingerprints: list[Array] = []
        self._due = 0.0

    def offer(self, seen: Frame) -> None:
        if seen.arrived < self._due or len(self.pictures) >= MOST_FRAMES:
            return
        self._due = seen.arrived + _FRAME_GAP
        whole = Image.fromarray(seen.pixels)
        picture = whole.crop(self._region.box(*whole.size))
        cells = _fingerprint_of(picture, WHOLE)
        if not self._fingerprints or _differs(cells, self._fingerprints):
            self._fingerprints.append(cells)
            self.pictures.append(reduced_jpeg(picture, COPY_SIZE, 92))
