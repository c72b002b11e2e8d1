"""What the guide says during a spot check, and of its result."""

from functools import partial

import numpy as np

from fsl_desktop.engine.learning.spot_checker import statement
from fsl_desktop.engine.library.item_table import UNDECIDED
from fsl_desktop.gui.guide.advice import Advice, answer_keys
from fsl_desktop.gui.state.controller import ProjectController


def spot_check_advice(controller: ProjectController, is_on_show: bool) -> Advice | None:
    """Ctrl+Enter presses the first button, so after a failed check that one is Close."""
    checker = controller.spot_checker
    close = partial(controller.attempt, checker.close)
    if check := checker.finished:
        rest = int(
            np.count_nonzero(
                controller.table.decision[check.items[check.items < len(controller.table)]]
                == UNDECIDED
            )
        )
        accept = partial(controller.attempt, checker.accept_finished)
        if not check.passed:
            anyway = [(f"Accept {rest:,} anyway", accept)] * bool(rest)
            return Advice(f"The spot check failed. {statement(check)}", [("Close", close), *anyway])
        others = [(f"Accept the other {rest:,}", accept)] * bool(rest)
        return Advice(statement(check), [*others, ("Close", close)])
    if not (is_on_show and checker.open):
        return None
    total, left = len(checker.open.sample), len(checker.unanswered())
    if left:
        text = f"{total - left} of {total} answered. {answer_keys(controller)}"
        return Advice(text, [("Abandon", close)], is_urged=False)
    show = partial(controller.attempt, checker.finish)
    return Advice(f"All {total} are answered.", [("Show the result", show)])
