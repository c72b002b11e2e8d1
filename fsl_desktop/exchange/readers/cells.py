"""What a table's cell means: a yes or a no, a count, a share, or nothing."""

import math
import unicodedata
from contextlib import suppress

# In the languages of most spreadsheets, which translate TRUE and FALSE.
_YES = "true t yes y x ✓ ✔ present wahr ja vrai oui verdadero sí vero verdadeiro sim waar sant"
_NO = "false f no n - -1 none absent falsch nein faux non falso não onwaar nee falskt"
_MARKS = {"": False} | dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
MISSING_WORDS = frozenset(
    {"NA", "<NA>", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "#REF!", "#VALUE!", "#NAME?"}
)


class Missing(str):
    """A cell such as R's bare NA. In quotes, the same letters are a name."""


def folded(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().casefold()


def mark(cell: str) -> bool | None:
    """Whether it says that something is there, as a count above 0 does. None if it is neither."""
    if isinstance(cell, Missing):
        return False
    if (text := folded(cell)) in _MARKS:
        return _MARKS[text]
    with suppress(ValueError):
        count = float(text.replace(",", ".").lstrip(">~").removesuffix("+"))
        if 0 <= count < math.inf and count.is_integer():
            return count > 0
    return None


def share(cell: str) -> float | None:
    """None unless it is from 0 to 1. No share has thousands, so a comma is a decimal one."""
    text = folded(cell).replace(",", ".")
    with suppress(ValueError):
        found = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if 0 <= found <= 1:
            return found
    return None


def is_score(cell: str) -> bool:
    """Whether it is a share or a percentage such as a model gives, and no mark or rating."""
    with suppress(ValueError):
        number = float(folded(cell).replace(",", ".").removesuffix("%"))
        return 0 < number < 100 and (number > 10 or not number.is_integer())
    return False
