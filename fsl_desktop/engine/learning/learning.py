"""The part of a session that turns labels and embeddings into answers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fsl_desktop.embedding.backbones import QUICK, Backbone
from fsl_desktop.embedding.combination import Combination
from fsl_desktop.engine.learning.automatic import AutomaticLook
from fsl_desktop.engine.learning.fit import Fit
from fsl_desktop.engine.learning.fitter import Fitter
from fsl_desktop.engine.learning.model import Model
from fsl_desktop.engine.learning.second_look import SecondLook
from fsl_desktop.engine.learning.side_model import SideModel
from fsl_desktop.engine.learning.tower_lesson import TOWER_SAMPLE
from fsl_desktop.engine.learning.training_set import TrainingSet
from fsl_desktop.engine.library.item_table import ItemTable
from fsl_desktop.engine.shared import Shared
from fsl_desktop.engine.subjects.bursts import BurstFinder
from fsl_desktop.engine.vectors.reading import Reading
from fsl_desktop.engine.vectors.vectors import Vectors
from fsl_desktop.errors import FslError
from fsl_desktop.methods import catalogue
from fsl_desktop.methods.novelty import novelty_limit
from fsl_desktop.project import model_choice, settings
from fsl_desktop.support.arrays import Array


class Learning:
    """The fit, and how final its scores are.

    For the owner's thread. `fitter`, and the methods from `notice` on, are for the session alone.
    """

    def __init__(self, shared: Shared, table: ItemTable, reading: Reading) -> None:
        self._shared, self._table, self._reading = shared, table, reading
        project, worker = shared.project, shared.worker("fit", awaited=True)
        self.fitter = Fitter(project, table, worker, shared.versions.count_scores)
        self._bursts = BurstFinder(project, table)
        self._second_look: SecondLook | None = None
        self._automatic = AutomaticLook(shared, reading)
        self._side_models: dict[str, SideModel] = {}  # by look
        self._when_final: list[tuple[Callable[[], object], bool]] = []

    @property
    def fit(self) -> Fit | None:
        return self.fitter.fit

    @property
    def answering_fit(self) -> Fit | None:
        """The best that there is so far, which may be of the model that is still reading."""
        return (self._second_look and self._second_look.fit) or self.fit

    @property
    def checked_fit(self) -> Fit | None:
        """The last thorough fit, which has the left-out results."""
        return self.fitter.checked

    def require_fit(self) -> Fit:
        if self.fit is None:
            named = ", or a name that says what it shows" * self.combination.has_words
            raise FslError(
                f"There are no readable examples. Give at least one class an image{named}."
            )
        if self.method_problem:
            raise FslError(self.method_problem)
        return self.fit

    def scorer_of(self, item: int | None) -> tuple[Fit | None, Vectors]:
        """The fit and the embeddings behind an item's answer."""
        if item and (second := self._second_look) and self._table.is_improved[item]:
            return second.fit, second.embeddings.vectors
        return self.fit, replace(self._reading.vectors, tower=self._reading.tower.vectors)

    @property
    def model(self) -> Model | None:
        if not (self.fit and self._reading.embedder):
            return None
        tower = self._reading.tower.embeddings if self.fit.combination.tower else None
        return Model(self.fit, self._reading.embedder, tower.reader.embedder if tower else None)

    def heat_source(self, items: Array) -> tuple[Fit | None, Vectors]:
        """A fit with heat maps, once there is one. If need be, these items are read for it."""
        if self.combination.backbone.is_close:
            return self.scorer_of(int(items[0]) if len(items) == 1 else None)
        close_up = self._looking_closely()
        close_up.ask(items)
        return close_up.fit, close_up.embeddings.vectors

    @property
    def heat_model(self) -> Model | None:
        """As `heat_source`, for pictures from elsewhere."""
        if self.combination.backbone.is_close:
            return self.model if self.fit and self.fit.combination.backbone.is_close else None
        return self._looking_closely().model

    @property
    def quick_model(self) -> Model | None:
        """For a camera, where the project's own is too slow, once it knows the same classes."""
        own, quick = self.model, model_choice.first_look(self._shared.project)
        if not (own and quick and own.embedder.runtime.device == "cpu"):
            return None
        found = self._side_model(quick).model
        return found if found and np.array_equal(found.fit.classes, own.fit.classes) else None

    def drop_quick_model(self) -> None:
        if quick := self._side_models.pop(QUICK, None):
            quick.close()

    @property
    def training_set(self) -> TrainingSet:
        return self.fitter.training_set

    @property
    def combination(self) -> Combination:
        """The one that answers: with the default method, if the chosen one cannot be used."""
        chosen = model_choice.combination(self._shared.project)
        return replace(chosen, method=catalogue.DEFAULT) if self.method_problem else chosen

    @property
    def method_problem(self) -> str:
        """Why the chosen method cannot be used, so that the default is."""
        return self.fitter.problem

    @property
    def novelty_limit(self) -> float:
        return novelty_limit(settings.strictness(self._shared.project))

    @property
    def is_current(self) -> bool:
        """Whether the scores take in every label given so far, if only by a quick fit."""
        return self.fitter.is_current

    @property
    def is_idle(self) -> bool:
        tower, others = self._reading.tower, self._side_models.values()
        is_busy = tower.is_preparing or tower.remaining or not all(e.is_idle for e in others)
        is_due = self._when_final or self._wants_close_trial
        return not (is_busy or is_due) and self.fitter.is_final(all_read=True)

    @property
    def may_improve(self) -> bool:
        """Whether a better model is still reading, or is being tried."""
        return self._reading.is_improving or self._wants_close_trial

    @property
    def _wants_close_trial(self) -> bool:
        return not self.fitter.frozen and self._automatic.wants_close_trial(self.checked_fit)

    def when_final(self, action: Callable[[], object], improved: bool = False) -> None:
        """Call it from a pump, once the scores are the thorough fit's, and `improved` if asked."""
        self._when_final.append((action, improved))

    def notice(self, touched: Array) -> None:
        """These items have new files or decisions."""
        shared, encoders = self._shared, self._reading.encoders
        self._follow_second_look(touched)
        tower = self._reading.tower
        if shared.versions.model != encoders.swaps + tower.swaps:
            shared.versions.model = encoders.swaps + tower.swaps
            self.fitter.start_over()
            self.drop_side_models()
        for each in self._side_models.values() if len(touched) else ():
            each.update(touched)
        if tower.embeddings and len(read := tower.embeddings.take_changed()):
            self.fitter.notice_tower(read)
            shared.versions.count_scores()
        changed = encoders.take_changed(shared.notices.warn)
        shared.versions.embeddings += bool(len(changed))
        if len(changed) or len(touched):
            self.fitter.notice(changed, touched)
            shared.versions.count_scores()

    def step(self, all_read: bool, missing_folders: set[int]) -> None:
        fitter, versions, tower = self.fitter, self._shared.versions, self._reading.tower
        encoders, is_kept = self._reading.encoders, fitter.frozen and self.fit
        tower.order(
            self.training_set.folder[: 0 if is_kept else TOWER_SAMPLE],
            is_its_turn=encoders.serving.is_done and not encoders.coming,
        )
        serving = encoders.serving
        if self._second_look:
            self._second_look.step(fitter.visible, serving.is_done)
        state = versions.files, versions.embeddings, all_read
        if len(regrouped := self._bursts.group(state, all_read)):
            fitter.notice_regrouped(regrouped)
            versions.count_scores()
        due = [each for each in self._when_final if not (each[1] and self.may_improve)]
        if due:
            fitter.hurry()
        fitter.step(serving, tower, all_read, self._shared.is_window)
        self._step_side_models(missing_folders)
        if due and fitter.is_final(all_read):
            self._when_final.remove(due[0])
            due[0][0]()

    def note_findings(self, all_read: bool) -> None:
        """Those of the automatic look. It may fail to be saved."""
        self._automatic.note_models(self.fit)
        is_settled = all_read and not self._reading.is_improving and self.fitter.is_final(all_read)
        if is_settled and self.checked_fit and self._wants_close_trial:
            close_up = self._looking_closely()
            if close_up.is_idle:
                self._automatic.note_close_trial(self.checked_fit, close_up.fit)

    def drop_side_models(self) -> None:
        while self._side_models:
            self._side_models.popitem()[1].close()

    def _looking_closely(self) -> SideModel:
        return self._side_model(self.combination.backbone.closer())

    def _side_model(self, backbone: Backbone) -> SideModel:
        if backbone.look not in self._side_models:
            shared, embeddings = self._shared, self._reading.start(backbone, self._reading.hardware)
            worker, changed = shared.worker("side fit"), shared.versions.count_scores
            self._side_models[backbone.look] = SideModel(
                shared.project, self._table, embeddings, worker, changed
            )
        return self._side_models[backbone.look]

    def _step_side_models(self, missing_folders: set[int]) -> None:
        for each in self._side_models.values():
            each.step(self.training_set, missing_folders)
            if failure := each.embeddings.reader.failure:
                self._reading.model_failed(failure)
                self.drop_side_models()
                return

    def _follow_second_look(self, touched: Array) -> None:
        shared, second = self._shared, self._second_look
        coming = self._reading.encoders.coming if shared.is_window else None
        if second and second.embeddings is not coming:
            second.close()
            self._second_look = second = None
            self.fitter.fit_again()
        if second and len(touched):
            second.update(touched)
        elif coming and not second:
            worker, scored = shared.worker("second fit"), shared.versions.count_scores
            self._second_look = SecondLook(shared.project, self._table, coming, worker, scored)
