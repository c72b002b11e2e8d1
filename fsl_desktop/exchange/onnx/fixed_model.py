"""A project's model for OpenCV 4: one size of picture, float32 throughout, and plain operators."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from PIL import Image
from torch import Tensor, nn

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.networks.network import build
from fsl_desktop.exchange.onnx.model import Scoring
from fsl_desktop.exchange.onnx.plain_operators import with_plain_operators
from fsl_desktop.media.framing import Region
from fsl_desktop.methods.base import Classifier


class _Framing(nn.Module):
    """With the picture's size fixed, `Backbone.frame` is a matrix on each side."""

    def __init__(self, backbone: Backbone, region: Region, size: tuple[int, int]) -> None:
        super().__init__()

        def framed(axis: int, place: int) -> np.ndarray:
            line = np.zeros(size[::-1], np.float32)
            np.moveaxis(line, axis, 0)[place] = 1
            return np.moveaxis(backbone.frame(Image.fromarray(line), region), axis, 0)[:, 0]

        down, across = (np.stack([framed(e, at) for at in range(size[1 - e])]) for e in (0, 1))
        self.down, self.across = nn.Buffer(torch.tensor(down)), nn.Buffer(torch.tensor(across))

    def forward(self, image: Tensor) -> Tensor:
        """Pillow rounds to whole levels after each pass."""
        narrow = (image @ self.across + 0.5).floor().clamp(0, 255)
        return (narrow.mT @ self.down + 0.5).floor().clamp(0, 255).permute(0, 3, 2, 1)


class _FixedModel(nn.Module):
    def __init__(
        self,
        networks: Sequence[tuple[Backbone, Path | None]],
        region: Region,
        size: tuple[int, int],
        classifier: Classifier,
    ) -> None:
        super().__init__()
        self.framings = nn.ModuleList(_Framing(each, region, size) for each, _ in networks)
        self.networks = nn.ModuleList(build(*each) for each in networks)
        self.scoring = Scoring(classifier, [each.shape for each, _ in networks])

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        framed = [each(image) for each in self.framings]
        rows = [network(own) for network, own in zip(self.networks, framed, strict=True)]
        probabilities, novelty = self.scoring(framed[0], rows)
        return probabilities[None], novelty.reshape(1, 1)


def assemble(
    networks: Sequence[tuple[Backbone, Path | None]],
    region: Region,
    size: tuple[int, int],
    classifier: Classifier,
    about: dict[str, str],
) -> Iterator[bytes]:
    """For a helper process. It takes what `cv2.dnn.blobFromImage` gives: RGB, from 0 to 255."""
    program = torch.onnx.export(
        _FixedModel(networks, region, size, classifier).eval(),
        (torch.zeros(1, 3, size[1], size[0]),),
        input_names=["image"],
        output_names=["probabilities", "novelty"],
        opset_version=18,
        verbose=False,
    )
    assert program
    model = with_plain_operators(program.model_proto)
    onnx.helper.set_model_props(model, about)
    yield model.SerializeToString()
