"""What this computer has, how well it works, and what to do about each problem. Any thread."""

import platform
import shutil
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from fsl_desktop.embedding import backbones, devices
from fsl_desktop.embedding.checkpoints import (
    CHECKPOINTS,
    IMAGE_TEXT,
    IMAGE_WEIGHTS,
    TEXT_WEIGHTS,
    WEIGHTS,
)
from fsl_desktop.embedding.device_trials import choose, try_devices
from fsl_desktop.embedding.devices import DEVICES
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.embedding.model_files import fetch, held, missing_bytes
from fsl_desktop.errors import FslError, cause
from fsl_desktop.support.formatting import byte_size, counted
from fsl_desktop.support.paths import cache_folder, data_folder, unused
from fsl_desktop.support.progress import SILENT, Reporter

LIBRARIES = (
    "onnxruntime",
    "onnxruntime-ep-webgpu",
    "torch",
    "PySide6-Essentials",
    "opencv-python-headless",
    "av",
    "Pillow",
)
_LITTLE_ROOM = 2 * 10**9


def report(hardware: Hardware, reporter: Reporter) -> Iterator[str]:
    """It downloads nothing, and opens no camera."""
    sections = {
        "Versions": _versions(),
        "Model files": _models(hardware.model_folder),
        "Devices": _devices(hardware, reporter),
        "Cameras": _cameras(),
        "Folders": _folders(),
    }
    for title, lines in sections.items():
        yield title
        yield from (f"  {line}" for line in lines)


def _versions() -> Iterator[str]:
    yield f"fsl-desktop {metadata.version('fsl-desktop')}"
    yield f"Python {platform.python_version()}"
    yield f"{platform.platform()}, with {counted(devices.core_count(), 'core')}"
    for name in LIBRARIES:
        try:
            yield f"{name} {metadata.version(name)}"
        except metadata.PackageNotFoundError:
            yield f"{name} is not installed"


def _models(folder: Path | None) -> Iterator[str]:
    for model, name, use in (
        (CHECKPOINTS[backbones.DEFAULT], WEIGHTS, "the first project"),
        (IMAGE_TEXT, IMAGE_WEIGHTS, "the most accurate answers"),
        (IMAGE_TEXT, TEXT_WEIGHTS, "words"),
    ):
        title = f"For {use}, {model.repository}"
        if size := missing_bytes(model, folder, name):
            yield (
                f"{title}: not here. It is a download of {byte_size(size)}. "
                "Offline, put its files in a folder, and choose that as the model folder."
            )
            continue
        path = held(model, name)
        try:
            yield f"{title}: {fetch(model, folder or (path and path.parent), SILENT, name)}"
        except FslError as error:
            yield str(error)


def _devices(hardware: Hardware, reporter: Reporter) -> Iterator[str]:
    backbone, folder = backbones.resolve(), hardware.model_folder
    devices.require_possible(hardware.device)
    if missing_bytes(backbone.base, folder):
        names = ", ".join(DEVICES[each] for each in devices.possible())
        yield (f"Not timed, since the model is not here: {names}")
        return
    try:
        trials = try_devices(devices.possible()[:-1], backbone, folder, reporter)
    except FslError as error:
        yield f"Not timed. {error}"
        return
    for device, trial in trials.items():
        if trial.is_missing:
            yield trial.problem
        elif trial.problem:
            yield f"{DEVICES[device]} is not used: {trial.problem}. A newer driver may help."
        else:
            agreement = f", and agreement {trial.agreement:.3f} with the CPU" * (device != "cpu")
            yield f"{DEVICES[device]}: {trial.rate:,.1f} images a second{agreement}"
    if len(trials) == 1:
        yield "No GPU was found. If there is one, install its driver."
    yield f"“Automatic” uses: {DEVICES[choose('auto', backbone, folder, reporter)]}"


def _cameras() -> Iterator[str]:
    from fsl_desktop.media.video.camera import cameras  # OpenCV takes a moment to load

    found = cameras()
    yield from (f"{number}: {name}" for number, name in found.items())
    if not found:
        yield "None was found. Plug one in, and allow it in the system's privacy settings."


def _folders() -> Iterator[str]:
    for folder, use, variable in (
        (data_folder(), "Projects, settings and the log", "FSL_DESKTOP_DATA"),
        (cache_folder(), "The cache", "FSL_DESKTOP_CACHE"),
    ):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (probe := unused(folder, "probe")).touch()
            probe.unlink()
            free = shutil.disk_usage(folder).free
            advice = f" Free some space, or set {variable} to another folder." * (
                free < _LITTLE_ROOM
            )
            yield f"{use}: {folder}, with {byte_size(free)} free.{advice}"
        except OSError as error:
            yield (f"{use}: cannot write in {folder} ({cause(error)}). Set {variable} to move it.")
