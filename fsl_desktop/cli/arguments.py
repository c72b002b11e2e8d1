"""The commands and their flags."""

import argparse
import re
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from fsl_desktop.embedding.devices import DEVICES
from fsl_desktop.exchange.formats import BOX_SOURCES, EVERY_FORMAT
from fsl_desktop.methods.catalogue import METHODS

_USAGE = """fsl-desktop [PROJECT.fsl | FOLDER]   open the window
       fsl-desktop COMMAND ...              see fsl-desktop COMMAND --help"""
_LABELS = (
    "class folders, a table, a project, a Camtrap DP package, or a file from Teachable Machine, "
    "Label Studio or CVAT"
)
_WAYS = re.compile(r"several|one|names|flags|checked|guesses|(level|question)-\d+")
_CAMERA = "a camera's number (the first is 0), a video file, or a stream's address"


def make_parser() -> tuple[argparse.ArgumentParser, list[str]]:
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
    window.add_argument("--camera", metavar="CAMERA", help=_CAMERA)
    _content_options(window, takes_labels=True)
    _word_options(window)
    _background_option(window)
    _channel_option(window)
    _model_options(window)
    _model_options(command("demo", "window:demo", "open a ready project on drawn pictures"))

    label = command("label", "label:label", "label a folder and write a CSV file")
    label.add_argument("folder", type=Path, metavar="FOLDER")
    source = label.add_mutually_exclusive_group()
    source.add_argument("--examples", type=Path, metavar="SOURCE", help=_LABELS)
    source.add_argument("--project", type=Path, metavar="PROJECT.fsl", help="left unchanged")
    _keyword_option(label, "those of --examples, or else of the folder")
    _content_options(label, takes_labels=True)
    _details_option(label)
    _word_options(label)
    label.set_defaults(refuse=label.error)
    label.add_argument("--out", type=Path, required=True, metavar="FILE.csv")
    _run_options(label, "how readily an image is unknown: never at 0")
    label.add_argument("--heat-maps", type=Path, metavar="DIR", help="a new folder for heat maps")
    _background_option(label)
    _channel_option(label)
    _column_options(label)
    _model_options(label)

    find = command("find", "find:find", "find and count objects from a few boxes")
    find.set_defaults(refuse=find.error)
    find.add_argument("folder", type=Path, metavar="FOLDER")
    find.add_argument(
        "--examples",
        type=Path,
        action="append",
        metavar="BOXES",
        help=f"{BOX_SOURCES}; may be repeated",
    )
    find.add_argument("--project", type=Path, metavar="PROJECT.fsl", help="left unchanged")
    _complete_option(find)
    find.add_argument("--out", type=Path, required=True, metavar="FILE.csv", help="the objects")
    find.add_argument("--counts", type=Path, metavar="FILE.csv", help="by picture and class")
    _run_options(find, "higher gives fewer false objects and misses more")
    find.add_argument("--videos", action="store_true", help="count in the folder's clips too")
    _channel_option(find)
    _heading_options(find)
    _hardware_options(find)

    bring = command("import", "exchange:import_labels", "add labels to a project")
    bring.add_argument("project", type=Path, metavar="PROJECT.fsl", help="made if it is missing")
    bring.add_argument("source", type=Path, metavar="SOURCE", help=_LABELS)
    bring.add_argument("--boxes", action="store_true", help=f"the source has boxes: {BOX_SOURCES}")
    _complete_option(bring)
    _keyword_option(bring, "the source is a folder")
    _content_options(bring, takes_labels=True)
    _column_options(bring)
    _hardware_options(bring)

    export = command("export", "exchange:export", "write a project's labels or its model")
    export.add_argument("project", type=Path, metavar="PROJECT.fsl", help="left unchanged")
    export.add_argument("--format", required=True, choices=EVERY_FORMAT)
    export.set_defaults(refuse=export.error)
    export.add_argument("--out", type=Path, metavar="PATH", help="for every format but xmp-beside")
    export.add_argument(
        "--split", metavar="SHARES", help="into train, val and test, such as 80,20 or 70,15,15"
    )
    _trap_options(export)
    export.add_argument("--statuses", metavar="LIST", help="such as confirmed,accepted")
    export.add_argument("--include-predicted", action="store_true", help="add the model's answers")
    export.add_argument("--min-confidence", type=_between(float, 0, 1), metavar="0..1")
    export.add_argument("--overwrite", action="store_true", help="replace a file; never a folder")
    export.add_argument(
        "--heat-map", action="store_true", help="with --format onnx: give it as a third output"
    )
    _folder_option(export)
    _details_option(export)
    _content_options(export, takes_labels=False)
    _hardware_options(export)

    summary = command("summary", "summary:summary", "count a project's labels by place and time")
    summary.add_argument("project", type=Path, metavar="PROJECT.fsl", help="left unchanged")
    summary.add_argument(
        "--by", default="", metavar="LIST", help="of folder, subfolder, day, hour and month"
    )
    summary.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help=".csv, .xlsx or .html"
    )
    summary.add_argument(
        "--overwrite", action="store_true", help="replace a file that is no summary"
    )
    summary.add_argument(
        "--objects", action="store_true", help="count objects, where the project has labels too"
    )
    _trap_options(summary)
    _folder_option(summary)
    _content_options(summary, takes_labels=False)
    _hardware_options(summary)

    tune = command("finetune", "finetune:finetune", "fine-tune, and keep the result if it wins")
    tune.add_argument("project", type=Path, metavar="PROJECT.fsl")
    instead = tune.add_mutually_exclusive_group()
    instead.add_argument("--force", action="store_true", help="keep it even without a win")
    instead.add_argument("--revert", action="store_true", help="go back to the untuned model")
    tune.add_argument("--flips", action="store_true", help="train on mirror images too")
    _episode_options(tune, trains=True)
    _hardware_options(tune)

    watch = command("watch", "watch:watch", "classify frames, and print a JSON line for each")
    watch.add_argument("source", metavar="CAMERA", help=_CAMERA)
    watch.add_argument("--project", type=Path, required=True, metavar="PROJECT.fsl")
    events = watch.add_argument_group("events: a class that has held for a moment")
    events.add_argument("--events", type=Path, metavar="FILE.csv", help="write each as it happens")
    events.add_argument("--osc", metavar="HOST:PORT", help="send its label and confidence")
    events.add_argument("--serial", metavar="PORT", help="send its label as a line")
    events.add_argument(
        "--event-confidence",
        type=_between(float, 0, 1),
        metavar="0..1",
        help="default 0.7, or the project's",
    )
    events.add_argument(
        "--event-hold",
        type=_between(float, 0, 60),
        metavar="SECONDS",
        help="default 0.4, or the project's",
    )
    _word_options(watch)
    _background_option(watch)
    _model_options(watch)

    train = command("train", "train:train", "train a backbone or a method by episodes")
    train.add_argument("data", nargs="+", type=Path, metavar="DATA", help="one subfolder a class")
    train.add_argument("--out", type=Path, required=True, metavar="WEIGHTS")
    train.add_argument(
        "--freeze-backbone", action="store_true", help="train only the method, even on conv4"
    )
    _episode_options(train, trains=True)
    _model_options(train)

    evaluate = command("evaluate", "evaluate:evaluate", "measure accuracy over random episodes")
    evaluate.add_argument("data", type=Path, metavar="DATA", help="one subfolder a class")
    evaluate.add_argument("--json", action="store_true", help="print one JSON object")
    _episode_options(evaluate, trains=False)
    _model_options(evaluate)
    _hardware_options(
        command("doctor", "doctor:doctor", "check this computer, and time its devices")
    )
    return parser, list(commands.choices)


def _content_options(parser: argparse.ArgumentParser, takes_labels: bool) -> None:
    parser.add_argument(
        "--burst-gap",
        type=_between(float, 0, 86_400),
        nargs="?",
        const=60.0,
        metavar="SECONDS",
        help="answer for each burst as a whole: pictures taken this close together (default 60)",
    )
    parser.add_argument(
        "--clock-shift",
        type=_between(float, -1e6, 1e6),
        metavar="HOURS",
        help="add this to the time at which each picture was taken",
    )
    parser.add_argument("--videos", action="store_true", help="label the folders' clips too")
    parser.add_argument(
        "--cloud-files", action="store_true", help="download OneDrive's and iCloud's placeholders"
    )
    if takes_labels:
        parser.add_argument(
            "--multi-label", action="store_true", help="allow several labels an image"
        )


def _run_options(parser: argparse.ArgumentParser, strictness: str) -> None:
    parser.add_argument(
        "--save", type=Path, metavar="PROJECT.fsl", help="keep the work as a new project"
    )
    parser.add_argument(
        "--strictness",
        type=_between(float, 0, 1),
        metavar="0..1",
        help=f"{strictness} (default 0.5, or the project's)",
    )


def _keyword_option(parser: argparse.ArgumentParser, source: str) -> None:
    parser.add_argument(
        "--keywords",
        nargs="?",
        const="",
        metavar="PARENT",
        help=f"take the pictures' own keywords as labels, or those under a parent; {source}",
    )


def _trap_options(parser: argparse.ArgumentParser) -> None:
    traps = parser.add_argument_group("camera traps")
    traps.add_argument(
        "--independent",
        type=_between(float, 0, 525_600),
        metavar="MINUTES",
        help="a record more than this long after its label's last one starts a new event",
    )
    traps.add_argument(
        "--deployments", type=Path, metavar="FILE", help="where and when each camera stood"
    )


def _complete_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--complete", action="store_true", help="every object in the boxed pictures has a box"
    )


def _details_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--details", action="store_true", help="add subfolder, burst and time_in_video"
    )


def _folder_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folder", type=Path, help="only this folder of the project, or subfolder")


def _word_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--words", action="store_true", help="use the classes' names too; downloads up to 1.5 GB"
    )
    parser.add_argument("--classes", metavar="LIST", help="such as fox,badger; with --words")
    parser.add_argument(
        "--describe",
        action="append",
        nargs=2,
        metavar=("CLASS", "TEXT"),
        help="what a class looks like, for a name that says too little; with --words",
    )


def _background_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--background", metavar="NAME", help="the class with nothing in it, such as good or empty"
    )


def _channel_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--channels", metavar="LIST", help="of a TIFF file, such as 2 or 4,3,2 (default: all)"
    )


def _column_options(parser: argparse.ArgumentParser) -> None:
    table = parser.add_argument_group("a source whose meaning is not plain")
    table.add_argument(
        "--read-as",
        action="append",
        type=_way,
        metavar="WAY",
        help="as a message about the source proposes",
    )
    _heading_options(table)


def _heading_options(table: argparse._ActionsContainer) -> None:
    table.add_argument("--file-column", metavar="HEADING", help="the column that names the images")
    table.add_argument("--label-column", metavar="HEADING", help="the column of their classes")


def _episode_options(parser: argparse.ArgumentParser, trains: bool) -> None:
    episodes = parser.add_argument_group("episodes")
    for name, least, most, summary in (
        ("episodes", 1, 10**7, "how many"),
        ("ways", 2, 1000, "classes in an episode"),
        ("shots", 1, 1000, "examples a class"),
        ("queries", 1, 1000, "images to classify, a class"),
    ):
        episodes.add_argument(
            f"--{name}", type=_between(int, least, most), metavar="N", help=summary
        )
    if trains:
        episodes.add_argument("--rate", type=_between(float, 1e-8, 1), help="the learning rate")
    episodes.add_argument("--seed", type=_between(int, 0, 2**32), default=0, metavar="N")


def _model_options(parser: argparse.ArgumentParser) -> None:
    model = parser.add_argument_group("model")
    model.add_argument(
        "--backbone",
        metavar="NAME",
        help="dinov2-small (default), dinov2-base, conv4-omniglot, conv4, pixels, timm/NAME, "
        "or a file from `train`",
    )
    model.add_argument(
        "--look",
        choices=["auto", "full", "quick", "close"],
        help="auto (default) is the most accurate; full and quick are faster; close always looks "
        "for small subjects and defects",
    )
    model.add_argument("--method", choices=METHODS, metavar="NAME", help=", ".join(METHODS))
    model.add_argument("--detail", type=int, metavar="PIXELS", help="input side, 112 to 448")
    _hardware_options(parser)


def _hardware_options(parser: argparse.ArgumentParser) -> None:
    computer = parser.add_argument_group("this computer")
    computer.add_argument("--device", choices=DEVICES)
    computer.add_argument(
        "--model-folder",
        type=Path,
        metavar="DIR",
        help="holds the models' files, in place of a download",
    )


def _way(text: str) -> str:
    if not _WAYS.fullmatch(text):
        raise argparse.ArgumentTypeError("must be a word that a message about the source proposes")
    return text


def _between(kind: Callable[[str], float], least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= (value := kind(text)) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least} to {most}")
        return value

    return number
