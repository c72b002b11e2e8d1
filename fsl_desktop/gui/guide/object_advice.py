"""What the guide says in a project that has boxes."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from fsl_desktop.gui.guide.advice import Advice
from fsl_desktop.gui.objects.canvas import as_edges
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets.banner import Choice
from fsl_desktop.project import box_edits
from fsl_desktop.project.objects.records import NO_BOXES
from fsl_desktop.review.counts import LEAST_CHECKED
from fsl_desktop.support.formatting import counted

_ENOUGH_BOXES = 3  # of a class
_CORRECTING = "Click a wrong box to remove it, or a missed object to add it."


class ObjectNavigation(Protocol):
    @property
    def shows_boxes(self) -> bool: ...

    @property
    def shows_crops(self) -> bool: ...

    def show_crops(self) -> None: ...

    def show_boxes(self, item: int | None = None) -> None: ...

    def export_as(self, name: str) -> None: ...

    def show_summary(self) -> None: ...


class ObjectAdvice:
    def __init__(
        self,
        controller: ProjectController,
        navigation: ObjectNavigation,
        changed: Callable[[], None],
    ) -> None:
        self._controller, self._navigation, self._changed = controller, navigation, changed
        self._search, self._objects = controller.session.finding, controller.session.objects
        self._drawn: int | None = None  # and waiting for the model's count
        controller.pumped.connect(self._keep_up)

    def advice(self) -> Advice | None:
        if self._navigation.shows_boxes:
            return self._in_editor()
        if self._navigation.shows_crops:
            return Advice(
                "Enter confirms the selection, and Del says that it is no object. For another "
                "class, press its number or type a name."
            )
        if not self._controller.counts_objects:
            return None
        if not self._search.is_taught:
            show: Choice = ("See the objects", self._navigation.show_crops)
            return Advice("Give three boxes of each kind a class. The rest are then named.", [show])
        if self._search.problem:
            return Advice(self._search.problem)
        check: Choice = ("Check one", self.draw)
        if (
            left := LEAST_CHECKED - len(self._controller.counting.tally.checked)
        ) > 0 and self._objects.next_draw():
            text = f"Complete {counted(left, 'random picture')}, and the counts get an interval."
            return Advice(f"{text} Each also teaches the model.", [check])
        choices: list[Choice] = [
            ("Counts…", partial(self._navigation.export_as, "counts")),
            ("Report…", self._navigation.show_summary),
        ]
        if not self._objects.next_draw():
            return Advice("Every picture has been looked at.", choices)
        return Advice(
            self._controller.counting.tally.spot_check or "The counts have an interval.",
            [*choices, check],
        )

    def draw(self) -> None:
        self._drawn = self._objects.next_draw()
        if self._drawn:
            self._navigation.show_boxes(self._drawn)

    def _in_editor(self) -> Advice:
        project, item = self._controller.project, self._controller.current or 0
        own = project.boxes.get(item, NO_BOXES)
        if self._search.problem:
            return Advice(self._search.problem)
        if not self._search.is_taught:
            how = (
                "Select a box with the right button" if own.boxes else "Drag a box around an object"
            )
            return Advice(f"{how}, and press its class's number or type a name.")
        if own.is_complete:
            choices: list[Choice] = [("Check another", self.draw)]
            left = LEAST_CHECKED - len(self._controller.counting.tally.checked)
            more = f" {counted(left, 'random picture')} more, and the counts get an interval."
            text = "This picture is complete." + more * (left > 0)
            return Advice(text, choices * bool(self._objects.next_draw()))
        if self._drawn == item:
            return Advice("This picture was drawn at random. Wait for its boxes…")
        counts = project.boxed_classes
        if few := [key for key in sorted(counts) if counts[key] < _ENOUGH_BOXES]:
            name, due = project.classes[few[0]].name[:30], _ENOUGH_BOXES - counts[few[0]]
            return Advice(f"Box {due} more of “{name}”. For another kind, type its name on a box.")
        return Advice(f"{_CORRECTING} Then mark the picture complete.")

    def _keep_up(self) -> None:
        controller, item = self._controller, self._drawn
        if item and (
            item != controller.current or controller.project.boxes.get(item, NO_BOXES).digest
        ):
            self._drawn = None
        elif item and self._objects.has_answer(item):
            self._drawn, (edges, classes, *_) = None, self._objects.objects_in(item)
            found = [*zip(classes.tolist(), map(as_edges, edges), strict=True)]
            controller.attempt(partial(box_edits.note_drawn, controller.project, item, found))
            self._changed()
