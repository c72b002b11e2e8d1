"""Choosing a device by trying it: the fastest whose answers agree with the CPU's."""

import json
import platform
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fsl_desktop.embedding import devices
from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.devices import DEVICES
from fsl_desktop.embedding.model_files import fetch
from fsl_desktop.embedding.runtimes import starting
from fsl_desktop.embedding.runtimes.starting import Running
from fsl_desktop.errors import DeviceMissing, FslError, cause
from fsl_desktop.media import drawn
from fsl_desktop.support import helper_process
from fsl_desktop.support.arrays import Array, unit
from fsl_desktop.support.helper_process import HelperLost
from fsl_desktop.support.paths import atomic_file, cache_folder
from fsl_desktop.support.progress import SILENT, Progress, Reporter

_PICTURES = 4
_LEAST_AGREEMENT = 0.8  # the CPU's 8 bits alone bring it down to about 0.99
_LONG = 2.0  # seconds for those pictures, past which no more are timed
_PATIENCE = 240.0
_LIBRARIES = ("fsl-desktop", "torch", "onnxruntime", "onnxruntime-ep-webgpu")


class Trial(NamedTuple):
    rate: float = 0.0  # pictures a second, without decoding
    agreement: float = 0.0  # the least cosine to the CPU's embeddings, about their mean
    problem: str = ""
    is_missing: bool = False


def choose(wanted: str, backbone: Backbone, model_folder: Path | None, reporter: Reporter) -> str:
    """It can take a minute the first time. A device that is named, and missing, is an error."""
    devices.require_possible(wanted)
    gpus = [each for each in devices.possible()[:-1] if wanted in ("auto", each)]
    if not gpus or (wanted == "auto" and not backbone.base.repository):
        return "cpu"
    trials = _remembered(backbone)
    if due := [
        each for each in gpus if each not in trials or (each == wanted and trials[each].problem)
    ]:
        trials |= try_devices(due, backbone, model_folder, reporter)
        if wanted != "auto" and trials[wanted].is_missing:
            raise DeviceMissing(trials[wanted].problem)
        for device in due:
            if trials[device].problem and not trials[device].is_missing:
                reporter.notify(f"{DEVICES[device]} is not used: {trials[device].problem}.")
            elif device == "cuda" and "NVIDIA" in trials[device].problem:
                reporter.notify(trials[device].problem)
    right = [each for each in gpus if not trials[each].problem]
    rivals = [*right, "cpu"] if wanted == "auto" and right else right
    return max(rivals, key=lambda each: trials[each].rate, default="cpu")


def try_devices(
    gpus: Sequence[str], backbone: Backbone, model_folder: Path | None, reporter: Reporter
) -> dict[str, Trial]:
    """The results are remembered, and include the CPU's."""
    reporter.report(Progress("Trying the devices (once only)"))
    rng = np.random.default_rng(0)
    pixels = np.stack(
        [backbone.frame(drawn.leaf(kind, rng)) for kind in [*drawn.KINDS][:_PICTURES]]
    )
    expected, rate = _timed(starting.start(backbone, "cpu", model_folder, reporter), pixels)
    trials = {"cpu": Trial(rate, 1.0)}
    for device in gpus:
        try:
            found, rate = _on_gpu(device, backbone, model_folder, pixels, reporter)
            agreement = _agreement(
                *(each[:, : backbone.prior.dimensions] for each in (expected, found))
            )
            problem = "" if agreement >= _LEAST_AGREEMENT else "its answers differ from the CPU's"
            trials[device] = Trial(rate, agreement, problem)
        except DeviceMissing as error:
            trials[device] = Trial(problem=str(error), is_missing=True)
        except HelperLost:
            trials[device] = Trial(problem="its driver crashed or hung")
        except RuntimeError as error:
            trials[device] = Trial(problem=cause(error)[:150].rstrip("."))
    _remember(backbone, trials)
    return trials


def _on_gpu(
    device: str, backbone: Backbone, model_folder: Path | None, pixels: Array, reporter: Reporter
) -> tuple[Array, float]:
    if device == "webgpu":  # which has a helper process of its own
        job = "fsl_desktop.embedding.runtimes.webgpu:look_for_device"
        list(helper_process.run(job, check=reporter.check, patience=_PATIENCE))
        return _timed(starting.start(backbone, device, model_folder, reporter), pixels)
    fetch(backbone.base, model_folder, reporter)  # here, where its progress shows
    arguments = (device, backbone, model_folder, pixels)
    [(embeddings, rate)] = helper_process.run(
        f"{__name__}:in_torch", *arguments, check=reporter.check, patience=_PATIENCE
    )
    return embeddings, rate


def in_torch(
    device: str, backbone: Backbone, model_folder: Path | None, pixels: Array
) -> Iterator[tuple[Array, float]]:
    """For a helper process."""
    if not devices.torch_has(device) or (device == "cuda" and devices.is_card_too_old()):
        raise DeviceMissing(devices.why_nvidia_is_idle() or str(devices.missing(device)))
    yield _timed(starting.start(backbone, device, model_folder, SILENT), pixels)


def _timed(runtime: Running, pixels: Array) -> tuple[Array, float]:
    """The pictures' embeddings, and the rate of a full batch, or of one picture on each core."""
    started = time.perf_counter()
    embeddings = runtime.embed(pixels)
    rate = len(pixels) / (time.perf_counter() - started)
    threads = devices.core_count() if runtime.batch == 1 else 1
    batch = pixels[np.arange(max(2, runtime.batch)) % len(pixels)]
    if runtime.batch > 1 and _seconds(runtime, [pixels]) > _LONG:
        return embeddings, rate
    return embeddings, threads * len(batch) / min(
        _seconds(runtime, [batch] * threads) for _ in range(2)
    )


def _seconds(runtime: Running, batches: list[Array]) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(len(batches)) as pool:
        list(pool.map(runtime.embed, batches))
    return time.perf_counter() - started


def _agreement(expected: Array, found: Array) -> float:
    """About the mean, since any two embeddings have much in common."""
    one, other = (unit(each - each.mean(0)) for each in (expected, found))
    return float(np.nan_to_num(np.vecdot(one, other)).min())


def _record(backbone: Backbone) -> tuple[Path, str]:
    """The file, and a text that changes when the trials should be made again."""
    facts = [sys.prefix, platform.platform(), *devices.possible(), *devices.driver_versions()]
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            facts.append(metadata.version(name))
    computer = " ".join(facts)
    return cache_folder() / "devices" / f"{backbone.base.architecture}.json", computer


def _remembered(backbone: Backbone) -> dict[str, Trial]:
    path, computer = _record(backbone)
    with suppress(OSError, ValueError, KeyError, TypeError):
        return {
            name: Trial(*each) for name, each in json.loads(path.read_bytes())[computer].items()
        }
    return {}


def _remember(backbone: Backbone, trials: dict[str, Trial]) -> None:
    path, computer = _record(backbone)
    with suppress(OSError, FslError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_file(path) as partial:
            partial.write_text(json.dumps({computer: _remembered(backbone) | trials}))
