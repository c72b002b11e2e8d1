"""The view in which pictures and words meet."""

from dataclasses import replace

import numpy as np

from fsl_desktop.methods.base import Prior
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.support.arrays import Array, as_float32

TEXT_VIEW, WIDTH = "image-text", 768
_WEIGHT = 0.25
_LOGIT_SCALE, _LOGIT_BIAS = 112.7, -16.8  # as SigLIP 2 learned them


def with_text_view(prior: Prior) -> Prior:
    return replace(
        prior,
        view_sizes=(*prior.view_sizes, WIDTH),
        view_weights=(*((1 - _WEIGHT) * each for each in prior.view_weights), _WEIGHT),
        centre=prior.centre and (*prior.centre, *[0.0] * WIDTH),
        gate_usual=prior.gate_usual and (*prior.gate_usual, 0.0),
    )


def text_logits(embeddings: Embeddings, texts: Array) -> Array:
    """(n, texts): the log odds that each text describes each picture."""
    logits: Array = as_float32(embeddings.view(TEXT_VIEW)) @ texts.T
    return logits * np.float32(_LOGIT_SCALE) + np.float32(_LOGIT_BIAS)


def prompts(text: str) -> list[str]:
    """The phrases whose mean embedding stands for a text."""
    return [f"a photo of a {text}.", text, f"a photo of {text}.", f"this is a photo of {text}."]
