"""What a backbone is, known without loading it: its source, its trained part and its input size."""

import functools
import hashlib
import json
from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from PIL import Image

from fsl_desktop.embedding.checkpoints import CHECKPOINTS, IMAGE_TEXT, Checkpoint, checkpoint
from fsl_desktop.embedding.views import FULL_VIEWS, TOWER_VIEWS, VIEWS
from fsl_desktop.errors import FslError, cause
from fsl_desktop.media.framing import WHOLE, Region, frame, frame_in_patches
from fsl_desktop.methods.adaptive.view_gate import SIGNS
from fsl_desktop.methods.base import Prior
from fsl_desktop.methods.embeddings import EmbeddingShape
from fsl_desktop.methods.segments import DEPTHS
from fsl_desktop.methods.words.text_view import TEXT_VIEW
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.paths import resource

DEFAULT = "dinov2-small"
AUTO, QUICK, FULL, CLOSE = "auto", "quick", "full", "close"
LOOKS = (AUTO, FULL, QUICK, CLOSE)
_FULL_SIZE, _CLOSE_SIZE = 224, 336
MIN_SIZE, MAX_SIZE = 112, 448
_MOST_ROUNDS = 20
_MAX_WEIGHTS_BYTES = 500_000_000
# Raise this with any change to decoding, framing or pooling, to retire the cache.
_PIPELINE = 1
_METADATA_KEY = "fsl-desktop"
_WEIGHTS_VERSION = 2
_METHOD = "method."


UNTRAINED_PRIOR = Prior(
    view_sizes=tuple(view.size for view in VIEWS),
    view_weights=tuple(view.weight for view in VIEWS),
    shrinkage=0.12,
    noise_share=0.6,
)
FULL_PRIOR = replace(
    UNTRAINED_PRIOR,
    view_sizes=tuple(view.size for view in FULL_VIEWS),
    view_weights=tuple(view.weight for view in FULL_VIEWS),
    uncentred=0.3,
    view_pull=0.08,
    lasting_folder_share=0.35,
    log_sharpness=-0.25,
    novelty_shift=0.11,
    overlap_shift=0.5,
)


def untrained_prior(base: Checkpoint) -> Prior:
    if base.family.has_head:
        return UNTRAINED_PRIOR
    size = base.width or (64 if base.architecture == "conv4" else 3 * base.size**2)
    return replace(UNTRAINED_PRIOR, view_sizes=(size,), view_weights=(1.0,))


@dataclass(frozen=True)
class Backbone:
    base: Checkpoint
    size: int
    trained: bytes = b""  # a safetensors file; empty where the head is untrained
    prior: Prior = UNTRAINED_PRIOR
    tuned_on: frozenset[str] = frozenset()  # the content hashes of a fine-tuning's images
    keeps_shape: bool = False  # see `framing.frame`
    is_close: bool = False  # whether it keeps a summary of the patches too
    has_text: bool = False  # of the image tower: whether the text tower is to be ready too

    def __repr__(self) -> str:
        return f"Backbone({self.base.name}, {self.size})"

    @cached_property
    def _all_tensors(self) -> dict[str, Array]:
        return safetensors.numpy.load(self.trained) if self.trained else {}

    @property
    def tensors(self) -> dict[str, Array]:
        """The network's trained weights."""
        return {k: v for k, v in self._all_tensors.items() if not k.startswith(_METHOD)}

    def has_seen(self, contents: Array) -> Array:
        """Whether it was fine-tuned on each of these content hashes."""
        return np.array([each.decode() in self.tuned_on for each in contents.tolist()], bool)

    def method_weights(self, method: str) -> dict[str, Array]:
        prefix, tensors = f"{_METHOD}{method}.", self._all_tensors
        return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

    @cached_property
    def key(self) -> str:
        """Changes with anything that changes the embeddings, but for the runtime."""
        return self.key_with(" lit evenly" * self.is_close)

    def key_with(self, addition: str) -> str:
        base = self.base
        source = f"{_PIPELINE} {base.repository or base.architecture} {base.revision} {self.size}"
        source += " keeps shape" * self.keeps_shape + " close" * self.is_close
        digest = hashlib.sha256((source + addition).encode())
        for name, tensor in sorted(self.tensors.items()):
            digest.update(name.encode() + tensor.tobytes())
        return digest.hexdigest()[:16]

    @property
    def untrained(self) -> "Backbone":
        is_full = self.prior.view_sizes == FULL_PRIOR.view_sizes
        prior = FULL_PRIOR if is_full else untrained_prior(self.base)
        return replace(self, trained=b"", prior=prior, tuned_on=frozenset())

    @property
    def look(self) -> str:
        return CLOSE if self.is_close else FULL if self.keeps_shape else QUICK

    @property
    def shape(self) -> EmbeddingShape:
        names = [view.name for view in VIEWS] if self.base.family.has_head else ["whole"]
        if self.base == IMAGE_TEXT:
            names = [TEXT_VIEW, *(view.name for view in TOWER_VIEWS)]
        sizes = zip(names, self.prior.view_sizes, strict=False)
        return EmbeddingShape(dict(sizes), DEPTHS * self.base.width * self.is_close)

    def frame(self, image: Image.Image, region: Region = WHOLE) -> Array:
        if self.is_close:
            return frame_in_patches(image, self.size, region)
        return frame(image, self.size, region, self.keeps_shape)

    def closer(self) -> "Backbone":
        return replace(self, size=_CLOSE_SIZE, is_close=True)

    def whole(self) -> "Backbone":
        """Without the close look."""
        size = _FULL_SIZE if self.keeps_shape else self.base.size
        return replace(self, size=size, is_close=False) if self.is_close else self

    def at_size(self, size: int | None) -> "Backbone":
        if size is None or size == self.size:
            return self
        if not (step := self.base.family.side_step):
            raise FslError(f"The detail of {self.base.name} is fixed, at {self.size} pixels.")
        if not MIN_SIZE <= size <= MAX_SIZE:
            raise FslError(f"The detail must be from {MIN_SIZE} to {MAX_SIZE} pixels.")
        return replace(self, size=size - size % step)


def resolve(choice: str | Path = DEFAULT, look: str = FULL) -> Backbone:
    """By name, or from a file of trained weights. `Combination` says whether it can work."""
    if look not in LOOKS:
        raise FslError(f"Unknown look “{look}”. Choose from {', '.join(LOOKS)}.")
    if look in (AUTO, CLOSE):
        full = resolve(choice, FULL)
        return full.closer() if look == CLOSE else full
    path = Path(choice)
    if str(choice) not in CHECKPOINTS and (path.suffix == ".safetensors" or path.is_file()):
        try:
            if path.stat().st_size > _MAX_WEIGHTS_BYTES:
                raise FslError(f"{path} is over {_MAX_WEIGHTS_BYTES // 10**6} MB: too large.")
            return from_weights(path.read_bytes(), str(path))
        except OSError as error:
            raise FslError(f"Cannot read {path}: {cause(error)}.") from error
    return _shipped(checkpoint(str(choice)), look)


@functools.cache
def _shipped(base: Checkpoint, look: str) -> Backbone:
    is_full = base.family.has_looks and look == FULL
    if part := base.full_part if is_full else base.trained_part:
        return from_weights(resource(part).read_bytes(), part)
    if is_full:
        return Backbone(base, _FULL_SIZE, prior=FULL_PRIOR, keeps_shape=True)
    return Backbone(base, base.size, prior=untrained_prior(base))


def about_weights(weights: bytes) -> dict[str, Any]:
    header = json.loads(weights[8 : 8 + int.from_bytes(weights[:8], "little")])
    return dict(json.loads(header["__metadata__"][_METADATA_KEY]))


def prior_from(about: Mapping[str, Any]) -> Prior:
    lists = {k: tuple(v) for k, v in about["prior"].items() if isinstance(v, list)}
    return Prior(**about["prior"] | lists)


def from_weights(weights: bytes, name: str) -> Backbone:
    try:
        safetensors.numpy.load(weights)
        about = about_weights(weights)
        if about["version"] > _WEIGHTS_VERSION:
            raise FslError(f"{name} was written by a newer fsl-desktop. Upgrade to use it.")
        prior = prior_from(about)
        positive = (*prior.view_weights, prior.shrinkage, prior.view_pull, prior.guess_shrinkage)
        base = checkpoint(about["base"])
        layouts = [untrained_prior(base).view_sizes] + [
            FULL_PRIOR.view_sizes
        ] * base.family.has_looks
        if prior.view_sizes not in layouts or len(prior.view_weights) != len(prior.view_sizes):
            raise ValueError("other views")
        if (len(prior.gate), len(prior.gate_usual)) not in (
            (0, 0),
            (SIGNS, len(VIEWS) * base.family.has_head),
        ):
            raise ValueError("another gate")
        if len(prior.centre) not in (0, prior.dimensions):
            raise ValueError("another centre")
        if not 1 <= prior.guess_rounds <= _MOST_ROUNDS:
            raise ValueError("impossible settings")
        if min(positive) <= 0 or not np.isfinite(np.hstack(astuple(prior))).all():
            raise ValueError("impossible settings")
        tuned_on = frozenset(about.get("tuned on", ()))
        sized = Backbone(base, base.size, weights, prior, tuned_on).at_size(int(about["size"]))
        return replace(sized, keeps_shape=base.family.has_looks and bool(about.get("keeps shape")))
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise FslError(f"{name} is not a file of weights from `fsl-desktop train`.") from error


def with_weights(backbone: Backbone, tensors: dict[str, Array], prior: Prior) -> Backbone:
    about = {
        "version": _WEIGHTS_VERSION,
        "base": backbone.base.name,
        "size": backbone.size,
        "keeps shape": backbone.keeps_shape,
        # Without its defaults, so that a file says only what earlier releases can read.
        "prior": {e.name: v for e in fields(prior) if (v := getattr(prior, e.name)) != e.default},
        "tuned on": sorted(backbone.tuned_on),
    }
    weights = safetensors.numpy.save(tensors, {_METADATA_KEY: json.dumps(about)})
    return replace(backbone, trained=weights, prior=prior)


def with_method(backbone: Backbone, method: str, weights: Mapping[str, Array]) -> Backbone:
    named = {f"{_METHOD}{method}.{name}": tensor for name, tensor in weights.items()}
    return with_weights(backbone, backbone._all_tensors | named, backbone.prior)
