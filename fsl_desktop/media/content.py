"""A file's identity by its bytes."""

import hashlib
import stat
from pathlib import Path

import numpy as np

from fsl_desktop.errors import UnreadableImage, cause
from fsl_desktop.support.arrays import Array

Source = Path | bytes  # a file, or its bytes
KEY_RANGE = 2**60  # of content keys
HASHES = "S32"  # the type of an array of content hashes


def content_hash(source: Source) -> str:
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()[:32]
    try:
        if not stat.S_ISREG(source.stat().st_mode):  # opening a pipe would wait for ever
            raise UnreadableImage("not a file")
        with source.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except (OSError, ValueError) as error:
        raise UnreadableImage(cause(error)) from error


def hash_words(hashes: Array) -> Array:
    """(n, 2) uint64: the two halves of each content hash, and zeros for an empty one."""
    digits = np.ascontiguousarray(hashes, HASHES).view(np.uint8)
    values = (digits & 15) + 9 * (digits >> 6)
    packed: Array = values[::2] << 4 | values[1::2]
    return packed.view(">u8").astype(np.uint64).reshape(-1, 2)


def content_keys(hashes: Array) -> Array:
    """A number for each content hash: a random order that is the same on every computer."""
    return (hash_words(hashes)[:, 0] >> 4).astype(np.int64)


def identity(source: Source) -> str:
    """Equal for copies. For a file that cannot be read, it is its path."""
    try:
        return content_hash(source)
    except UnreadableImage:
        return str(source)
