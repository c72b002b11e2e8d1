import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import TAUGHT
from PIL import Image, ImageDraw
from timm.layers import AttentionPoolLatent

from fsl_desktop import Labeler
from fsl_desktop.embedding import backbones, device_trials, devices
from fsl_desktop.embedding.cache.store import NO_ROW, keys_of
from fsl_desktop.embedding.embedder import Embedder, EmbeddingRequest
from fsl_desktop.embedding.encoder import BackboneEncoder, Hardware
from fsl_desktop.embedding.model_files import fetch
from fsl_desktop.embedding.networks.head import Head
from fsl_desktop.embedding.networks.network import build
from fsl_desktop.embedding.runtimes.attention import OneQueryPool
from fsl_desktop.embedding.runtimes.cpu import CpuRuntime, prepared_graph
from fsl_desktop.embedding.runtimes.gpu import GpuRuntime
from fsl_desktop.embedding.runtimes.smoothing import channel_sizes, smooth
from fsl_desktop.embedding.runtimes.token_merging import MergedBlocks
from fsl_desktop.media.decode import decode
from fsl_desktop.media.framing import WHOLE, Region, frame
from fsl_desktop.support.arrays import unit
from fsl_desktop.support.progress import SILENT

DEFAULT = backbones.resolve()


@pytest.fixture(scope="module")
def weights():
    return fetch(DEFAULT.base, None, SILENT)


@pytest.fixture(scope="module")
def pixels(leaves):
    return np.stack([frame(decode(paths[0]).image, DEFAULT.size) for paths in leaves.values()])


def test_the_shipped_part_is_small_and_every_tensor_is_trained(weights):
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


def test_the_cpu_reads_white_pages_as_it_does_other_pictures(weights):
    """Most of their patches are the same, so that rounding errors add up."""
    rng, pages = np.random.default_rng(0), []
    for lines in range(3, 33, 5):
        pen = ImageDraw.Draw(page := Image.new("RGB", (760, 1000), "white"))
        for top in rng.uniform(40, 900, lines):
            pen.text((60, top), "some words " * rng.integers(1, 6), "black", font_size=18)
        pages.append(DEFAULT.frame(page))
    exact = build(DEFAULT, weights)(torch.tensor(np.stack(pages))).numpy()
    found = CpuRuntime(prepared_graph(DEFAULT, None, SILENT)).embed(np.stack(pages))
    points = DEFAULT.prior.space(exact.mean(0)).points
    assert (points(found) * points(exact)).sum(1).mean() > 0.85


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


def test_a_small_odd_thing_keeps_its_own_token():
    class Block(torch.nn.Module):
        norm1 = torch.nn.Identity()

        def forward(self, tokens, attn_mask):
            seen.append((tokens[0], attn_mask[0].exp()))
            return 2 * tokens

    seen, rng = [], np.random.default_rng(0)
    tokens = torch.tensor(np.float32(1 + 0.01 * rng.standard_normal((1, 65, 8))))
    tokens[0, 40] = odd = torch.tensor([1.0, -1] * 4)
    found = MergedBlocks([Block()], 64, 12, 0.8)(tokens)
    [(merged, sizes)] = seen
    assert len(merged) == 12
    assert sizes.sum().item() == pytest.approx(65)
    for alone in (tokens[0, 0], odd):
        assert sizes[(merged == alone).all(1)].tolist() == [1]
    assert torch.allclose(found, 2 * tokens, atol=0.05)
    clutter = torch.tensor(np.float32(rng.standard_normal((1, 65, 99))))
    assert torch.allclose(MergedBlocks([Block()], 64, 12, 0.8)(clutter), 2 * clutter)


def test_smoothing_changes_nothing_before_the_rounding(weights, pixels):
    trunk, given = build(DEFAULT, weights).trunk, torch.tensor(pixels[:1])
    expected = trunk(given)[-1]
    smooth(trunk.model, channel_sizes(trunk.model, lambda: trunk(given)), r"\.[01]\.|fc2")
    assert torch.allclose(trunk(given)[-1], expected, atol=0.01)


def test_the_shorter_attention_pool_gives_the_same():
    torch.manual_seed(0)
    pool, tokens = AttentionPoolLatent(32, num_heads=4).requires_grad_(False), torch.randn(1, 9, 32)
    assert torch.allclose(OneQueryPool(pool)(tokens), pool(tokens), atol=1e-5)
