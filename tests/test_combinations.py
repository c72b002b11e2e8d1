"""Every combination works from teaching to export, or is refused at the start with its cause."""

import functools
import itertools
import re
from contextlib import closing

import cv2
import numpy as np
import onnxruntime
import pytest
import torch
from conftest import rows, run
from fakes import FakeComputer
from PIL import Image

from fsl_desktop import FslError, Labeler
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.embedding.networks.network import blank
from fsl_desktop.embedding.runtimes import cpu, to_onnx
from fsl_desktop.engine.output import model_export
from fsl_desktop.exchange.formats import FORMATS, KeywordFormat, TrapFormat
from fsl_desktop.exchange.onnx import fixed_model
from fsl_desktop.methods.catalogue import METHODS
from fsl_desktop.project import model_choice
from fsl_desktop.project.project import Project

BACKBONES = ("dinov2-small", "timm/resnet18", "conv4-omniglot")  # one of each family
DEPLOYMENTS = """deploymentID,latitude,longitude,deploymentStart,deploymentEnd
card,50,4,2024-05-01T00:00:00Z,2024-05-02T00:00:00Z"""


def causes(backbone, look, words, multi_label, method):
    """What stands in the way, written out here so that the declarations are checked too."""
    is_close, is_neural = look == "close", method != "adaptive"
    found = {
        "model .* whole pictures": is_close and backbone != "dinov2-small",
        "model .* words": words and backbone == "conv4-omniglot",
        "method .* whole pictures": is_neural and is_close,
        "method .* words": is_neural and words,
        "method .* one label": is_neural and multi_label,
        "no trained weights": METHODS[method].has_weights and backbone == "timm/resnet18",
    }
    return [cause for cause, applies in found.items() if applies]


class FakeNetwork(torch.nn.Module):
    """The fake encoder's arithmetic, for the exporter."""

    def __init__(self, encoder):
        super().__init__()
        self.encoder = encoder

    def forward(self, pixels):
        return self.encoder.rows(pixels)


def fake_network(backbone):
    return FakeNetwork(FakeComputer()(backbone, Hardware("cpu"))).eval()


@functools.cache
def fake_graph(backbone):
    network, free = fake_network(backbone), {}
    if backbone.is_close:
        free = {axis: 14 * torch.export.Dim(f"side_{axis}", min=2) for axis in (1, 2)}
    return to_onnx._exported(network, blank(backbone.size), to_onnx.OPSET, free).SerializeToString()


@pytest.mark.parametrize(
    ("backbone", "look", "words", "multi_label", "method"),
    [
        *itertools.product(
            BACKBONES, ("auto", "full", "close"), (False, True), (False, True), METHODS
        )
    ],
)
def test_a_combination_works_or_is_refused(
    backbone, look, words, multi_label, method, tmp_path, capsys, monkeypatch, request
):
    choice = {"backbone": backbone, "look": look, "words": words, "method": method}
    flags = ["--backbone", backbone, "--look", look, "--method", method]
    flags += ["--words"] * words + ["--multi-label"] * multi_label
    flags += ["--out", out := tmp_path / "out.csv", "--save", path := tmp_path / "p.fsl"]
    with closing(Project.new()) as project:
        in_window = model_choice.why_not(project, several_labels=multi_label, **choice)
    if expected := causes(backbone, look, words, multi_label, method):
        assert re.search("|".join(expected), in_window)
        with pytest.raises(FslError, match=re.escape(in_window)):
            Labeler(multi_label=multi_label, **choice)
        assert run("label", tmp_path, "--examples", tmp_path, *flags) == 1
        assert in_window in capsys.readouterr().err
        return

    assert not in_window
    root, given, swatches = request.getfixturevalue("colour_card")
    flags += ["--background", "grey", "--burst-gap", "--videos", "--strictness", 0]
    assert run("label", root, "--examples", given, *flags) == 0
    truth = {f"{n}-{frame}.jpg": ("red", "blue")[n % 2] for n in range(6) for frame in range(3)}
    truth |= {"clip-red.avi": "red", "clip-blue.avi": "blue"}
    assert {name: row["label"] for name, row in rows(out).items()} == truth

    monkeypatch.setattr(cpu, "prepared_graph", lambda own, *_: fake_graph(own))
    # Tracing takes seconds. So one neural method stands for the rest on backbones with 13 views,
    # and as there is a background, the automatic look stands for the close one.
    is_traced = backbone == "conv4-omniglot" or method in ("adaptive", "siamese")
    is_traced &= look == "full" or (look, backbone, method) == ("auto", BACKBONES[0], "adaptive")
    (places := tmp_path / "places.csv").write_text(DEPLOYMENTS)
    for name, kind in FORMATS.items():
        flags = ["--out", tmp_path / f"exported-{name}"] * kind.needs_place
        flags += ["--deployments", places] * (name == "camtrap-dp")
        if name == "onnx" and is_traced:
            assert run("export", path, "--format", name, *flags) == 0
        elif kind.statuses and (is_traced or not isinstance(kind, KeywordFormat | TrapFormat)):
            assert run("export", path, "--format", name, "--include-predicted", *flags) == 0
    if not is_traced:
        return
    model = onnxruntime.InferenceSession(tmp_path / "exported-onnx")
    answers = Labeler.open(path).predict(paths[-1] for paths in swatches.values())
    for said in answers:
        shares, novelty = model.run(None, {"image": np.asarray(Image.open(said.path))})
        figures = [*said.probabilities.values(), said.novelty]
        assert [*shares, novelty] == pytest.approx(figures, abs=0.01)

    is_possible = (backbone, method) == (BACKBONES[0], "adaptive")
    if is_possible and not (look == "auto" and words and multi_label):  # it has the most operators
        return
    monkeypatch.setattr(model_export, "fetch", lambda *_: None)
    monkeypatch.setattr(fixed_model, "build", lambda own, _: fake_network(own))
    status = run("export", path, "--format", "model-opencv", "--out", tmp_path / "opencv")
    if not is_possible:
        assert status == 1
        assert "Only DINOv2 with the default method" in capsys.readouterr().err
        return
    net = cv2.dnn.readNetFromONNX(tmp_path / "opencv" / "model.onnx")
    for said in answers:
        net.setInput(cv2.dnn.blobFromImage(np.asarray(Image.open(said.path))))
        given = np.concatenate(net.forward(["probabilities", "novelty"]), None)
        assert given == pytest.approx([*said.probabilities.values(), said.novelty], abs=0.01)
