"""`fsl-desktop doctor`."""

from argparse import Namespace

from tqdm import tqdm

from fsl_desktop.cli import options as shared
from fsl_desktop.cli.terminal import terminal_reporter
from fsl_desktop.engine.output import checkup


def doctor(options: Namespace) -> None:
    with terminal_reporter() as reporter:
        for line in checkup.report(shared.hardware(options), reporter):
            tqdm.write(line)
