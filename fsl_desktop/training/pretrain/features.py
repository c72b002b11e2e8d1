"""Where a method's training gets its features: a frozen backbone, or a network that learns too."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.embedder import embed_files
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.embedding.networks.network import build
from fsl_desktop.embedding.networks.small import Conv4, ink
from fsl_desktop.errors import UnreadableImage
from fsl_desktop.media.decode import decode
from fsl_desktop.media.framing import frame
from fsl_desktop.support.arrays import Array, chunks
from fsl_desktop.support.progress import Progress, Reporter
from fsl_desktop.training.augment import Jitter, jittered
from fsl_desktop.training.pretrain.trees import Item

_PEN_JITTER = Jitter(turn=0.14, zoom=0.1, warp=0.08, shift=0.1)


class Features(nn.Module):
    items: list[Item]  # those that could be read

    def forward(self, images: Array, rng: np.random.Generator) -> Tensor:
        """The features of one episode's images."""
        raise NotImplementedError

    def result(self) -> Backbone:
        raise NotImplementedError


class Frozen(Features):
    def __init__(
        self, items: Sequence[Item], backbone: Backbone, hardware: Hardware, reporter: Reporter
    ) -> None:
        super().__init__()
        self._backbone = backbone
        readable, self._embeddings = embed_files(
            backbone, hardware, [item.path for item in items], reporter
        )
        self.items = [items[place] for place in readable]

    def forward(self, images: Array, rng: np.random.Generator) -> Tensor:
        """An episode's images stand for the project's, and are centred on themselves."""
        rows, prior = self._embeddings.matrix[images], self._backbone.prior
        return torch.from_numpy(prior.features(rows, rows.mean(0, np.float32)))

    def result(self) -> Backbone:
        return self._backbone


class Learning(Features):
    """The four-block network, from the pixels up."""

    def __init__(self, items: Sequence[Item], start: Backbone, reporter: Reporter) -> None:
        super().__init__()
        self._start = start
        network = build(start, None).requires_grad_()
        assert isinstance(network, Conv4)
        self.network = network.to(memory_format=torch.channels_last)
        self.items, pictures = [], []
        for done, item in enumerate(items, 1):
            reporter.check()
            try:
                # At twice the size, so that jitter does not blur what the network sees.
                size = 2 * start.size
                pictures.append(frame(decode(item.path, size).image.convert("L"), size))
                self.items.append(item)
            except UnreadableImage as error:
                reporter.notify(f"Cannot read {item.path}: {error}")
            reporter.report(Progress("Reading images", done, len(items)))
        self._pictures = np.array(pictures)[..., None]

    def forward(self, images: Array, rng: np.random.Generator) -> Tensor:
        device = next(self.parameters()).device
        pictures = ink(torch.from_numpy(self._pictures[images]).to(device))
        if self.training:
            pictures = jittered(pictures, _PEN_JITTER, rng)
        small = functional.interpolate(pictures, self._start.size, mode="bicubic", antialias=True)
        features: Tensor = self.network.from_ink(small.clamp(0, 1))
        return features

    @torch.no_grad()
    def result(self) -> Backbone:
        """Without other methods' weights, which were trained on the embeddings as they were."""
        rng = np.random.default_rng(0)
        sample = rng.permutation(len(self.items))[:2048]
        rows = torch.cat([self.eval()(sample[part], rng) for part in chunks(len(sample), 256)])
        prior = replace(self._start.prior, centre=tuple(round(v, 3) for v in rows.mean(0).tolist()))
        state = self.network.state_dict()
        tensors = {name: each.cpu().contiguous().numpy() for name, each in state.items()}
        return backbones.with_weights(self._start, tensors, prior)
