"""Few-shot image labelling. `__all__` is the whole public API; all else is private."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from fsl_desktop.errors import FslError

if TYPE_CHECKING:
    from fsl_desktop.finder import Box, Finder
    from fsl_desktop.labeler import Labeler, Prediction

# Before these libraries load. Helper processes inherit it.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")

__all__ = ["Box", "Finder", "FslError", "Labeler", "Prediction"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the window and `--help` do not wait for the numerical libraries.
    if name in __all__:
        module = "finder" if name in ("Box", "Finder") else "labeler"
        return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
