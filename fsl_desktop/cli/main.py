"""The command line. Each command's work is imported only when it runs."""

import argparse
import pkgutil
import sys
from collections.abc import Callable, Sequence
from importlib import metadata
from pathlib import Path

from fsl_desktop.errors import FslError, cause

_USAGE = """fsl-desktop [PROJECT.fsl | FOLDER]   open the window
       fsl-desktop COMMAND ...              see fsl-desktop COMMAND --help"""
_SOURCE = "a camera's number (the first is 0), a video file, or a stream's address"


def main(arguments: Sequence[str] | None = None) -> int:
    given = list(sys.argv[1:] if arguments is None else arguments)
    parser, commands = _parser()
    if not given or given[0] not in (*commands, "-h", "--help", "--version"):
        given.insert(0, "open")
    options = parser.parse_args(given)
    try:
        return int(pkgutil.resolve_name(f"fsl_desktop.cli.{options.run}")(options) or 0)
    except FslError as error:
        print(f"error: {error}", file=sys.stderr)
    except OSError as error:
        print(f"error: {error.filename or 'A file'}: {cause(error)}.", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1


def _parser() -> tuple[argparse.ArgumentParser, list[str]]:
    parser = argparse.ArgumentParser(
        "fsl-desktop", _USAGE, "Label a folder of images from a few examples.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=metadata.version("fsl-desktop"))
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", prog="fsl-desktop")

    def command(name: str, run: str, summary: str) -> argparse.ArgumentParser:
        each = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        each.set_defaults(run=run)
        return each

    window = command("open", "window:open_window", "open the window; the word can be left out")
    window.add_argument("path", nargs="?", type=Path, metavar="PROJECT.fsl | FOLDER")
    window.add_argument("--camera", metavar="SOURCE", help=_SOURCE)
    _model_options(window)
    _model_options(command("demo", "window:demo", "open a ready project on drawn pictures"))

    label = command("label", "label:label", "label a folder and write a CSV file")
    label.add_argument("folder", type=Path, metavar="FOLDER")
    source = label.add_mutually_exclusive_group(required=True)
    source.add_argument("--examples", type=Path, metavar="DIR", help="one subfolder a class")
    source.add_argument("--project", type=Path, metavar="PROJECT.fsl", help="left unchanged")
    label.add_argument("--out", type=Path, required=True, metavar="FILE.csv")
    label.add_argument(
        "--save", type=Path, metavar="PROJECT.fsl", help="keep the work as a new project"
    )
    label.add_argument(
        "--strictness",
        type=_between(float, 0, 1),
        metavar="0..1",
        help="how readily an image is unknown: never at 0 (default 0.5, or the project's)",
    )
    _model_options(label)

    watch = command("watch", "watch:watch", "classify frames, and print a JSON line for each")
    watch.add_argument("source", metavar="SOURCE", help=_SOURCE)
    watch.add_argument("--project", type=Path, required=True, metavar="PROJECT.fsl")
    _model_options(watch)

    train = command("train", "train:train", "train a backbone's head by episodes")
    train.add_argument("data", nargs="+", type=Path, metavar="DATA", help="one subfolder a class")
    train.add_argument("--out", type=Path, required=True, metavar="WEIGHTS")
    train.add_argument("--episodes", type=_between(int, 1, 10**7), metavar="N", help="default 1500")
    train.add_argument("--seed", type=_between(int, 0, 2**32), default=0, metavar="N")
    _model_options(train)
    return parser, list(commands.choices)


def _model_options(parser: argparse.ArgumentParser) -> None:
    model = parser.add_argument_group("model")
    model.add_argument(
        "--backbone",
        metavar="NAME",
        help="dinov2-small (default), dinov2-base, timm/NAME, or a file from `train`",
    )
    model.add_argument("--detail", type=int, metavar="PIXELS", help="input side, 112 to 448")
    model.add_argument("--device", choices=["auto", "cuda", "mps", "cpu"])
    model.add_argument(
        "--model-folder",
        type=Path,
        metavar="DIR",
        help="holds model.safetensors, instead of a download",
    )


def _between(kind: Callable[[str], float], least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= (value := kind(text)) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least} to {most}")
        return value

    return number
