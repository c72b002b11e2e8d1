"""The commands that open the window."""

from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING

from fsl_desktop.errors import FslError

if TYPE_CHECKING:
    from fsl_desktop.gui.shell.window import MainWindow
    from fsl_desktop.project.project import Project


def open_window(options: Namespace) -> int:
    if options.path and not options.path.exists():
        raise FslError(f"{options.path} does not exist. For the commands, see fsl-desktop --help.")

    def first(window: "MainWindow") -> None:
        if options.path:
            window.open_path(options.path)
        if options.camera is not None and (window.workspace or not options.path):
            window.use_camera(options.camera)

    return _run(options, first)


def demo(options: Namespace) -> int:
    return _run(options, lambda window: window.open_sample())


def _run(options: Namespace, first: Callable[["MainWindow"], object]) -> int:
    try:
        from fsl_desktop.gui.shell import app
    except ImportError as error:
        raise FslError(
            f"Qt cannot start ({error}). The README lists the libraries it needs."
        ) from error

    def prepare(project: "Project") -> None:
        from fsl_desktop.cli.options import choose_classes, choose_settings

        choose_settings(project, options)
        choose_classes(project, options)

    return app.run(app.Launch(options.device, options.model_folder, prepare), first)
