"""`fsl-desktop evaluate`."""

import json
from argparse import Namespace

import numpy as np

from fsl_desktop.cli import options as shared
from fsl_desktop.cli.terminal import terminal_reporter, warn
from fsl_desktop.embedding.combination import Combination
from fsl_desktop.embedding.embedder import embed_files
from fsl_desktop.media.class_layout import class_folders
from fsl_desktop.methods import catalogue
from fsl_desktop.training import evaluate as episodes


def evaluate(options: Namespace) -> None:
    backbone = shared.backbone(options)
    protocol = episodes.Protocol(**shared.given(options, *episodes.Protocol._fields))
    method, examples = options.method or catalogue.DEFAULT, protocol.ways * protocol.shots
    chosen = Combination(backbone, method, examples=examples, classes=protocol.ways)
    chosen.require()
    classes = list(class_folders(options.data, warn).values())
    protocol.require_enough(sizes := [len(paths) for paths in classes])
    with terminal_reporter() as reporter:
        files = [path for paths in classes for path in paths]
        readable, embeddings = embed_files(backbone, shared.hardware(options), files, reporter)
        labels = np.repeat(np.arange(len(classes)), sizes)[readable]
        accuracy, ci95 = episodes.evaluate(chosen.learner(), embeddings, labels, protocol, reporter)
    if options.json:
        figures = {"accuracy": round(accuracy, 3), "ci95": round(ci95, 3)}
        print(json.dumps(figures | {"method": method} | protocol._asdict()))
    else:
        print(
            f"accuracy {accuracy:.2f}%, ci95 {ci95:.2f} ({method}, "
            f"{protocol.episodes:,} episodes, {protocol.ways}-way {protocol.shots}-shot)"
        )
