"""The devices that this computer may have."""

import ctypes
import functools
import glob
import os
import platform
import sys
from contextlib import suppress

from fsl_desktop.errors import DeviceMissing, FslError

_CUDA_NO_DEVICE = 100
DEVICES = {
    "auto": "Automatic",
    "cuda": "GPU (CUDA)",
    "mps": "GPU (Apple)",
    "webgpu": "GPU (WebGPU)",
    "cpu": "CPU",
}


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def _nvidia_driver() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None


def why_nvidia_is_idle() -> str:
    """For when torch finds no CUDA device. Empty if there is no card."""
    driver = _nvidia_driver()
    if driver is None or driver.cuInit(0) == _CUDA_NO_DEVICE:
        return ""
    import torch

    remedy = (
        f"The card or its driver may be too old for CUDA {torch.version.cuda}"
        if torch.version.cuda
        else "This copy was built without CUDA, and the manual says how to get one with it"
    )
    return f"There is an NVIDIA card, but torch cannot use it. {remedy}."


def possible() -> list[str]:
    """Devices that this computer may have, the CPU last. Quick, as it loads no library."""
    there = {
        "cuda": _nvidia_driver() or os.path.exists("/dev/kfd"),  # torch calls AMD's ROCm "cuda" too
        "mps": sys.platform == "darwin" and platform.machine() == "arm64",
        "webgpu": sys.platform != "linux"
        or _nvidia_driver()
        or glob.glob("/dev/dri/renderD*")
        or os.environ.get("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"),
        "cpu": True,
    }
    return [name for name, is_there in there.items() if is_there]


def require_possible(wanted: str) -> None:
    if wanted not in DEVICES:
        raise FslError(f"Unknown device “{wanted}”. Choose from {', '.join(DEVICES)}.")
    if wanted not in ("auto", *possible()):
        raise missing(wanted)


def missing(device: str) -> DeviceMissing:
    return DeviceMissing(
        f"{DEVICES[device]} is not available on this computer. Choose another device."
    )


def for_torch(wanted: str) -> str:
    """The device to train on. Imports torch where there may be a GPU."""
    require_possible(wanted)
    if wanted == "webgpu":
        raise FslError("WebGPU reads images, but cannot train. Choose another device.")
    for device in possible():
        if device != "webgpu" and wanted in ("auto", device) and _works(device):
            return device
    raise missing(wanted)


def torch_has(device: str) -> bool:
    import torch

    return torch.cuda.is_available() if device == "cuda" else torch.backends.mps.is_available()


def _works(device: str) -> bool:
    """Torch also lists cards that it has no code for, and a virtual Mac's missing GPU."""
    if device == "cpu":
        return True
    import torch

    with suppress(RuntimeError):
        return (
            torch_has(device)
            and (torch.ones(2, 2, device=device) @ torch.ones(2, device=device)).sum().item() == 4
        )
    return False
