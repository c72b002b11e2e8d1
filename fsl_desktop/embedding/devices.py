"""The devices that this computer may have."""

import ctypes
import functools
import glob
import os
import platform
import re
import sys
import threading
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from threadpoolctl import threadpool_limits

from fsl_desktop.errors import DeviceMissing, FslError

_CUDA_NO_DEVICE = 100
_DISPLAY_CLASS = r"SYSTEM\CurrentControlSet\Control\Class\{4d36e968-e325-11ce-bfc1-08002be10318}"
_VULKAN_DRIVERS = "/usr/share/vulkan/icd.d/*.json"
_MPS_LOCK = threading.RLock()
DEVICES = {
    "auto": "Automatic",
    "cuda": "GPU (CUDA)",
    "mps": "GPU (Apple)",
    "webgpu": "GPU (WebGPU)",
    "cpu": "CPU",
}
# A new name retires what a device has computed. See also `engine.vectors.kept`.
PRECISIONS = {"cpu": "smoothed-int8", "webgpu": "float32", "cuda": "half", "mps": "half"}


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def limit_blas() -> None:
    """For the whole process. Its threads spin while they wait, on cores that the readers need."""
    threadpool_limits(max(1, core_count() // 4), "blas")


# Held while a picture is decoded or summarised, as far more threads than cores may feed a GPU.
A_CORE = threading.Semaphore(core_count())


@functools.cache
def _nvidia_driver() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None


def why_nvidia_is_idle() -> str:
    """For when torch cannot run on CUDA. Empty if there is no card."""
    driver = _nvidia_driver()
    if driver is None or driver.cuInit(0) == _CUDA_NO_DEVICE:
        return ""
    import torch

    if not torch.version.cuda:
        remedy = "This copy was built without CUDA, and the manual says how to get one with it"
    elif is_card_too_old():
        remedy = (
            f"torch {torch.__version__} no longer supports so old a card, whatever its driver. "
            "The manual says how to get one that does"
        )
    else:
        remedy = f"Its driver may be too old for CUDA {torch.version.cuda}: update it"
    return f"There is an NVIDIA card, but torch cannot use it. {remedy}."


def is_card_too_old() -> bool:
    """Whether torch has code only for later cards. The driver is asked, as torch may not start."""
    import torch

    driver, major, minor = _nvidia_driver(), ctypes.c_int(), ctypes.c_int()
    if driver is None or driver.cuInit(0):
        return False
    if driver.cuDeviceComputeCapability(ctypes.byref(major), ctypes.byref(minor), 0):
        return False
    built = re.findall(r"_(\d+)", " ".join(torch.cuda.get_arch_list()))
    # Where it cannot start, torch lists none. CUDA 13 dropped the cards before Turing.
    usual = 75 if int((torch.version.cuda or "0").partition(".")[0]) >= 13 else 0
    return 10 * major.value + minor.value < min(map(int, built), default=usual)


def driver_versions() -> list[str]:
    """Texts of which one changes when a GPU's driver does. On a Mac it comes with the system."""
    found = []
    if sys.platform == "win32":
        import winreg

        for number in range(16):
            with (
                suppress(OSError),
                winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, rf"{_DISPLAY_CLASS}\{number:04}") as key,
            ):
                found.append(str(winreg.QueryValueEx(key, "DriverVersion")[0]))
    for path in sorted(glob.glob("/sys/module/nvidia/version") + glob.glob(_VULKAN_DRIVERS)):
        with suppress(OSError):
            text = Path(path).read_bytes() if path.startswith("/sys") else os.stat(path).st_mtime
            found.append(f"{path} {text!r}")
    return found


def exclusive(device: str) -> AbstractContextManager[object]:
    """Held while torch uses the device. MPS allows one thread at a time, for all models."""
    return _MPS_LOCK if device == "mps" else nullcontext()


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

    with suppress(RuntimeError), exclusive(device):
        return (
            torch_has(device)
            and (torch.ones(2, 2, device=device) @ torch.ones(2, device=device)).sum().item() == 4
        )
    return False
