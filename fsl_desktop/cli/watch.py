"""`fsl-desktop watch`."""

import csv
import errno
import itertools
import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from fsl_desktop.cli import options as shared
from fsl_desktop.cli.terminal import terminal_reporter, warn
from fsl_desktop.engine.learning.model import Model
from fsl_desktop.engine.live.answers import LiveAnswer, LiveModel
from fsl_desktop.engine.live.events import EventDetector
from fsl_desktop.engine.live.receivers import RESTART, Message, Receiver, host_and_port
from fsl_desktop.engine.output.object_results import counts_objects, why_no_objects
from fsl_desktop.engine.output.places import check_file
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.errors import FslError
from fsl_desktop.exchange.writers.csv_table import text_cell
from fsl_desktop.media.framing import Region
from fsl_desktop.media.video.camera import Capture, Frame, frames, is_file
from fsl_desktop.project import actions, settings
from fsl_desktop.project.project import Project
from fsl_desktop.support.progress import Reporter

_COLUMNS = ("time", "label", "confidence")


def watch(options: Namespace) -> None:
    if options.osc is not None:
        host_and_port(options.osc)
    if options.events:
        _check_log(options.events)
    project = Project.open_copy(options.project)
    shared.choose_model(project, options)
    shared.choose_classes(project, options)
    given = {"confidence": options.event_confidence, "hold": options.event_hold}
    rule = actions.rule(project)._replace(**{k: v for k, v in given.items() if v is not None})
    with (
        Session(project, shared.hardware(options), Mode.MODEL_ONLY) as session,
        ExitStack() as held,
    ):
        source = (frames if is_file(options.source) else _newest)(options.source)
        held.enter_context(closing(source))
        if counts_objects(session):
            return _count(options, session, source)
        with terminal_reporter() as reporter:
            session.finish(reporter)
            session.with_model(lambda model: model.embedder.encoder.load(reporter), reporter)
        region, detector = settings.camera_region(project), EventDetector()
        # An earlier log is replaced only once the source is known to work.
        first = list(itertools.islice(source, 1))
        tell, limit = _teller(options, held), session.learning.novelty_limit
        for frame in itertools.chain(first, source):
            answer = session.with_model(partial(_answer, frame, region), Reporter(notify=warn))
            names = {key: project.classes[key].name for key in answer.labels}
            for time, label, confidence in detector.see(answer, rule, limit):
                tell(time, Message(names[label], confidence, frame.pixels))
            line = {
                "time": round(frame.time, 3),
                "label": names[answer.label],
                "confidence": round(float(answer.probabilities.max()), 4),
                "unknown": answer.novelty > limit,
            }
            if project.policy.allows_several:
                line["labels"] = [] if line["unknown"] else [*names.values()]
            if not _printed(json.dumps(line)):
                break
    return None


def _count(options: Namespace, session: Session, source: Iterable[Frame]) -> None:
    if shared.given(options, "events", "osc", "serial"):
        raise FslError("Events are of whole pictures' classes, and this project has only boxes.")
    project, region = session.project, settings.camera_region(session.project)
    with terminal_reporter() as reporter:
        session.finding.start(keep_fit=True)
        session.finish(reporter)
    for frame in source:
        image = Image.fromarray(frame.pixels)
        if not (search := session.finding.searching(image, region)):
            raise FslError(why_no_objects(session))
        found = search(Reporter(notify=warn))
        edges, keys, *chances = found.where(found.classes > 0)
        names = [project.classes[key].name for key in keys]
        rows = zip(names, edges * (image.size * 2), np.prod(chances, 0), strict=True)
        counts = {
            project.classes[key].name: int((keys == key).sum()) for key in project.boxed_classes
        }
        boxes = [
            {"label": name, "box": pixels.round(1).tolist(), "confidence": round(float(chance), 4)}
            for name, pixels, chance in rows
        ]
        if not _printed(
            json.dumps({"time": round(frame.time, 3), "counts": counts, "boxes": boxes})
        ):
            return


def _check_log(path: Path) -> None:
    """An earlier log is replaced, and nothing else."""
    check_file(path, "csv", overwrite=True)
    if path.is_file():
        with path.open("rb") as file:
            if file.readline(100).strip() not in (b"", ",".join(_COLUMNS).encode()):
                raise FslError(f"{path} exists, and is no list of events. Choose another name.")


def _teller(options: Namespace, held: ExitStack) -> Callable[[float, Message], None]:
    """Only the flags send anything: the project's own actions belong to its window."""
    targets = shared.given(options, "osc", "serial").items()
    receivers = [Receiver(*each, warn) for each in targets]
    for receiver in receivers:
        held.callback(receiver.close, patience=RESTART + 1)
    log = held.enter_context(open(options.events or os.devnull, "w", 1, "utf-8", newline=""))  # noqa: SIM115
    (writer := csv.writer(log)).writerow(_COLUMNS)

    def tell(time: float, message: Message) -> None:
        for receiver in receivers:
            receiver.send(message)
        writer.writerow((f"{time:.3f}", text_cell(message.label), f"{message.confidence:.4f}"))

    return tell


def _answer(frame: Frame, region: Region, model: Model) -> LiveAnswer:
    return LiveModel(model, region).answer(frame)


def _newest(source: str) -> Generator[Frame, None, None]:
    """Skips the frames that came while the last was being classified."""
    with closing(Capture(source)) as capture:
        seen = None
        while (newer := capture.newer_than(seen, 0.2)) or not capture.ended:
            if newer:
                yield (seen := newer)
    if capture.failure:
        raise FslError(capture.failure)


def _printed(line: str) -> bool:
    try:
        print(line, flush=True)
    except OSError as error:  # the script that was reading has had enough
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return False
    return True
