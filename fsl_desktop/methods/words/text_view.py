"""The view in which pictures and words meet."""

from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.support.arrays import Array, as_float32, constant

TEXT_VIEW, WIDTH = "image-text", 768
_LOGIT_SCALE, _LOGIT_BIAS = 112.7, -16.8  # as SigLIP 2 learned them


def has_tower_views(embeddings: Embeddings) -> bool:
    """This view is the first of the image tower's."""
    return TEXT_VIEW in embeddings.views


def text_logits(embeddings: Embeddings, texts: Array) -> Array:
    """(n, texts): the log odds that each text describes each picture."""
    logits: Array = as_float32(embeddings.view(TEXT_VIEW)) @ constant(texts.T, embeddings.matrix)
    return logits * _LOGIT_SCALE + _LOGIT_BIAS


def prompts(text: str) -> list[str]:
    """The phrases whose mean embedding stands for a text."""
    return [f"a photo of a {text}.", text, f"a photo of {text}.", f"this is a photo of {text}."]
