import hashlib
import json
import threading
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.checkpoints import IMAGE_TEXT, IMAGE_WEIGHTS, WEIGHTS, Published
from fsl_desktop.embedding.model_files import fetch, is_at_hand, missing_bytes
from fsl_desktop.errors import Cancelled, ModelUnavailable
from fsl_desktop.support.progress import SILENT, Reporter

DEFAULT = backbones.resolve()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A model hub on this computer, with one small file. It refuses until `open` is set."""

    class Hub(BaseHTTPRequestHandler):
        open, requests, sent, body = False, 0, 0, np.random.default_rng(0).bytes(3_000_000)
        honours_ranges, cut_at = True, None

        def do_HEAD(self):
            Hub.requests += 1
            self.send_response(200 if Hub.open else 403)
            self.send_header("Content-Length", str(len(Hub.body) * Hub.open))
            self.send_header("ETag", '"1"')
            self.send_header("X-Repo-Commit", "1" * 40)
            self.end_headers()

        def do_GET(self):
            start, last = map(int, self.headers["Range"][6:].split("-"))
            start, stop = (start, last + 1) if Hub.honours_ranges else (0, len(Hub.body))
            Hub.sent = stop - start
            self.send_response(206 if Hub.honours_ranges else 200)
            self.send_header("Content-Length", str(Hub.sent))
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(Hub.body[: Hub.cut_at][start:stop])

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


def test_a_model_folder_is_used_and_checked(tmp_path):
    weights = fetch(DEFAULT.base, None, SILENT)
    assert fetch(DEFAULT.base, weights.parent, SILENT) == weights
    with pytest.raises(ModelUnavailable, match=r"no model\.safetensors"):
        fetch(DEFAULT.base, tmp_path, SILENT)
    (tmp_path / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(ModelUnavailable, match="incomplete"):
        fetch(DEFAULT.base, tmp_path, SILENT)


@pytest.fixture
def towers(hub):
    """A checkpoint of which only the second half is wanted, and that half's tensors."""
    rng = np.random.default_rng(0)
    tensors = {f"{side}.{n}": rng.random(200_000) for side in ("text", "vision") for n in "ab"}
    hub.open, hub.body = True, safetensors.numpy.save(tensors)
    wanted = {name: each for name, each in tensors.items() if name.startswith("vision")}
    header = {
        name: {
            "dtype": "F64",
            "shape": [200_000],
            "data_offsets": [n * 1_600_000, (n + 1) * 1_600_000],
        }
        for n, name in enumerate(wanted)
    }
    text = json.dumps(header, sort_keys=True).encode()
    text += b" " * (-len(text) % 8)
    part = len(text).to_bytes(8, "little") + text + b"".join(e.tobytes() for e in wanted.values())
    files = {IMAGE_WEIGHTS: Published(len(part), hashlib.sha256(part).hexdigest(), "vision.")}
    return replace(IMAGE_TEXT, revision="1" * 40, files=files), wanted


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_one_tower_is_fetched_alone_and_goes_on_after_a_cut(hub, towers, honours_ranges):
    checkpoint, wanted = towers
    hub.honours_ranges, hub.cut_at = honours_ranges, len(hub.body) - 1_000_000
    with pytest.raises(ModelUnavailable, match="Check the connection"):
        fetch(checkpoint, None, SILENT)
    assert 0 < (left := missing_bytes(checkpoint, None)) < 2_100_000
    assert not is_at_hand(checkpoint, None)
    hub.cut_at = None
    found = safetensors.numpy.load_file(fetch(checkpoint, None, SILENT))
    assert found.keys() == wanted.keys()
    assert all(np.array_equal(found[name], wanted[name]) for name in wanted)
    assert hub.sent == (left if honours_ranges else len(hub.body))
    assert is_at_hand(checkpoint, None)


def test_the_whole_file_serves_for_its_parts(hub, towers, tmp_path):
    checkpoint, _ = towers
    whole = fetch(checkpoint, None, SILENT, WEIGHTS)
    hub.open = False
    assert fetch(checkpoint, None, SILENT) == fetch(checkpoint, whole.parent, SILENT) == whole
    assert not is_at_hand(checkpoint, tmp_path)
