"""Embeds `resources/nouns.txt` with the text tower. Run it whenever that list changes."""

import numpy as np
from safetensors.numpy import save_file

from fsl_desktop.embedding.text import TextEncoder
from fsl_desktop.engine.browsing import nouns
from fsl_desktop.methods.words.text_view import prompts
from fsl_desktop.support.paths import resource
from fsl_desktop.support.progress import SILENT

if __name__ == "__main__":
    texts = TextEncoder(None).embed([prompts(noun)[0] for noun in nouns.listed()], SILENT)
    levels = np.rint(127 * texts / np.abs(texts).max(1, keepdims=True)).astype(np.int8)
    save_file({"texts": levels}, resource(nouns.EMBEDDINGS))
