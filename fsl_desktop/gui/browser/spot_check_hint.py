"""What the hint says during a spot check, and of its result."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fsl_desktop.engine.learning.spot_checker import statement
from fsl_desktop.engine.library.item_table import UNDECIDED
from fsl_desktop.gui.browser import guidance
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.gui.widgets.banner import Choice


def spot_check_hint(
    controller: ProjectController, is_on_show: bool
) -> tuple[str, Sequence[Choice]] | None:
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
            return f"The spot check failed. {statement(check)}", [("Close", close), *anyway]
        return statement(check), [(f"Accept the other {rest:,}", accept)] * bool(rest) + [
            ("Close", close)
        ]
    if not (is_on_show and checker.open):
        return None
    total, left = len(checker.open.sample), len(checker.unanswered())
    if left:
        return f"{total - left} of {total} answered. {guidance.answer_keys(controller)}", [
            ("Abandon", close)
        ]
    show = partial(controller.attempt, checker.finish)
    return f"All {total} are answered.", [("Show the result (Ctrl+Enter)", show)]
