"""The Python API for finding and counting objects."""

import os
import weakref
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.engine.objects import stored_model
from fsl_desktop.engine.objects.answer import answer_for
from fsl_desktop.engine.objects.learner import MOST_SAMPLED, Boxed, ObjectLearner, Unboxed
from fsl_desktop.engine.objects.model import ObjectModel
from fsl_desktop.engine.objects.reader import ObjectPicture, ObjectReader
from fsl_desktop.engine.objects.shown import shown
from fsl_desktop.engine.objects.teaching import Sample, Teaching
from fsl_desktop.errors import FslError, UnreadableImage
from fsl_desktop.media.decode import in_memory, tones_for
from fsl_desktop.media.find import is_video
from fsl_desktop.media.framing import WHOLE, Region
from fsl_desktop.media.tones import NO_TONES
from fsl_desktop.project import box_edits
from fsl_desktop.project.classes import class_name
from fsl_desktop.project.objects.records import NO_BOXES, edges_of, require_room
from fsl_desktop.project.project import Project
from fsl_desktop.support.arrays import Array, ids
from fsl_desktop.support.inputs import WARNING, StrPath, inputs, paths_in, require_strictness


@dataclass(frozen=True)
class Box:
    """An object, in pixels of the upright picture."""

    label: str
    left: float
    top: float
    right: float
    bottom: float
    confidence: float | None = None  # of a found one: that it is an object, and of this class


@dataclass(frozen=True)
class Finding:
    """The objects in one image. If it could not be read, only `path` and `error` say anything."""

    path: Path | None  # None for a picture that was given in memory
    boxes: list[Box]  # the surest first
    counts: dict[str, int]  # of every class
    error: str | None = None


class Finder:
    """Learns objects from a few boxes, and finds them in other images. For use on one thread."""

    def __init__(
        self,
        *,
        strictness: float = box_edits.DEFAULT_STRICTNESS,
        device: str = "auto",
        model_folder: StrPath | None = None,
    ) -> None:
        require_strictness(strictness)
        self._reader = ObjectReader(Hardware(device, Path(model_folder) if model_folder else None))
        weakref.finalize(self, self._reader.close)
        self._strictness, self._tones = strictness, NO_TONES
        self._model: ObjectModel | None = None
        self._names: dict[int, str] = {}  # by class id, as the caller spelled them
        self._regions: dict[Path, Region] = {}

    @classmethod
    def open(
        cls, project: StrPath, *, device: str = "auto", model_folder: StrPath | None = None
    ) -> Self:
        """A finder that answers as the project's window does. The file is not changed."""
        finder = cls(device=device, model_folder=model_folder)
        with closing(Project.open_copy(Path(project))) as copy:
            finder._model = _model_of(copy, finder._reader)
            finder._names = {key: copy.classes[key].name for key in finder._model.classes.tolist()}
            finder._strictness, finder._tones = box_edits.strictness(copy), copy.tones
            finder._regions = copy.regions()
        return finder

    def fit(
        self,
        examples: Mapping[StrPath, Iterable[Box]],
        unlabeled: Iterable[StrPath] = (),
        *,
        complete: bool = False,
    ) -> Self:
        """Learn from each picture's boxes, and forget any earlier fit.

        `unlabeled` images of the same kind improve the fit. `complete` says that every object in
        the examples is boxed, so that all else in them is background.
        """
        self._model, self._regions = None, {}
        given = {Path(path): [*boxes] for path, boxes in examples.items()}
        if not any(given.values()):
            raise FslError("There are no examples. Give at least one picture with one box.")
        others = sorted(set(paths_in(unlabeled)) - given.keys())
        others = [others[at] for at in np.random.default_rng(0).permutation(len(others))]
        self._tones = tones_for([*given, *others])
        names = {class_name(str(box.label)): box.label for own in given.values() for box in own}
        keys = {name: key for key, name in enumerate(sorted(names), 1)}
        boxed = [self._boxed(path, boxes, keys, complete) for path, boxes in given.items()]
        folder = [Unboxed(self._picture(path)) for path in others[:MOST_SAMPLED]]
        self._model = ObjectLearner(self._reader).learn(boxed, folder, WARNING)
        self._names = {key: names[name] for name, key in keys.items()}
        return self

    def predict(self, paths: Iterable[StrPath | Image.Image | Array]) -> list[Finding]:
        """The objects in each path, Pillow image or RGB array, in order.

        Each depends only on the fit and that image.
        """
        if not (model := self._model):
            raise FslError("Call fit() first, or use Finder.open().")
        return [self._finding(model, each) for each in inputs(paths)]

    def _picture(self, path: Path) -> ObjectPicture:
        return ObjectPicture(path, self._tones.for_file(path.name))

    def _boxed(self, path: Path, boxes: list[Box], keys: dict[str, int], complete: bool) -> Boxed:
        require_room(len(boxes), path)
        try:
            size = (picture := self._picture(path)).measure()
        except UnreadableImage as error:
            raise FslError(f"Cannot read {path}: {error}") from error
        try:
            edges = [edges_of((e.left, e.top, e.right, e.bottom), size) for e in boxes]
        except FslError as error:
            raise FslError(f"A box in {path} {error}.") from error
        classes = ids(keys[class_name(str(each.label))] for each in boxes)
        return Boxed(picture, np.reshape(edges, (-1, 4)), classes, np.zeros((0, 4)), complete)

    def _finding(self, model: ObjectModel, given: StrPath | Image.Image | Array) -> Finding:
        path = Path(given) if isinstance(given, str | os.PathLike) else None
        try:
            if isinstance(given, Image.Image | np.ndarray):
                picture = ObjectPicture(in_memory(given, self._tones))
            else:
                picture = self._picture(Path(given))
            size, _, found, *_ = answer_for(model, self._reader, picture, NO_BOXES, WARNING)
        except UnreadableImage as error:
            return Finding(path, [], {}, str(error))
        region = Region.for_path(path, self._regions) if path else WHOLE
        edges, classes, *chances = shown(
            found.where(found.classes > 0), NO_BOXES, self._strictness, region
        )
        rows = zip(
            classes.tolist(), (edges * (size * 2)).tolist(), np.prod(chances, 0), strict=True
        )
        boxes = [Box(self._names[key], *(*pixels, float(chance))) for key, pixels, chance in rows]
        boxes.sort(key=lambda each: -(each.confidence or 0))
        counts = Counter(each.label for each in boxes)
        return Finding(path, boxes, {name: counts[name] for name in self._names.values()})


def _model_of(project: Project, reader: ObjectReader) -> ObjectModel:
    if not (teaching := Teaching.of(project)).fingerprint:
        raise FslError("The project has no boxes to learn from.")
    if learned := stored_model.unpacked(stored_model.stored(project), teaching.fingerprint, reader):
        return learned.model
    items = project.items.ids[project.are_listed(project.items.ids)].tolist()
    files = {item: project.file_of(item) for item in set(items) - teaching.pictures.keys()}
    others = [e for e in files if not (project.is_excluded(e) or is_video(files[e].path))]
    others.sort(key=lambda item: (not files[item].content, files[item].content))
    folder = Sample.of(project, others[:MOST_SAMPLED]).readable()
    return ObjectLearner(reader).learn(teaching.boxed(WARNING), folder, WARNING)
