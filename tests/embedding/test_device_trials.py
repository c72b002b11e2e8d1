"""Choosing a device by trying it, WebGPU, the doctor, and staying offline."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import TAUGHT, run

from fsl_desktop import FslError, Labeler
from fsl_desktop.embedding import backbones, device_trials, devices
from fsl_desktop.embedding.model_files import fetch
from fsl_desktop.embedding.runtimes import starting
from fsl_desktop.embedding.runtimes.cpu import prepared_graph
from fsl_desktop.support import helper_process
from fsl_desktop.support.progress import SILENT, Reporter

QUICK = backbones.resolve(look="quick")


@pytest.fixture
def gpu(monkeypatch, empty_cache):
    """A GPU whose answers are `change` of the CPU's."""
    empty_cache()
    state = SimpleNamespace(trials=0, change=lambda rows: rows, rate=10**4)

    def on_gpu(_device, backbone, _folder, pixels, _reporter):
        state.trials += 1
        return state.change(starting.start(backbone, "cpu", None, SILENT).embed(pixels)), state.rate

    monkeypatch.setattr(devices, "possible", lambda: ["webgpu", "cpu"])
    monkeypatch.setattr(device_trials, "_on_gpu", on_gpu)
    return state


def chosen(wanted="auto"):
    said = []
    return device_trials.choose(
        wanted, backbones.resolve(), None, Reporter(notify=said.append)
    ), said


@pytest.mark.parametrize(("rate", "device"), [(10**4, "webgpu"), (0.01, "cpu")])
def test_the_fastest_that_is_right_is_taken_and_remembered(gpu, rate, device):
    gpu.rate = rate
    assert [chosen(), chosen(), chosen("webgpu")] == [(device, []), (device, []), ("webgpu", [])]
    assert gpu.trials == 1


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda rows: rows[::-1], "answers differ"),
        (np.zeros_like, "answers differ"),
        (lambda _: list(helper_process.run("os:abort")), "crashed or hung"),
        (lambda _: list(helper_process.run("time:sleep", 600, patience=0.5)), "crashed or hung"),
    ],
)
def test_a_bad_driver_leads_to_the_cpu_with_a_notice(gpu, change, reason):
    gpu.change = change
    device, [notice] = chosen()
    assert (device, reason in notice) == ("cpu", True)
    assert chosen() == ("cpu", [])


def test_a_trial_is_made_again_after_torch_or_the_driver_is_changed(gpu, monkeypatch):
    version, counts = device_trials.metadata.version, []
    for torch, driver in (("2.9", "a"), ("2.9", "a"), ("3.0", "a"), ("3.0", "b")):
        versions = {"torch": torch}
        monkeypatch.setattr(
            device_trials,
            "metadata",
            SimpleNamespace(
                version=lambda name, own=versions: own.get(name) or version(name),
                PackageNotFoundError=ModuleNotFoundError,
            ),
        )
        monkeypatch.setattr(devices, "driver_versions", [driver].copy)
        chosen()
        counts.append(gpu.trials)
    assert counts == [1, 1, 2, 3]


def test_a_named_device_that_is_missing_is_an_error(monkeypatch):
    monkeypatch.setattr(devices, "possible", lambda: ["cpu"])
    with pytest.raises(FslError, match=r"WebGPU.* is not available"):
        chosen("webgpu")


@pytest.mark.parametrize(
    ("status", "cuda", "card", "is_listed", "reason"),
    [
        (100, "13.0", 8, False, "not available"),
        (0, None, 8, False, "built without CUDA"),
        (0, "13.0", 8, False, "driver may be too old"),
        (0, "13.0", 6, False, "no longer supports so old a card"),
        (0, "12.8", 6, True, "no longer supports so old a card"),
    ],
)
def test_a_card_that_torch_cannot_use_is_explained(
    monkeypatch, status, cuda, card, is_listed, reason
):
    driver = SimpleNamespace(
        cuInit=lambda _: status,
        cuDeviceComputeCapability=lambda major, *_: setattr(major._obj, "value", card),
    )
    monkeypatch.setattr(devices, "_nvidia_driver", lambda: driver)
    monkeypatch.setattr(devices, "torch_has", lambda _: is_listed)
    monkeypatch.setattr("torch.version.cuda", cuda)
    monkeypatch.setattr("torch.cuda.get_arch_list", lambda: ["sm_70", "sm_120"] * is_listed)
    with pytest.raises(FslError, match=reason):
        next(device_trials.in_torch("cuda", QUICK, None, None))


@pytest.mark.skipif(
    not os.environ.get("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"), reason="no WebGPU driver is set up"
)
def test_webgpu_labels_and_hands_over_when_its_process_dies(leaves):
    labeler = Labeler(look="quick", device="webgpu").fit(
        {kind: leaves[kind][:1] for kind in TAUGHT}
    )
    assert labeler._session.reading.embedder.runtime.device == "webgpu"
    assert [each.label for each in labeler.predict(leaves["Oak"][1:2])] == ["Oak"]
    labeler._session.reading.embedder.encoder._network._helper._child.kill()
    with pytest.warns(UserWarning, match="the CPU takes over"):
        assert [each.label for each in labeler.predict(leaves["Willow"][1:2])] == ["Willow"]


def test_the_doctor_reports_on_everything(labeler, tmp_path, capsys):
    assert run("doctor") == 0
    printed = capsys.readouterr().out
    for part in ("onnxruntime ", "model.safetensors", "images a second", "Cameras", "The cache"):
        assert part in printed
    assert run("doctor", "--model-folder", tmp_path) == 0
    assert "choose another model folder" in capsys.readouterr().out


WATCHFUL = """
import os, sys
sys.addaudithook(lambda name, _: name in ("socket.connect", "socket.getaddrinfo") and os._exit(9))
from fsl_desktop.cli.main import main
sys.exit(main())
"""


def test_a_run_leaves_only_its_own_files_and_opens_no_connection(
    photos, examples, empty_cache, tmp_path
):
    (home := tmp_path / "home").mkdir()
    weights, prefixes = fetch(QUICK.base, None, SILENT), ("XDG_", "ORT_", "HF_", "FSL_DESKTOP_DATA")
    empty_cache()
    prepared_graph(backbones.resolve(), None, SILENT)
    environment = {k: v for k, v in os.environ.items() if not k.startswith(prefixes)}
    environment |= dict.fromkeys(("HOME", "USERPROFILE"), str(home))
    flags = ["--examples", examples, "--out", tmp_path / "o.csv", "--save", tmp_path / "p.fsl"]
    command = [
        sys.executable,
        "-c",
        WATCHFUL,
        "label",
        photos,
        *flags,
        "--model-folder",
        weights.parent,
    ]
    subprocess.run([*command, "--device", "cpu"], env=environment, check=True)
    assert [
        path for path in home.rglob("*") if path.is_file() and "fsl-desktop" not in path.parts
    ] == []
