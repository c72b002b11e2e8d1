"""The objects in a project's pictures: the model's answers, under a person's work."""

from collections import Counter

import numpy as np

from fsl_desktop.engine.library.item_table import ItemTable, Kind
from fsl_desktop.engine.objects.answer import POINT_SIZE, Answer
from fsl_desktop.engine.objects.shown import NO_OBJECTS, Objects, fullest, shown
from fsl_desktop.engine.objects.tally import Tally
from fsl_desktop.methods.objects.boxes import are_same_object, centres, sides
from fsl_desktop.project import box_edits, settings
from fsl_desktop.project.objects.records import NO_BOXES, BoxState, Edges
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Status
from fsl_desktop.support.arrays import Array, ids


class ObjectAnswers:
    """For the owner's thread. `ObjectSearch` fills it."""

    def __init__(self, project: Project, table: ItemTable) -> None:
        self._project, self._table = project, table
        self._answers: dict[int, Answer] = {}
        # The second value keeps alive the objects whose id() is in the first.
        self._shown: dict[int, tuple[object, object, Objects]] = {}
        self.errors: dict[int, str] = {}

    def take(self, item: int, answer: Answer | str) -> None:
        """A string is the reason why there is no answer."""
        self._answers.pop(item, None)
        self.errors.pop(item, None)
        if isinstance(answer, str):
            self.errors[item] = answer
        else:
            self._answers[item] = answer

    def clear(self) -> None:
        self._answers.clear()
        self.errors.clear()

    @property
    def searchable(self) -> Array:
        """A mask of the items."""
        mask: Array = self._table.listed & ~self._table.has(Status.EXCLUDED)
        return mask

    @property
    def stills(self) -> Array:
        """Of those, the ones whose boxes can be shown. A clip has only counts."""
        mask: Array = self.searchable & (self._table.kind != Kind.CLIP)
        return mask

    def why_not_boxed(self, item: int) -> str:
        if self._table.kind[item] == Kind.CLIP:
            return "Boxes are for still pictures"
        return "It cannot be read" if self._table.unreadable[item] else ""

    def objects_in(self, item: int, strictness: float | None = None) -> Objects:
        """Until a picture has been searched again, those that the model before found."""
        project, answer = self._project, self._answers.get(item)
        boxes, region = project.boxes.get(item, NO_BOXES), project.region_of(project.file_of(item))
        strictness = box_edits.strictness(project) if strictness is None else strictness
        state = id(answer), id(boxes), strictness, region, len(project.classes)
        if item not in self._shown or self._shown[item][0] != state:
            found = answer.objects if answer else Objects.detected(boxes)
            is_known = np.isin(found.classes, [0, *project.classes])
            frames = answer.frames if answer else np.zeros(len(is_known), int)
            each_frame = (found.where(is_known & (frames == e)) for e in np.union1d(0, frames))
            first, *later = (shown(each, boxes, strictness, region) for each in each_frame)
            self._shown[item] = state, (answer, boxes), fullest([first, *later]) if later else first
        return self._shown[item][2]

    def drawn_on(self, item: int) -> Objects:
        """Nothing for a clip, whose objects are from several frames."""
        is_still = self._project.boxes and self._table.kind[item] != Kind.CLIP
        return self.objects_in(item) if is_still else NO_OBJECTS

    def opinion_of(self, item: int, edges: Edges) -> tuple[float, Array, Array] | None:
        """The model's, of a box: how sure that it is an object, and each class with its share."""
        if answer := self._answers.get(item):
            for at in np.flatnonzero(are_same_object(np.array(edges), answer.objects.edges))[:1]:
                return (
                    answer.objects.confidences[at],
                    answer.columns,
                    answer.shares[at].astype(float),
                )
        return None

    def box_at(self, item: int, point: Array) -> Array | None:
        """The edges for an object that a person has clicked. None until sizes are known."""
        found = self._answers[item].objects if item in self._answers else NO_OBJECTS
        near = (np.abs(point - centres(found.edges)) < 0.35 * sides(found.edges)).all(1)
        if near.any():
            return np.array(found.edges[near][found.confidences[near].argmax()])
        given = [each for each in self._project.boxes.values() if len(each.classes)][-50:]
        known = self.objects_in(item).edges
        if not len(known) and given:
            known = np.concatenate([each.edges(BoxState.CONFIRMED) for each in given])
        if not len(known):
            return None
        half = np.median(sides(known), 0) / 2
        return np.array(np.r_[point - half, point + half].clip(0, 1))

    def tally(self) -> Tally:
        project = self._project
        complete = {
            i: e for i, e in project.boxes.items() if e.is_complete and not project.is_excluded(i)
        }
        listed = np.flatnonzero(self.searchable).tolist()
        items = (each for each in listed if each in self._answers or each in complete)
        counts = {item: Counter(self.objects_in(item).classes.tolist()) for item in items}
        table, bursts = self._table, {}
        if settings.burst_gap(project) is not None:
            bursts = {item: int(table.subject[item]) for item in counts}
        return Tally(counts, complete, box_edits.strictness(project), bursts)

    def next_draw(self) -> int | None:
        """The next in a random order, of the pictures that nobody had worked on before."""
        table, boxes = self._table, self._project.boxes.items()
        used = (i for i, e in boxes if e.is_complete or (e.digest and not e.draw))
        free = self.stills & table.embedded & ~table.mask(ids([*used, *self.errors]))
        items = np.flatnonzero(free)
        return int(items[table.content_key[items].argmax()]) if len(items) else None

    def has_answer(self, item: int) -> bool:
        return item in self._answers

    def size_of(self, item: int) -> tuple[int, int] | None:
        """None until the picture has been searched."""
        return self._answers[item].size if item in self._answers else None

    def points_in(self, item: int) -> tuple[Objects, Array]:
        """Of the model's objects that are shown, for the plot."""
        own = self.drawn_on(item)
        if not (answer := self._answers.get(item)):
            return NO_OBJECTS, np.zeros((0, POINT_SIZE))
        places = {each.tobytes(): at for at, each in enumerate(answer.objects.edges)}
        own = own.where(~own.are_confirmed)
        return own, answer.points[[places[each.tobytes()] for each in own.edges]]
