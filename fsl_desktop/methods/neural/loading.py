"""Making a method, with the weights that a backbone holds for it."""

import pkgutil
from collections.abc import Mapping

import torch

from fsl_desktop.errors import FslError
from fsl_desktop.methods.catalogue import MethodSpec
from fsl_desktop.methods.neural.base import Method
from fsl_desktop.support.arrays import Array


def load(entry: MethodSpec, dimensions: int, weights: Mapping[str, Array]) -> Method:
    """Untrained, where `weights` is empty."""
    method: Method = pkgutil.resolve_name(f"{__package__}.{entry.module}")(dimensions)
    if weights:
        try:
            method.load_state_dict({name: torch.tensor(each) for name, each in weights.items()})
        except RuntimeError as error:
            raise FslError(f"The model's weights for “{entry.name}” do not fit it.") from error
    return method.eval()
