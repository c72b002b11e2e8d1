"""Progress bars and warnings on the standard error stream."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from tqdm import tqdm

from fsl_desktop.support.progress import Progress, Reporter


def warn(message: str) -> None:
    tqdm.write(f"warning: {message}", file=sys.stderr)


@contextmanager
def terminal_reporter() -> Iterator[Reporter]:
    """Bars are drawn only on a terminal, so that logs stay readable."""
    bars: dict[str, Any] = {}
    with ExitStack() as shown:

        def report(progress: Progress) -> None:
            if progress.activity not in bars:
                shown.close()
                bars.clear()
                bar = tqdm(
                    desc=progress.activity,
                    initial=progress.done,
                    unit=progress.unit,
                    unit_scale=progress.unit == "B",
                    leave=False,
                    disable=None,
                )
                bars[progress.activity] = shown.enter_context(bar)
            bar = bars[progress.activity]
            bar.total = progress.total or None
            bar.bar_format = None if progress.total else "{desc}… {elapsed}"
            bar.miniters = 0
            bar.update(progress.done - bar.n)

        yield Reporter(report, warn)
