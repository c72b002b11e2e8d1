"""A project's model as one ONNX file: a picture in, probabilities and novelty out."""

from collections.abc import Iterator

import onnx
import torch
from onnx import compose

from fsl_desktop.embedding.runtimes.to_onnx import OPSET
from fsl_desktop.exchange.onnx.framing_graph import framing_graph
from fsl_desktop.media.framing import Region
from fsl_desktop.methods.base import Classifier
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.support.arrays import Array


class Scoring(torch.nn.Module):
    """The classifier's own forward pass, for the exporter to trace."""

    def __init__(self, classifier: Classifier) -> None:
        super().__init__()
        self._score = classifier.score

    def forward(self, embedding: Array) -> tuple[Array, Array]:
        """(1, dimensions) to (classes,) probabilities and one novelty."""
        probabilities, novelty = self._score(Embeddings(embedding))
        return probabilities[0], novelty[0]


def assemble(
    network: bytes,
    size: int,
    keeps_shape: bool,
    region: Region,
    classifier: Classifier,
    about: dict[str, str],
) -> Iterator[bytes]:
    """For a helper process. `network` is the graph that the CPU runtime runs."""
    middle = compose.add_prefix(onnx.load_from_string(network), "network/")
    program = torch.onnx.export(
        Scoring(classifier).eval(),
        (torch.zeros(1, len(classifier.space.centre)),),
        input_names=["embedding"],
        output_names=["probabilities", "novelty"],
        opset_version=OPSET,
        verbose=False,
    )
    assert program
    model = framing_graph(region, size, keeps_shape, middle.ir_version, OPSET)
    for part in (middle, program.model_proto):
        link = (model.graph.output[0].name, part.graph.input[0].name)
        del part.metadata_props[:]
        model = compose.merge_models(model, part, [link], producer_name="fsl-desktop", name="fsl")
    for node in model.graph.node:  # the exporter's notes hold this computer's paths
        del node.metadata_props[:]
    del model.graph.metadata_props[:], model.opset_import[:]
    model.opset_import.append(onnx.helper.make_opsetid("", OPSET))
    model.doc_string = model.graph.doc_string = ""
    onnx.helper.set_model_props(model, about)
    yield model.SerializeToString()
