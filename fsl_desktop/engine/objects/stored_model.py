"""Keeping the model in the project, so that it answers the same without the examples' files."""

from contextlib import suppress
from dataclasses import astuple
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from fsl_desktop.engine.objects.model import ObjectModel, Sight
from fsl_desktop.engine.objects.reader import ObjectReader
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.objects.detector import Detector
from fsl_desktop.methods.objects.levels import Projection
from fsl_desktop.methods.objects.naming import Crops, NamingLesson
from fsl_desktop.methods.objects.scales import Scales
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Setting

_SETTING, _KEY = "object model", "objects"
_CROPS = ("examples", "likely", "rejected", "faint")


class Learned(NamedTuple):
    model: ObjectModel
    fingerprint: str  # of the teaching
    sampled: int  # how many of the folder's pictures were offered; -1 after a quick fit


def stored(project: Project) -> bytes:
    return project.store.value("weights", _KEY) or b""


def store(project: Project, packed: bytes) -> None:
    project.write({"settings": {_SETTING: Setting(_KEY)}, "weights": {_KEY: (packed,)}})


def packed(learned: Learned) -> bytes:
    model, sight = learned.model, learned.model.sight
    arrays = {
        "fingerprint": np.frombuffer(bytes.fromhex(learned.fingerprint), np.uint8),
        "numbers": np.array([learned.sampled, model.threshold, *astuple(sight.scales)]),
        "classes": model.classes,
        **vars(sight.projection),
        **vars(model.detector),
    }
    if model.lesson:
        arrays["labels"] = model.lesson.labels
        for name in _CROPS:
            embeddings, arrays[f"{name} sizes"], arrays[f"{name} in place"] = getattr(
                model.lesson, name
            )
            arrays[name] = embeddings.matrix
    return save({name: np.ascontiguousarray(each) for name, each in arrays.items()})


def unpacked(data: bytes, fingerprint: str, reader: ObjectReader) -> Learned | None:
    """None unless it is whole, and was learned from this very teaching."""
    with suppress(SafetensorError, KeyError, ValueError, TypeError, IndexError):
        if (arrays := load(data))["fingerprint"].tobytes().hex() != fingerprint:
            return None
        sampled, threshold, step, levels, growth = arrays["numbers"].tolist()
        projection = Projection(arrays["mean"], arrays["axes"])
        sight = Sight(Scales(int(step), int(levels), growth), projection)
        detector = Detector(arrays["weights"], arrays["usual_sizes"])
        model = ObjectModel(arrays["classes"], sight, detector, threshold)
        if "labels" in arrays:
            views = reader.backbone.shape.views
            crops = {
                e: Crops(
                    Embeddings(arrays[e], views), arrays[f"{e} sizes"], arrays[f"{e} in place"]
                )
                for e in _CROPS
            }
            model = model.naming_by(reader, NamingLesson(labels=arrays["labels"], **crops))
        return Learned(model, fingerprint, int(sampled))
    return None
