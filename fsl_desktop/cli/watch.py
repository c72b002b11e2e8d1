"""`fsl-desktop watch`."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Generator
from contextlib import closing
from functools import partial

from fsl_desktop.cli import options as shared
from fsl_desktop.cli.terminal import terminal_reporter, warn
from fsl_desktop.embedding.embedder import Embedder
from fsl_desktop.engine.learning.fit import Fit
from fsl_desktop.engine.learning.live import LiveAnswer, LiveModel
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.errors import FslError
from fsl_desktop.media.camera import Capture, Frame, frames, is_file
from fsl_desktop.media.framing import Region
from fsl_desktop.project import settings
from fsl_desktop.project.project import Project
from fsl_desktop.support.progress import Reporter


def watch(options: Namespace) -> None:
    project = Project.open_copy(options.project)
    shared.choose_model(project, options)
    with Session(project, shared.hardware(options), Mode.MODEL_ONLY) as session:
        with terminal_reporter() as reporter:
            session.finish(reporter)
            session.with_model(lambda embedder, _: embedder.encoder.load(reporter), reporter)
        region = settings.camera_region(project)
        with closing((frames if is_file(options.source) else _newest)(options.source)) as seen:
            for frame in seen:
                answer = session.with_model(partial(_answer, frame, region), Reporter(notify=warn))
                line = {
                    "time": round(frame.time, 3),
                    "label": project.classes[answer.label].name,
                    "confidence": round(float(answer.probabilities.max()), 4),
                    "unknown": answer.novelty > session.novelty_limit,
                }
                if not _printed(json.dumps(line)):
                    return


def _answer(frame: Frame, region: Region, embedder: Embedder, fit: Fit) -> LiveAnswer:
    return LiveModel(embedder.encoder, fit, region).answer(frame)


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
    except BrokenPipeError:  # the script that was reading has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return False
    return True
