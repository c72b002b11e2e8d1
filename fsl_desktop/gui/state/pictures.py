"""Thumbnails and previews, decoded off the GUI thread."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import partial

from PIL import Image
from PySide6.QtCore import QObject, QRectF, Signal
from PySide6.QtGui import QImage, QPainter, QPixmap

from fsl_desktop.embedding.embedder import THUMBNAIL_SIZE
from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.engine.library.item_table import Kind
from fsl_desktop.engine.session import Session
from fsl_desktop.gui.widgets.painting import paint_picture
from fsl_desktop.media.decode import decode, reduced_jpeg
from fsl_desktop.media.find import is_video
from fsl_desktop.project.sources import PictureSources

_HELD = 700
_A_JOB = 24


def to_qimage(image: Image.Image) -> QImage:
    """From RGB or RGBA."""
    kind = QImage.Format.Format_RGB888 if image.mode == "RGB" else QImage.Format.Format_RGBA8888
    return QImage(image.tobytes(), *image.size, len(image.mode) * image.width, kind).copy()


class Pictures(QObject):
    loaded = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        self._small, self._large = session.worker("thumbnails"), session.worker("previews")
        self._held: OrderedDict[int, QPixmap] = (
            OrderedDict()
        )  # a null one where there is no picture
        self._made_from: dict[int, object] = {}
        self._wanted: dict[int, None] = {}

    def thumbnail(self, image: int) -> QPixmap | None:
        """None until loaded. Ask at every paint: what is no longer asked for is not loaded."""
        if image not in self._held:
            self._wanted[image] = None
            return None
        self._held.move_to_end(image)
        if self._session.table.kind[image] == Kind.CLIP and self._made_from[image] != self._source(
            image
        ):
            self._wanted[image] = None  # another frame decides now
        return None if self._held[image].isNull() else self._held[image]

    def aspects(self, images: Sequence[int]) -> list[float]:
        """Height over width, of those that are loaded. One with no picture counts as square."""
        held = (self._held[image] for image in images if image in self._held)
        return [max(1, each.height()) / max(1, each.width()) for each in held]

    def has(self, image: int) -> bool:
        return image in self._held

    def paint(self, painter: QPainter, image: int, rect: QRectF, cover: bool = False) -> None:
        paint_picture(painter, self.thumbnail(image), rect, cover)

    def drop_outdated(self) -> None:
        """Those that were missing, or whose item has another file or other tones by now."""
        for image in [
            key
            for key, pixmap in self._held.items()
            if pixmap.isNull() or self._made_from[key] != self._source(key)
        ]:
            del self._held[image], self._made_from[image]

    def _source(self, image: int) -> object:
        project, moment = self._session.project, str(self._session.table.moment[image])
        return int(project.items.file[image]), project.tones.key, moment

    def _sources(self, image: int) -> PictureSources:
        return PictureSources.of(
            self._session.project, image, float(self._session.table.moment[image])
        )

    def large(
        self,
        slot: str,
        image: int,
        least: int | None,
        done: Callable[[QImage | None], None],
        change: Callable[[Image.Image], Image.Image] = lambda picture: picture,
    ) -> None:
        """The newest request for a `slot` wins. `change` runs on the worker."""
        sources = self._sources(image)

        def load(_job: Job) -> QImage | None:
            picture = sources.picture(least)
            return to_qimage(change(picture)) if picture else None

        self._large.submit(slot, load, done)

    def cancel(self, slot: str) -> None:
        self._large.cancel(slot)

    def step(self) -> None:
        if self._wanted and not self._small.busy():
            wanted = [k for k in self._wanted if self._made_from.get(k) != self._source(k)][:_A_JOB]
            self._wanted.clear()
            work = partial(
                self._load,
                {key: (self._source(key), self._sources(key)) for key in wanted},
            )
            self._small.submit("thumbnails", work, lambda _: self.loaded.emit())

    def _load(self, wanted: dict[int, tuple[object, PictureSources]], job: Job) -> None:
        cache = self._session.reading.thumbnails
        for key, (source, sources) in wanted.items():
            frame = f" at {sources.time or 0:.2f}" * is_video(sources.file.path)
            encoded = cache.get(name := f"{sources.file.content}{sources.tones.key}{frame}")
            if not encoded and (picture := sources.picture(THUMBNAIL_SIZE)):
                encoded = reduced_jpeg(picture, THUMBNAIL_SIZE, 80)
                if sources.file.content:
                    cache.put(name, encoded)
            job.post(
                self._hold, key, source, to_qimage(decode(encoded).image) if encoded else QImage()
            )

    def _hold(self, key: int, source: object, image: QImage) -> None:
        if source == self._source(key):
            self._held[key], self._made_from[key] = QPixmap.fromImage(image), source
        if len(self._held) > _HELD:
            del self._made_from[self._held.popitem(last=False)[0]]
        self.loaded.emit()
