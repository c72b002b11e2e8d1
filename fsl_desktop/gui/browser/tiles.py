"""How one image's state is put into words, and painted as a tile."""

import math
from collections import Counter
from collections.abc import Callable
from itertools import permutations
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap, QPixmapCache

from fsl_desktop.engine.learning.spot_checker import FrozenPrediction
from fsl_desktop.engine.library.item_table import Kind
from fsl_desktop.engine.objects.shown import Objects
from fsl_desktop.gui.browser.box_painting import paint_boxes
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets import theme
from fsl_desktop.gui.widgets.painting import elided, fitted, paint_picture
from fsl_desktop.methods.label_policy import Labels
from fsl_desktop.project.objects.records import NO_BOXES
from fsl_desktop.project.records import Status
from fsl_desktop.support.formatting import clock, counted, percent

STATUS_NAMES = {
    Status.CONFIRMED: "Confirmed",
    Status.ACCEPTED: "Accepted",
    Status.PREDICTED: "Predicted",
    Status.UNKNOWN: "Unsure",
    Status.NONE: "None of these",
    Status.EXCLUDED: "Excluded",
    Status.UNREADABLE: "Unreadable",
    Status.WAITING: "No label yet",
}
YOURS = (Status.CONFIRMED, Status.NONE, Status.EXCLUDED)
SUGGESTED = (Status.PREDICTED, Status.ACCEPTED)
_MARKS = {Status.UNKNOWN: "?", Status.NONE: "∅", Status.EXCLUDED: "×", Status.UNREADABLE: "!"}
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class Caption(NamedTuple):
    status: Status
    text: str
    colour: str = ""
    note: str = ""
    more_colours: tuple[str, ...] = ()  # of further labels
    kind: str = ""  # a clip's mark, or a stack's size
    badge: str = ""  # on the picture: the label that a mistake seems to have
    short: str = ""  # in place of a text that does not fit

    @property
    def spoken(self) -> str:
        if not self.colour:
            return STATUS_NAMES[self.status]
        whose = "yours" if self.status is Status.CONFIRMED else "suggested"
        return f"{self.text} · {whose} {self.note}".strip()


def caption(
    controller: ProjectController, image: int, frozen: FrozenPrediction | None = None
) -> Caption:
    """`frozen` is a spot check's prediction, which is shown until a person has answered."""
    table, project = controller.table, controller.project
    status, labels = table.status_of(image), table.labels_of(image)
    confidence, kind = float(table.confidence[image]), _kind(controller, image)
    weakest = float(table.weakest[image]) if status is Status.PREDICTED else math.nan
    if frozen and image not in project.decisions:
        status, (labels, confidence), weakest = Status.PREDICTED, frozen, math.nan
    if status is Status.WAITING and (of_objects := _of_objects(controller, image)):
        return of_objects._replace(kind=kind)
    if classes := [project.classes[key] for key in labels if key in project.classes]:
        fit = controller.session.learning.answering_fit
        rough = "~" * (fit is not None and labels[0] in fit.named_only)
        alike = " alike" * (fit is not None and not fit.has_probabilities)
        figure = project.policy.shown(confidence, weakest)
        note = "" if math.isnan(figure) else rough + percent(figure) + alike
        first, *more = (each.colour for each in classes)
        return Caption(status, ", ".join(e.name for e in classes), first, note, tuple(more), kind)
    if status is Status.WAITING:
        return Caption(status, project.file_of(image).path.rpartition("/")[2], kind=kind)
    return Caption(status, STATUS_NAMES[status], kind=kind)


def counts_in_words(controller: ProjectController, objects: Objects) -> str:
    names = {key: each.name for key, each in controller.project.classes.items()}
    no_class = "unknown" if controller.session.finding.model else "unnamed"
    counts = Counter(objects.classes.tolist()).most_common()
    return ", ".join(f"{n:,} {names.get(key, no_class)}" for key, n in counts) or "No objects"


def _of_objects(controller: ProjectController, image: int) -> Caption | None:
    if not (project := controller.project).boxes:
        return None
    objects = controller.session.objects.objects_in(image)
    is_complete = project.boxes.get(image, NO_BOXES).is_complete
    if not (len(objects.edges) or is_complete or controller.session.objects.has_answer(image)):
        return None
    text, keys = counts_in_words(controller, objects), Counter(objects.classes.tolist())
    if not (colours := [project.classes[key].colour for key, _ in keys.most_common() if key]):
        return Caption(Status.NONE if is_complete else Status.WAITING, text)
    status = Status.CONFIRMED if is_complete else Status.PREDICTED
    return Caption(
        status,
        text,
        colours[0],
        more_colours=tuple(colours[1:]),
        short=counted(keys.total(), "object"),
    )


def _kind(controller: ProjectController, image: int) -> str:
    table = controller.table
    frames, moment = controller.stack_size(image), table.moment[image]
    words = [f"{frames} frames"] * (frames > 1)
    if table.kind[image] == Kind.CLIP:
        words.append("▶" if math.isnan(moment) else f"▶ {clock(moment)}")
    return "  ".join(words)


def paint_tick(painter: QPainter, centre: QPointF, colour: QColor) -> None:
    painter.setPen(QPen(colour, 1.8, c=Qt.PenCapStyle.RoundCap))
    painter.drawPolyline([centre + QPointF(x, y) for x, y in ((-4, 0), (-1.2, 3), (4, -3.2))])


def paint_tile(
    painter: QPainter, controller: ProjectController, image: int, rect: QRectF, text: Caption
) -> None:
    colours = theme.colours()
    picture = rect.adjusted(0, 0, 0, -painter.fontMetrics().height() - 8)
    strip = QRectF(picture.bottomLeft(), rect.bottomRight())
    if text.kind:  # above the picture, where it hides nothing
        tab = QRectF(picture.x(), picture.y(), picture.width(), painter.fontMetrics().height())
        painter.fillRect(tab, QColor(colours.panel))
        painter.setPen(QColor(colours.muted))
        elided(painter, tab.adjusted(0, 0, -5, 0), text.kind, _RIGHT)
        picture.setTop(tab.bottom())
    paint_picture(painter, thumbnail := _picture(controller, image), picture)
    objects = controller.session.objects.drawn_on(image)
    if thumbnail and len(objects.edges) and not controller.heat.spot(image):
        shown = fitted(QSizeF(thumbnail.size()), picture)
        paint_boxes(painter, controller.project, objects, shown, 1)
        if controller.table.status_of(image) is not Status.WAITING:  # the caption has its label
            text = text._replace(badge=text.badge or f"{len(objects.edges):,}")
    if text.status is Status.EXCLUDED:
        veil = QColor(colours.surface)
        veil.setAlpha(175)
        painter.fillRect(picture, veil)
    if text.badge:
        _paint_badge(painter, picture, text.badge)
    paint_caption(painter, strip, text)


def paint_caption(painter: QPainter, strip: QRectF, text: Caption) -> None:
    """A person's label fills it; the model's has a dot."""
    colours = theme.colours()
    filled = {Status.CONFIRMED: text.colour, Status.NONE: colours.muted}.get(text.status)
    painter.fillRect(strip, QColor(filled or colours.panel))
    ink = theme.ink_on(filled) if filled else QColor(colours.text if text.colour else colours.muted)
    mark = QPointF(strip.x() + 11, strip.center().y())
    if text.status is Status.PREDICTED:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(text.colour))
        painter.drawEllipse(mark, 4.5, 4.5)
    elif text.colour:
        paint_tick(painter, mark, ink if filled else QColor(text.colour))
    if text.colour and (text.more_colours or not filled):
        width = strip.width() / (1 + len(text.more_colours))
        for place, colour in enumerate((text.colour, *text.more_colours)):
            line = QRectF(
                strip.x() + place * width, strip.y(), width, 4 if text.more_colours else 2.5
            )
            painter.fillRect(line, QColor(colour))
    painter.setPen(ink)
    if text.status in _MARKS:
        painter.drawText(
            QRectF(strip.x(), strip.y(), 22, strip.height()),
            Qt.AlignmentFlag.AlignCenter,
            _MARKS[text.status],
        )
    words = strip.adjusted(6 if text.status is Status.WAITING else 21, 0, -5, 0)
    name, note = fitting(text, words.width(), painter.fontMetrics().horizontalAdvance)
    elided(painter, words, name, at_end=bool(text.colour))
    painter.setPen(ink if filled else QColor(colours.muted))
    elided(painter, words, note, _RIGHT)


def fitting(text: Caption, room: float, width: Callable[[str], int]) -> tuple[str, str]:
    """The name and the note. The note goes before a name is cut, and further labels are counted."""
    more = len(text.more_colours)
    short = f"{text.text.rsplit(', ', more)[0]} +{more}" if more else text.text
    short = text.short or short
    ways = ((text.text, text.note), (text.text, ""), (short, text.note))
    return next((each for each in ways if width(" ".join(each).strip()) <= room), (short, ""))


def _paint_badge(painter: QPainter, picture: QRectF, text: str) -> None:
    metrics = painter.fontMetrics()
    badge = QRectF(0, 0, metrics.horizontalAdvance(text) + 10, metrics.height() + 2)
    badge.moveBottomRight(picture.bottomRight() - QPointF(3, 3))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(0, 0, 0, 170))
    painter.drawRoundedRect(badge, 4, 4)
    painter.setPen(QColor("white"))
    painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, text)


def paint_cached_tile(
    painter: QPainter, controller: ProjectController, image: int, rect: QRectF, text: Caption
) -> None:
    """In one call where it is unchanged: each call into Qt may have to wait for the GIL."""
    thumbnail, ratio = _picture(controller, image), painter.device().devicePixelRatioF()
    project = controller.project
    key = str(
        (
            thumbnail and thumbnail.cacheKey(),
            text,
            hash(b"".join(each.tobytes() for each in controller.session.objects.drawn_on(image))),
            [each.colour for each in project.classes.values()] if project.boxes else None,
            rect.width(),
            rect.height(),
            ratio,
            theme.colours().panel,
        )
    )
    tile = QPixmap()
    if not QPixmapCache.find(key, tile):
        tile = QPixmap((rect.size() * ratio).toSize())
        tile.setDevicePixelRatio(ratio)
        tile.fill(QColor(theme.colours().well))
        with QPainter(tile) as own:
            own.setRenderHints(painter.renderHints())
            own.setFont(painter.font())
            paint_tile(own, controller, image, QRectF(QPointF(), rect.size()), text)
        QPixmapCache.insert(key, tile)
    painter.drawPixmap(rect.topLeft(), tile)


def _picture(controller: ProjectController, image: int) -> QPixmap | None:
    return controller.heat.spot(image) or controller.pictures.thumbnail(image)


def proposal(controller: ProjectController, item: int, instead: Labels) -> str:
    """The badge of a possible mistake: another label, or one to add or to take away."""
    classes, had = controller.project.classes, controller.table.labels_of(item)
    added, gone = (
        [e for e in a if e not in b and e in classes] for a, b in permutations([instead, had])
    )
    if not (added or gone):
        return ""
    sign = "→" if added and gone else "+" if added else "\N{MINUS SIGN}"
    return f"{sign} {classes[(added or gone)[0]].name[:16]}?"
