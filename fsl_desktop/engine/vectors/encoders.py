"""Which encoder serves a project, and changing to another."""

from collections.abc import Callable

import numpy as np

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.encoder import GpuFailed, Hardware
from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.engine.vectors.item_embeddings import ItemEmbeddings
from fsl_desktop.errors import CacheDamaged
from fsl_desktop.project import model_choice
from fsl_desktop.project.project import Project
from fsl_desktop.support.arrays import Array, ids, is_among

_WORTH_A_FIRST_LOOK = 150  # unread images


class Encoders:
    """The embeddings that serve, and those of a staged model, which serves once it has read all.

    A model is staged when the project chooses it, when the device changes or fails, and as a
    candidate that the project has not chosen yet. With much to read on a CPU, a window's model is
    staged behind the quick look. For the owner's thread.
    """

    def __init__(
        self,
        project: Project,
        table: ItemTable,
        hardware: Hardware,
        start: Callable[[Backbone, Hardware], ItemEmbeddings],
    ) -> None:
        self._project, self._table, self.hardware, self._start = project, table, hardware, start
        self.serving = self._marked = start(model_choice.backbone(project), hardware)
        self.staged: ItemEmbeddings | None = None
        self.has_candidate = False  # whether the staged model must wait to be chosen
        self.swaps = 0
        self._missing_folders: set[int] = set()
        self._first_look: ItemEmbeddings | None = None  # while its model is loaded
        self._may_look_first = True

    @property
    def all(self) -> list[ItemEmbeddings]:
        return [each for each in (self.serving, self.staged, self._first_look) if each]

    @property
    def coming(self) -> ItemEmbeddings | None:
        """The project's own model, while another serves."""
        return None if self.has_candidate else self.staged

    @property
    def working(self) -> ItemEmbeddings:
        is_waiting = self.coming and not self.serving.is_done and self.coming.order is not None
        return self.staged if self.staged and not is_waiting else self.serving

    def want(self, items: Array, missing_folders: set[int]) -> None:
        self._missing_folders = missing_folders
        for embeddings in filter(None, (self.serving, self.staged)):
            self._want(embeddings, items)

    def use(self, hardware: Hardware) -> None:
        """A candidate stays one, and is staged again after the model that serves."""
        candidate = self.staged.backbone if self.staged and self.has_candidate else None
        self.hardware, self.has_candidate = hardware, False
        self._stage(model_choice.backbone(self._project))
        if candidate:
            self._swap()
            self.stage_candidate(candidate)
        elif not self._has_answers:
            self._swap()

    def stage_candidate(self, backbone: Backbone) -> None:
        self._stage(backbone)
        self.has_candidate = True

    def drop_candidate(self) -> None:
        """Go on with the project's choice, which may be the candidate by now."""
        backbone, self.has_candidate = model_choice.backbone(self._project), False
        if self.staged and self.staged.backbone.key == backbone.key:
            self.staged.backbone = backbone  # its prior or its methods may be new
        elif backbone.key == self.serving.backbone.key:
            self._unstage()
            self.serving.backbone = backbone
        else:
            self._stage(backbone)
            if not self._has_answers:
                self._swap()

    def step(self, notify: Callable[[str], None]) -> None:
        for embeddings in self.all:
            embeddings.step()
        failures = [each.reader.failure for each in self.all]
        if failure := next((each for each in failures if isinstance(each, GpuFailed)), None):
            self.use(self.hardware.after(failure, notify))
        elif damage := next((each for each in failures if isinstance(each, CacheDamaged)), None):
            notify(str(damage))
            self.use(self.hardware)
        if self.staged and self.staged.is_done and not self.has_candidate:
            self._swap()

    def consider_first_look(self) -> None:
        serving, first = self.serving, self._first_look
        embedder, unread = serving.reader.embedder, len(serving.unread) if serving.remaining else 0
        is_slow = (
            embedder and embedder.runtime.device == "cpu" and not (self.staged or serving.is_paused)
        )
        is_worth = is_slow and unread > max(_WORTH_A_FIRST_LOOK, int(self._table.embedded.sum()))
        if first and (not is_worth or first.reader.failure):
            first.close()
            self._first_look = None
        elif first and first.reader.is_ready:
            serving.hold_back()
            self.serving, self.staged, self._first_look = first, serving, None
            self._want_all(first)
            self.swaps += 1
            self._may_look_first = True
        elif is_worth and self._may_look_first and serving.has_missed_cache:
            self._may_look_first = False
            if quick := model_choice.first_look(self._project):
                self._first_look = self._start(quick, self.hardware)
        self._may_look_first |= not unread

    def take_changed(self, notify: Callable[[str], None]) -> Array:
        """Mark in the table what has been read or could not be, and return those items."""
        serving, project = self.serving, self._project
        changed = serving.take_changed()
        if self._marked is not serving:
            self._marked, changed = serving, np.arange(len(self._table))
        if len(changed):
            unreadable = is_among(changed, ids(serving.errors))
            for item in changed[unreadable & ~self._table.unreadable[changed]].tolist():
                if item in project.decisions:
                    notify(f"Cannot read {project.file_of(item).path}: {serving.errors[item]}")
            self._table.set(changed, embedded=serving.are_embedded(changed), unreadable=unreadable)
        return changed

    @property
    def _has_answers(self) -> bool:
        """Whether the model that serves has a whole folder to show while another reads."""
        return self.serving.is_done and not self.serving.reader.failure

    def _want(self, embeddings: ItemEmbeddings, items: Array) -> None:
        embeddings.want(items, self._table.are_examples(items), self._missing_folders)

    def _stage(self, backbone: Backbone) -> None:
        self._unstage()
        self.staged = self._start(backbone, self.hardware)
        self._want_all(self.staged)

    def _want_all(self, embeddings: ItemEmbeddings) -> None:
        items = self._project.items.ids
        self._want(embeddings, items[items < len(self._table)])

    def _unstage(self) -> None:
        for embeddings in filter(None, (self.staged, self._first_look)):
            embeddings.close()
        self.staged = self._first_look = None

    def _swap(self) -> None:
        assert self.staged
        self.serving.close()
        self.serving, self.staged = self.staged, None
        self.swaps += 1
