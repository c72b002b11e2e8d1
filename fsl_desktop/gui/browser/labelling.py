"""What a person does to the selected images."""

from collections.abc import Callable, Mapping, Sequence

from fsl_desktop.engine.browsing.origins import origin_in, with_origins
from fsl_desktop.engine.browsing.query import Query, Tab
from fsl_desktop.engine.library.item_table import UNDECIDED
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.methods.label_policy import Labels
from fsl_desktop.project import edits
from fsl_desktop.project.records import Origin, Status
from fsl_desktop.support.arrays import Array, ids
from fsl_desktop.support.formatting import counted


class Labelling:
    def __init__(
        self, controller: ProjectController, query: Callable[[], Query], move_on: Callable[[], None]
    ) -> None:
        self._controller, self._query, self._move_on = controller, query, move_on

    @property
    def _selection(self) -> list[int]:
        return self.with_frames(self._controller.selection)

    def with_frames(self, chosen: Array) -> list[int]:
        """A stack stands for its burst, but for the frames that were given a label of their own."""
        controller, table = self._controller, self._controller.table
        if not controller.stacks or controller.is_single_frame:
            return list(chosen.tolist())
        said = {
            table.subject[item]: (table.decision[item], table.labels_of(item))
            for item in chosen[table.subject_size[chosen] > 1].tolist()
        }
        frames = controller.subjects.members(chosen)[len(chosen) :].tolist()
        alike = (
            frame
            for frame in frames
            if table.decision[frame] == UNDECIDED
            or (table.decision[frame], table.labels_of(frame)) == said[table.subject[frame]]
        )
        return [*chosen.tolist(), *alike]

    def assign_key(self, number: int) -> None:
        classes = self._controller.classes
        if not number:
            self.give_status(Status.NONE)
        elif number <= len(classes):
            self.assign(classes[number - 1])
        else:
            self._controller.said.emit(f"There is no class {number} yet. Type a name to make one.")

    def assign(self, label: int) -> None:
        """With several labels an image, it is added or taken away, and the selection stays."""
        table, images = self._controller.table, self._selection
        if not self._controller.project.policy.allows_several:
            if self.give(label, images):
                self._move_on()
        elif images and all(label in table.labels_of(image) for image in images):
            self.confirm_as({i: tuple(e for e in table.labels_of(i) if e != label) for i in images})
        else:
            self.give(label, images)

    def give(self, label: int, images: Sequence[int]) -> bool:
        had, project = self._controller.table.labels_of, self._controller.project
        given, background = project.policy.given, project.background
        return self.confirm_as({image: given(had(image), label, background) for image in images})

    def take_proposals(self, proposed: Mapping[int, Labels]) -> None:
        classes = self._controller.project.classes.keys()
        chosen = {item: proposed[item] for item in self._selection if item in proposed}
        if self.confirm_as({item: each for item, each in chosen.items() if classes >= set(each)}):
            self._move_on()

    def assign_named(self, name: str) -> None:
        if (
            self.add_examples(name, self._selection)
            and not self._controller.project.policy.allows_several
        ):
            self._move_on()

    def add_examples(self, name: str, images: Sequence[int], origin: Origin | None = None) -> bool:
        """Give images to the class of this name, which is made if it is new."""
        controller = self._controller
        if origin is None and (label := controller.project.class_named(name)):
            return self.give(label, images)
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
            is_frozen = frozen_predictions and image not in controller.project.decisions
            labels = controller.table.labels_of(image)
            if is_frozen and (frozen := frozen_predictions.get(self._stack_of(image))):
                labels = frozen[0]
            if labels and controller.project.classes.keys() >= set(labels):
                answers[image] = labels
        if self._selection and not answers:
            controller.said.emit(
                "No label to confirm. Press a class's number, or 0 for none of these."
            )
        elif self.confirm_as(answers, is_agreeing=True):
            self._move_on()

    def _stack_of(self, image: int) -> int:
        """The selected frame of its burst."""
        chosen, subjects = self._controller.selection, self._controller.table.subject
        return int(chosen[subjects[chosen] == subjects[image]][0])

    def confirm_as(self, labels: Mapping[int, tuple[int, ...]], is_agreeing: bool = False) -> bool:
        controller, query = self._controller, self._query()
        if not labels:
            controller.said.emit("Select an image first")
            return False
        if len(controller.selection) > 1 and query.tab is Tab.SPOT_CHECK:
            controller.said.emit("In a spot check, answer one image at a time")
            return False
        given = {image: labels[image] for image in self._changeable(list(labels), labels)}
        answers = with_origins(controller.table, query, given, is_agreeing)
        is_done = controller.edit(lambda: edits.confirm(controller.project, answers))
        if is_done and len(given) == len(labels) > 1:
            controller.said.emit(f"Labelled {counted(len(given), 'image')}")
        return is_done

    def _changeable(
        self, images: Sequence[int], labels: Mapping[int, tuple[int, ...]] | None = None
    ) -> Sequence[int]:
        """A sweep over many images spares the examples among them, unless all are examples."""
        table = self._controller.table
        confirmed = table.has(Status.CONFIRMED)
        if self._controller.project.policy.allows_several and labels is not None:
            return images  # a label is added to theirs, or taken from them
        if (
            confirmed[ids(images)].all()
            or len(self._controller.subjects.one_each(ids(images))) == 1
        ):
            return images
        spared = {i for i in images if confirmed[i] and table.labels_of(i) != (labels or {}).get(i)}
        if spared:
            self._controller.said.emit(f"Left {counted(len(spared), 'confirmed label')} unchanged")
        return [image for image in images if image not in spared]

    def give_status(self, status: Status) -> None:
        origin = origin_in(self._query()) or Origin.CORRECTED
        images = self._changeable(self._selection)
        if images and self._controller.edit(lambda: edits.give_status(images, status, origin)):
            self._move_on()

    def clear(self) -> None:
        self._controller.edit(lambda: edits.clear(self._controller.project, self._selection))
