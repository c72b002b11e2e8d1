"""The names and colours that a class may have."""

import re
import unicodedata

from fsl_desktop.errors import FslError
from fsl_desktop.support.formatting import valid_text

MAX_NAME = 255
_PLACEHOLDER = re.compile(
    r"(class|type|group|category|label|kind|cluster|set|untitled)(\d*|[ #-]+(\d+|[a-z]\d*|[ivx]+))",
    re.IGNORECASE,
)
# The Okabe–Ito colours first, then Paul Tol's: both sets stay apart under colour blindness.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#ddcc33"),
    *("#7b61c9", "#882255", "#44aa99", "#999933", "#ee8866", "#117733", "#aa4499"),
)


def class_name(typed: str) -> str:
    """One line of valid text, in the one Unicode form, whichever system wrote it."""
    text = valid_text(typed)
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\ufeff\ufffe\uffff]", " ", text)
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not name:
        raise FslError("A class needs a name.")
    if len(name) > MAX_NAME:
        raise FslError(f"A class name can have at most {MAX_NAME} characters.")
    return name


def class_text(name: str, description: str) -> str:
    """What the image-text model is asked for a class. Empty if the name says nothing."""
    spoken = re.sub(r"[_\s]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip()
    return description or ("" if _PLACEHOLDER.fullmatch(spoken) else spoken)
