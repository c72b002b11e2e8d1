"""What the automatic look finds out about a project."""

from fsl_desktop.engine.learning.fit import Fit
from fsl_desktop.engine.shared import Mode, Shared
from fsl_desktop.engine.vectors.reading import Reading
from fsl_desktop.engine.vectors.tower_reading import has_text_tower
from fsl_desktop.project import findings, model_choice
from fsl_desktop.project.findings import NO, YES

_LEAST_GAIN = 0.03  # in the left-out examples' mean chance of getting their labels
_GROWTH = 1.5  # of the examples, between two trials


class AutomaticLook:
    """Notes the project's `findings`, which `model_choice` then follows. For the owner's thread."""

    def __init__(self, shared: Shared, reading: Reading) -> None:
        self._shared, self._project, self._reading = shared, shared.project, reading
        self._looked_for_text: object = None

    def note_models(self, fit: Fit | None) -> None:
        project, tower = self._project, self._reading.tower
        if not model_choice.of(project).is_automatic:
            return
        found = findings.of(project)
        if fit and fit.combination.is_automatic and found.used_tower != YES:
            findings.note(project, used_tower=YES)
        elif fit and not (found.used_tower or tower.embeddings or tower.is_preparing):
            findings.note(project, used_tower=NO)
        is_ready = self._shared.is_window and tower.embeddings and not tower.is_preparing
        if is_ready and not found.used_names and self._looked_for_text is not tower.embeddings:
            self._looked_for_text = tower.embeddings
            if has_text_tower(self._reading.hardware):
                findings.note(project, used_names=YES)

    def wants_close_trial(self, checked: Fit | None) -> bool:
        if not checked or self._shared.mode is Mode.MODEL_ONLY:
            return False
        chosen, tried = model_choice.combination(self._project), findings.of(self._project)
        last = tried.examples_at_close_trial
        return (
            chosen.is_automatic
            and not chosen.backbone.is_close
            and len(checked.examples) >= _GROWTH * (int(last) if last.isdecimal() else 0)
            and checked.needs_closer_look
        )

    def note_close_trial(self, checked: Fit, close: Fit | None) -> None:
        """It must beat the answers that it would replace, which may have the tower's help."""
        before, after = checked.left_out_chances, close.left_out_chances if close else {}
        gains = [after[item] - before[item] for item in before.keys() & after.keys()]
        helps = sum(gains) > _LEAST_GAIN * len(gains)
        findings.note(
            self._project,
            close_look_helps=YES if helps else NO,
            examples_at_close_trial=str(len(checked.examples)),
        )
