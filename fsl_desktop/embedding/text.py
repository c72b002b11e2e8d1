"""Words to embeddings, by the image-text model's text tower on the CPU."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from safetensors import safe_open

from fsl_desktop.embedding.checkpoints import IMAGE_TEXT, TEXT_WEIGHTS, TOKENIZER
from fsl_desktop.embedding.devices import core_count
from fsl_desktop.embedding.model_files import fetch
from fsl_desktop.embedding.runtimes.cpu import compiled
from fsl_desktop.embedding.runtimes.onnx_session import on_cpu
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.formatting import valid_text
from fsl_desktop.support.progress import Reporter

TEXT_FILES = (TEXT_WEIGHTS, TOKENIZER)
_TOKENS = 64
_TOKEN_TABLE = "text_model.embeddings.token_embedding.weight"
_IDLE = 120.0  # seconds after its last use, at which the tower's memory is given back


class TextEncoder:
    """Safe on any thread. It loads the tower when it is asked, and drops it when it is idle."""

    def __init__(self, model_folder: Path | None) -> None:
        self._folder = model_folder
        self._lock = threading.Lock()
        self._known: dict[str, Array] = {}
        self._loaded: Callable[[str], Array] | None = None
        self._dropping: threading.Timer | None = None

    def prepare(self, reporter: Reporter) -> bytes:
        """Download and compile whatever is missing, so that words work offline from then on."""
        self._file(TOKENIZER, reporter)
        return compiled(
            f"{IMAGE_TEXT.revision} text onnx-int8",
            "compile_text_tower",
            lambda: (self._file(TEXT_WEIGHTS, reporter), _TOKENS),
            reporter,
        )

    def embed(self, texts: Sequence[str], reporter: Reporter) -> Array:
        """(n, width), of unit length. With no texts, it only loads the tower."""
        if texts and all(text in self._known for text in texts):
            return np.stack([self._known[text] for text in texts])
        with self._lock:
            if self._dropping:
                self._dropping.cancel()
            embed = self._loaded = self._loaded or self._load(reporter)
            self._dropping = threading.Timer(_IDLE, setattr, (self, "_loaded", None))
            self._dropping.daemon = True
            self._dropping.start()
        self._known |= {text: embed(text) for text in texts if text not in self._known}
        return np.array([self._known[text] for text in texts]).reshape(-1, IMAGE_TEXT.width)

    def _file(self, name: str, reporter: Reporter) -> Path:
        path = fetch(IMAGE_TEXT, self._folder, reporter, name)
        assert path
        return path

    def _load(self, reporter: Reporter) -> Callable[[str], Array]:
        from sentencepiece import SentencePieceProcessor

        tower = on_cpu(self.prepare(reporter), threads=min(4, core_count()))
        tokenizer = SentencePieceProcessor(model_proto=self._file(TOKENIZER, reporter).read_bytes())
        table = safe_open(self._file(TEXT_WEIGHTS, reporter), "np").get_slice(_TOKEN_TABLE)

        def embed(text: str) -> Array:
            tokens = [
                *tokenizer.encode(valid_text(text).lower())[: _TOKENS - 1],
                tokenizer.eos_id(),
            ]
            tokens += [tokenizer.pad_id()] * (_TOKENS - len(tokens))
            rows = np.concatenate([table[token : token + 1] for token in tokens])
            embedding: Array = tower.run(None, {tower.get_inputs()[0].name: rows[None]})[0][0]
            return embedding

        return embed
