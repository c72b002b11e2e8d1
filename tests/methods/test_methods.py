import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import TAUGHT, kind_of, rows, run
from PIL import Image, ImageDraw

from fsl_desktop import FslError, Labeler
from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.combination import Combination
from fsl_desktop.embedding.embedder import embed_files
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.exchange.onnx.model import Scoring
from fsl_desktop.methods.base import Task
from fsl_desktop.methods.catalogue import METHODS
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.neural.loading import load
from fsl_desktop.project import edits, model_choice
from fsl_desktop.support.paths import resource
from fsl_desktop.support.progress import SILENT
from fsl_desktop.training import evaluate
from fsl_desktop.training.compare import compare
from fsl_desktop.training.sampling import by_class, sample

NEURAL = [name for name, entry in METHODS.items() if entry.module]


def logits(name, examples, labels, queries):
    method = load(METHODS[name], len(examples[0]), {})
    learned = method.learn(torch.tensor(examples).float(), torch.tensor(labels))
    return method(learned, torch.tensor(queries).float()).detach().numpy()


def test_the_weightless_methods_follow_their_formulas():
    given = [[1, 0], [3, 0], [0, 2]], [0, 0, 1], [[3, 4]]
    assert logits("prototypical", *given).tolist() == [[-17, -13]]
    assert logits("nearest", *given).tolist() == [[-16, -13]]
    assert logits("prototypical-cosine", *given)[0] == pytest.approx([20 * 0.6, 20 * 0.8])
    attention = np.array([2 * np.exp(20 * 0.6), np.exp(20 * 0.8)])
    assert np.exp(logits("matching", *given)[0]) == pytest.approx(attention / attention.sum(), 1e-4)


@pytest.mark.parametrize("name", [name for name in NEURAL if METHODS[name].has_weights])
def test_training_reaches_every_weight(name):
    torch.manual_seed(0)
    method = load(METHODS[name], 8, {}).train()
    optimiser, labels = torch.optim.Adam(method.parameters()), torch.arange(12) % 3
    for _ in range(20):  # the first steps open the layers that start at zero
        optimiser.zero_grad()
        method.loss(torch.randn(12, 8), labels, torch.randn(12, 8), labels).backward()
        optimiser.step()
    assert not [key for key, each in method.named_parameters() if not each.grad.any()]


@pytest.mark.parametrize("name", METHODS)
def test_every_method_keeps_the_contract(name, leaves, labeler):
    ours = Labeler(method=name).fit({kind: leaves[kind][:5] for kind in TAUGHT})
    paths = [path for kind in TAUGHT for path in leaves[kind][5:]]
    answers = ours.predict(paths)
    assert sum(each.label == kind_of(each.path) for each in answers) >= 24
    assert all(sum(each.probabilities.values()) == pytest.approx(1, 1e-5) for each in answers)
    assert ours.predict(paths[-1:]) == answers[-1:]
    negatives = ours.predict(leaves["Ginkgo"])
    assert np.median([e.novelty for e in negatives]) > np.median([e.novelty for e in answers])
    embeddings = embed_files(backbones.resolve(), Hardware(), paths, SILENT)[1]
    classifier = ours._session.learning.fit.classifier
    together = classifier.score(embeddings)
    assert together.probabilities[0] == pytest.approx(
        [*answers[0].probabilities.values()], abs=1e-3
    )
    with torch.no_grad():
        exported = Scoring(classifier, [backbones.resolve().shape])(
            torch.zeros(1, 224, 224, 3), [torch.tensor(embeddings.matrix[:1]).float()]
        )
    for theirs, expected in zip(exported, together, strict=True):
        assert theirs.numpy() == pytest.approx(expected[0], abs=1e-3)
    [alone] = ours.fit({"Oak": leaves["Oak"][:1]}).predict(paths[:1])
    assert alone.probabilities == {"Oak": 1}


def test_the_shipped_weights_are_small_and_complete():
    shipped = resource("").glob("*.safetensors")
    assert max(path.stat().st_size for path in shipped) < 11_000_000
    for name in (backbones.DEFAULT, "conv4-omniglot"):
        for method, entry in METHODS.items():
            Combination(backbone := backbones.resolve(name), method).learner()  # which loads them
            assert bool(backbone.method_weights(method)) == entry.has_weights


def test_missing_weights_and_limits_are_named(leaves):
    with pytest.raises(FslError, match="no trained weights for the method “siamese”"):
        Labeler(backbone="pixels", method="siamese")
    with pytest.raises(FslError, match="Unknown method"):
        Labeler(method="best")
    with pytest.raises(FslError, match="at most 32 classes, and there are 33"):
        Labeler(method="blackbox").fit({str(n): leaves["Oak"][:1] for n in range(33)})


def test_a_project_keeps_its_method_and_goes_on_past_its_limit(session, leaves):
    project, [path] = session.project, leaves["Maple"][:1]
    session.apply(model_choice.choose(project, method="blackbox"))
    session.finish()
    [opened] = Labeler.open(project.path).predict([path])
    assert type(session.learning.fit.classifier.support.method).__name__ == "BlackBox"
    session.apply(model_choice.choose(project, method="adaptive"))
    assert Labeler.open(project.path).predict([path])[0].confidence != opened.confidence
    session.undo()
    many = [path for paths in leaves.values() for path in paths[5:11]]
    session.apply(edits.add_examples(project, {str(n): [each] for n, each in enumerate(many)}))
    session.finish()
    assert "at most 32 classes" in session.learning.method_problem
    assert len(session.learning.fit.classes) == 33


def test_episodes_are_balanced_and_share_no_image():
    labels, rng = np.arange(200) % 10, np.random.default_rng(0)
    episode = sample(by_class(labels), 4, 2, 3, rng)
    assert len(set(episode.images)) == 20
    own = np.concatenate([episode.support_labels, episode.query_labels])
    assert len({*zip(own, labels[episode.images], strict=True)}) == 4
    assert np.bincount(episode.support_labels).tolist() == [2] * 4
    turns = [episode.images[order] for order in episode.turns()]
    assert all((labels[each] == labels[episode.images]).all() for each in turns)
    assert {image for each in turns for image in each[8:]} == set(episode.images)


def test_evaluation_finds_chance_in_noise():
    learner = Combination(backbones.resolve("conv4"), "prototypical").learner()
    noise = np.random.default_rng(0).standard_normal((4000, 64))
    result = evaluate.evaluate(
        learner, Embeddings(noise), np.arange(4000) % 200, evaluate.Protocol(episodes=300)
    )
    assert result.accuracy == pytest.approx(20, abs=1.5)
    assert result.ci95 == pytest.approx(1.96 * 100 * (0.2 * 0.8 / 75 / 300) ** 0.5, rel=0.25)


def test_comparing_ranks_by_held_out_labels_and_keeps_copies_together():
    rng, labels = np.random.default_rng(0), np.arange(60) % 3
    backbone, noise = backbones.resolve("conv4"), rng.standard_normal((60, 64)).astype(np.float32)
    apart = {
        e.method: e
        for e in compare(
            backbone, Task.of(Embeddings(noise + 5 * np.eye(64)[labels]), labels), np.arange(60)
        )
    }
    assert apart["prototypical"].interval == pytest.approx((95.9, 100), abs=0.05)  # 60 of 60
    assert apart["prototypical"].confusion.sum(1).tolist() == [20, 20, 20]
    assert "no trained weights" in apart["relation"].problem
    doubled = Task.of(Embeddings(np.tile(noise, (2, 1))), np.tile(labels, 2))
    assert max(each.recall for each in compare(backbone, doubled, np.arange(120) % 60)) < 55
    with pytest.raises(FslError, match="too few labels"):
        next(compare(backbone, replace(doubled, unbiased=~doubled.unbiased), np.arange(120)))


@pytest.fixture(scope="module")
def scribbles(tmp_path_factory):
    """Made-up characters, each drawn eight times by a shaky pen."""
    root, rng = tmp_path_factory.mktemp("scribbles"), np.random.default_rng(0)
    for character in range(12):
        (root / str(character)).mkdir()
        corners = rng.uniform(20, 85, (6, 2))
        for drawing in range(8):
            paper = Image.new("1", (105, 105), 1)
            shaky = corners + rng.normal(0, 1.5, corners.shape) + rng.normal(0, 5, 2)
            ImageDraw.Draw(paper).line(shaky.ravel().tolist(), 0, 3)
            paper.save(root / str(character) / f"{drawing}.png")
    return root


def test_the_shipped_four_block_network_reads_new_characters(scribbles, capsys):
    def accuracy(backbone, method):
        shape = ["--ways", 10, "--shots", 1, "--episodes", 40, "--json"]
        assert run("evaluate", scribbles, "--backbone", backbone, "--method", method, *shape) == 0
        return json.loads(capsys.readouterr().out)["accuracy"]

    assert accuracy("conv4-omniglot", "prototypical") > 85 > 60 > accuracy("pixels", "nearest")
    assert run("evaluate", scribbles, "--backbone", "pixels", "--shots", 8) == 1
    assert "at least 9 readable images each, and there are 0" in capsys.readouterr().err


def test_an_interrupted_training_goes_on_to_the_same_weights(scribbles, tmp_path, monkeypatch):
    def train(out):
        shape = ["--ways", 5, "--shots", 1, "--queries", 2, "--episodes", 12]
        return run("train", scribbles, "--backbone", "conv4", "--out", tmp_path / out, *shape)

    def interrupt(result):
        seen.append(result.episode)
        if seen == [0, 6]:
            raise KeyboardInterrupt

    seen = []
    monkeypatch.setattr("fsl_desktop.training.pretrain.train_method._CHECK_EVERY", 6)
    monkeypatch.setattr("fsl_desktop.training.pretrain.train_method._VALIDATION_EPISODES", 2)
    monkeypatch.setattr("fsl_desktop.cli.train._validated", interrupt)
    assert [train("a.safetensors"), train("a.safetensors"), train("b.safetensors")] == [130, 0, 0]
    assert seen == [0, 6, 6, 12, 0, 6, 12]
    assert {path.name for path in tmp_path.iterdir()} == {"a.safetensors", "b.safetensors"}
    assert (tmp_path / "a.safetensors").read_bytes() == (tmp_path / "b.safetensors").read_bytes()


def test_a_method_is_trained_for_a_backbone_that_has_none(scribbles, tmp_path):
    out, labels = tmp_path / "w.safetensors", tmp_path / "o.csv"
    method = ["--method", "relation"]
    assert (
        run("train", scribbles, "--backbone", "pixels", *method, "--episodes", 5, "--out", out) == 0
    )
    assert backbones.resolve(out).key == backbones.resolve("pixels").key
    options = ["--examples", scribbles, "--backbone", out, *method, "--out", labels]
    assert run("label", scribbles / "3", *options) == 0
    assert {row["label"] for row in rows(labels).values()} == {"3"}
