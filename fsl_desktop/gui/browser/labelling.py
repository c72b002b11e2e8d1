"""What a person does to the selected images."""

from collections.abc import Callable, Mapping, Sequence

from fsl_desktop.engine.browsing.origins import origin_in, with_origins
from fsl_desktop.engine.browsing.query import Query, Tab
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.project import edits
from fsl_desktop.project.records import Origin, Status
from fsl_desktop.support.formatting import counted


class Labelling:
    def __init__(
        self, controller: ProjectController, query: Callable[[], Query], move_on: Callable[[], None]
    ) -> None:
        self._controller, self._query, self._move_on = controller, query, move_on

    @property
    def _selection(self) -> list[int]:
        return list(self._controller.selection.tolist())

    def assign_key(self, number: int) -> None:
        classes = self._controller.classes
        if number <= len(classes):
            self.assign(classes[number - 1])
        else:
            self._controller.said.emit(f"There is no class {number} yet. Type a name to make one.")

    def assign(self, label: int) -> None:
        if self.confirm_as(dict.fromkeys(self._selection, label)):
            self._move_on()

    def assign_named(self, name: str) -> None:
        if self.add_examples(name, self._selection):
            self._move_on()

    def add_examples(self, name: str, images: Sequence[int], origin: Origin | None = None) -> bool:
        """Give images to the class of this name, which is made if it is new."""
        controller = self._controller
        if origin is None and (label := controller.project.class_named(name)):
            return self.confirm_as(dict.fromkeys(images, label))
        images = self._changeable(images)
        source = origin or origin_in(self._query()) or Origin.DROPPED
        return controller.edit(
            lambda: edits.add_examples(controller.project, {name: images}, source)
        )

    def confirm(self) -> None:
        """Agree with the label that each tile shows."""
        controller = self._controller
        frozen_predictions = (
            controller.spot_checker.frozen_predictions()
            if self._query().tab is Tab.SPOT_CHECK
            else {}
        )
        answers = {}
        for image in self._selection:
            decided = image in controller.project.decisions
            label = (
                frozen_predictions[image][0]
                if image in frozen_predictions and not decided
                else int(controller.table.label[image])
            )
            if label in controller.project.classes:
                answers[image] = label
        if self._selection and not answers:
            controller.said.emit(
                "No label to confirm. Press a class's number, or 0 for none of these."
            )
        elif self.confirm_as(answers, is_agreeing=True):
            self._move_on()

    def confirm_as(self, labels: Mapping[int, int], is_agreeing: bool = False) -> bool:
        controller, query = self._controller, self._query()
        if not labels:
            controller.said.emit("Select an image first")
            return False
        if len(labels) > 1 and query.tab is Tab.SPOT_CHECK:
            controller.said.emit("In a spot check, answer one image at a time")
            return False
        if len(labels) > 1:
            controller.said.emit(f"Labelled {counted(len(labels), 'image')}")
        given = {image: labels[image] for image in self._changeable(list(labels), labels)}
        answers = with_origins(controller.table, query, given, is_agreeing)
        return controller.edit(lambda: edits.confirm(controller.project, answers))

    def _changeable(
        self, images: Sequence[int], labels: Mapping[int, int] | None = None
    ) -> Sequence[int]:
        """A sweep over many images spares the examples among them, unless all are examples."""
        table = self._controller.table
        confirmed = table.has(Status.CONFIRMED)
        if all(confirmed[image] for image in images):
            return images
        spared = {i for i in images if confirmed[i] and table.label[i] != (labels or {}).get(i)}
        if spared:
            self._controller.said.emit(f"Left {counted(len(spared), 'confirmed label')} unchanged")
        return [image for image in images if image not in spared]

    def set_aside(self, status: Status) -> None:
        origin = origin_in(self._query()) or Origin.CORRECTED
        images = self._changeable(self._selection)
        if images and self._controller.edit(lambda: edits.set_aside(images, status, origin)):
            self._move_on()

    def clear(self) -> None:
        self._controller.edit(lambda: edits.clear(self._controller.project, self._selection))
