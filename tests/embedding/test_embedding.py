import hashlib
import shutil
import threading
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import numpy as np
import pytest
import torch
from conftest import TAUGHT

from fsl_desktop import Labeler
from fsl_desktop.embedding import backbones, device_trials, devices
from fsl_desktop.embedding.cache.store import NO_ROW, keys_of
from fsl_desktop.embedding.checkpoints import WEIGHTS, Published
from fsl_desktop.embedding.download import fetch, missing_bytes
from fsl_desktop.embedding.embedder import Embedder, EmbeddingRequest
from fsl_desktop.embedding.encoder import BackboneEncoder, Hardware
from fsl_desktop.embedding.networks.head import Head
from fsl_desktop.embedding.networks.network import build
from fsl_desktop.embedding.runtimes.cpu import CpuRuntime, prepared_graph
from fsl_desktop.embedding.runtimes.gpu import GpuRuntime
from fsl_desktop.errors import Cancelled, ModelUnavailable
from fsl_desktop.media.decode import decode
from fsl_desktop.media.framing import WHOLE, Region, frame
from fsl_desktop.support.arrays import unit
from fsl_desktop.support.progress import SILENT, Reporter

DEFAULT = backbones.resolve()


@pytest.fixture(scope="module")
def weights():
    return fetch(DEFAULT.base, None, SILENT)


@pytest.fixture(scope="module")
def pixels(leaves):
    return np.stack([frame(decode(paths[0]).image, DEFAULT.size) for paths in leaves.values()])


def test_the_shipped_part_is_small_and_changes_the_embedding(weights):
    assert sum(tensor.nbytes for tensor in DEFAULT.tensors.values()) < 5_000_000
    assert 2 * DEFAULT.prior.dimensions <= 4096
    trained, untrained = (
        build(DEFAULT, weights).head.state_dict(),
        Head([384] * 4, DEFAULT.prior.view_sizes).state_dict(),
    )
    assert not any(torch.equal(trained[name], untrained[name]) for name in untrained)


def test_the_runtimes_agree(weights, pixels):
    exact = build(DEFAULT, weights)(torch.tensor(pixels)).numpy()
    half = GpuRuntime(build(DEFAULT, weights), devices.for_torch("auto"), 4)
    for runtime in (CpuRuntime(prepared_graph(DEFAULT, None, SILENT)), half):
        found = runtime.embed(pixels)
        centred = [unit(each - each.mean(0)) for each in (found, exact)]
        assert (centred[0] * centred[1]).sum(1).min() > 0.95


def scarce_gpu(weights, most):
    def limit(_module, inputs):
        if len(inputs[0]) > most:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    network = build(DEFAULT, weights)
    network.register_forward_pre_hook(limit)
    return GpuRuntime(network, "cpu", 8)


def test_a_gpu_short_of_memory_takes_smaller_batches(weights, pixels):
    runtime = scarce_gpu(weights, 1)
    assert runtime.embed(pixels[:3]).shape == (3, 2048)
    assert runtime.batch == 1


def test_a_failed_gpu_hands_over_to_the_cpu_with_a_notice(weights, leaves, labeler, monkeypatch):
    monkeypatch.setattr(device_trials, "choose", lambda wanted, *_: wanted.replace("auto", "cuda"))
    monkeypatch.setattr(GpuRuntime, "load", lambda *_: scarce_gpu(weights, 0))
    with pytest.warns(UserWarning, match="the CPU takes over"):
        fitted = Labeler().fit({kind: leaves[kind][:2] for kind in TAUGHT})
    assert fitted.predict(leaves["Oak"][5:6])[0].label == "Oak"


def test_nothing_is_embedded_twice_and_models_never_mix(leaves, tmp_path, empty_cache):
    empty_cache()
    path, embedder = leaves["Oak"][0], Embedder(BackboneEncoder(DEFAULT, Hardware()))
    copy = shutil.copy(path, tmp_path / "copy.jpg")
    requests = [
        EmbeddingRequest(path),
        EmbeddingRequest(copy),
        EmbeddingRequest(path, Region(0, 0, 0.5, 0.5)),
    ]
    results = [next(embedder.read([each])) for each in requests]
    assert [each.is_fresh for each in results] == [True, False, True]
    for other in (DEFAULT, DEFAULT.at_size(224), replace(DEFAULT, trained=b"")):
        store = Embedder(BackboneEncoder(other, Hardware())).store
        assert (store.find(keys_of([results[0].content], WHOLE)) != NO_ROW) == (other is DEFAULT)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A model hub on this computer, with one small file. It refuses until `open` is set."""

    class Hub(BaseHTTPRequestHandler):
        open, requests, sent, body = False, 0, 0, np.random.default_rng(0).bytes(3_000_000)

        def do_HEAD(self):
            Hub.requests += 1
            self.send_response(200 if Hub.open else 403)
            self.send_header("Content-Length", str(len(Hub.body) * Hub.open))
            self.send_header("ETag", '"1"')
            self.send_header("X-Repo-Commit", "1" * 40)
            self.end_headers()

        def do_GET(self):
            rest = Hub.body[int(self.headers["Range"][6:-1]) :]
            Hub.sent = len(rest)
            self.send_response(206)
            self.send_header("Content-Length", str(len(rest)))
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(rest)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        real = huggingface_hub.hf_hub_url
        monkeypatch.setattr(
            huggingface_hub, "hf_hub_url", lambda *a, **k: real(*a, endpoint=address, **k)
        )
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        yield Hub
        server.shutdown()


def test_a_download_says_what_to_do_is_retried_and_happens_once(hub):
    checkpoint, reports = replace(DEFAULT.base, revision="1" * 40, files={}), []
    with pytest.raises(ModelUnavailable, match="Check the connection and try again"):
        fetch(checkpoint, None, SILENT)
    hub.open = True
    assert fetch(checkpoint, None, Reporter(reports.append)).read_bytes() == hub.body
    assert reports[-1][1:3] == (3_000_000, 3_000_000)
    asked = hub.requests
    assert fetch(checkpoint, None, SILENT).exists()
    assert hub.requests == asked


def test_a_stopped_download_goes_on_from_where_it_was(hub):
    hub.open, reports = True, []
    published = Published(len(hub.body), hashlib.sha256(hub.body).hexdigest())
    checkpoint = replace(DEFAULT.base, revision="1" * 40, files={WEIGHTS: published})

    def stop_midway():
        if reports and reports[-1].done:
            raise Cancelled

    with pytest.raises(Cancelled):
        fetch(checkpoint, None, Reporter(reports.append, check=stop_midway))
    assert 0 < (left := missing_bytes(checkpoint, None)) < len(hub.body)
    assert fetch(checkpoint, None, SILENT).read_bytes() == hub.body
    assert (hub.sent, missing_bytes(checkpoint, None)) == (left, 0)


def test_a_damaged_download_is_not_kept(hub):
    hub.open = True
    checkpoint = replace(
        DEFAULT.base, revision="1" * 40, files={WEIGHTS: Published(3 * 10**6, "0")}
    )
    with pytest.raises(ModelUnavailable, match="came damaged"):
        fetch(checkpoint, None, SILENT)
    assert missing_bytes(checkpoint, None) == 3 * 10**6


def test_a_model_folder_is_used_and_checked(weights, tmp_path):
    assert fetch(DEFAULT.base, weights.parent, SILENT) == weights
    with pytest.raises(ModelUnavailable, match=r"no model\.safetensors"):
        fetch(DEFAULT.base, tmp_path, SILENT)
    (tmp_path / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(ModelUnavailable, match="incomplete"):
        fetch(DEFAULT.base, tmp_path, SILENT)
