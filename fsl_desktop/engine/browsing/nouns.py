"""Proposing a name for a group of pictures, from a list of everyday nouns."""

import functools

import numpy as np
from safetensors.numpy import load_file

from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.words.text_view import text_logits
from fsl_desktop.support.arrays import Array, softmax, unit
from fsl_desktop.support.paths import resource

NOUNS, EMBEDDINGS = "nouns.txt", "nouns.safetensors"
_LEAST_PICTURES = 3
_SURE, _FITS = 0.6, -6.0  # the noun's mean share among all nouns, and its median logit


# They take the pictures that no thing fits, and are never proposed.
_NO_NAMES = ("blurry picture", "texture", "abstract pattern")


def listed() -> list[str]:
    lines = resource(NOUNS).read_text("utf-8").splitlines()
    return [noun.strip() for line in lines for noun in line.split(",") if noun.strip()]


@functools.cache
def _known() -> tuple[list[str], Array]:
    return listed(), unit(load_file(resource(EMBEDDINGS))["texts"].astype(np.float32))


def proposed_noun(pictures: Embeddings) -> str:
    """From the image tower's embeddings. Empty unless one noun fits them clearly best."""
    if len(pictures) < _LEAST_PICTURES:
        return ""
    nouns, texts = _known()
    logits = text_logits(pictures, texts)
    best = int((shares := softmax(logits).mean(0)).argmax())
    is_sure = shares[best] >= _SURE and np.median(logits[:, best]) >= _FITS
    return nouns[best] if is_sure and nouns[best] not in _NO_NAMES else ""
