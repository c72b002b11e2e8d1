"""The classifier on made-up embeddings, whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from fsl_desktop.embedding import backbones
from fsl_desktop.methods import folds
from fsl_desktop.methods.adaptive.classifier import AdaptiveLearner
from fsl_desktop.methods.adaptive.metric import fit_prototypes
from fsl_desktop.methods.base import Classifier, Prior, Task
from fsl_desktop.methods.cascade import Cascade, CascadeLearner
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.label_policy import ONE_LABEL
from fsl_desktop.methods.novelty import novelty_limit
from fsl_desktop.methods.space import Space
from fsl_desktop.methods.words.text_view import TEXT_VIEW
from fsl_desktop.review import accuracy
from fsl_desktop.support.arrays import one_hot
from fsl_desktop.training.loss import MetricPrototypes

PRIOR = Prior((64, 64), (0.5, 0.5), 0.12, 0.9)
MEANS = np.random.default_rng(0).standard_normal((12, 128))


def draw(counts, noise=1.0, seed=1, means=MEANS):
    labels = np.repeat(np.arange(len(counts)), counts)
    rows = means[labels] + noise * np.random.default_rng(seed).standard_normal((len(labels), 128))
    return Embeddings(rows.astype(np.float16)), labels


def task(examples, labels, **others):
    return replace(Task.of(examples, labels), **others)


def fit(made, prior=PRIOR):
    return AdaptiveLearner(prior).fit(made)


def recalls(classifier, rows, labels):
    guesses = classifier.score(rows).probabilities.argmax(1)
    return np.array([np.mean(guesses[labels == c] == c) for c in np.unique(labels)])


@pytest.mark.parametrize("count", [4, 60])  # fewer examples than dimensions, and more
def test_closeness_is_a_mahalanobis_distance_to_class_means(count):
    points, labels = draw([count] * 3)
    points, queries = (each.matrix / np.float32(16) for each in (points, draw([2] * 3, seed=2)[0]))
    means = np.stack([points[labels == c].mean(0) for c in range(3)])
    residuals = points - means[labels]
    metric = np.linalg.inv(np.eye(128) + residuals.T @ residuals / PRIOR.shrinkage)
    gaps = queries[:, None] - means
    expected = -np.einsum("qcd,de,qce->qc", gaps, metric, gaps)
    found = fit_prototypes(points, labels, PRIOR).closeness_of(queries)
    np.testing.assert_allclose(found - found[:, :1], expected - expected[:, :1], atol=2e-3)


def test_training_optimises_what_the_classifier_does():
    support, labels = draw([1, 3, 6])
    rows = np.concatenate([support.matrix, draw([2] * 3, seed=2)[0].matrix]).astype(np.float32)
    points = Space(rows.mean(0), PRIOR.view_sizes, np.array(PRIOR.view_weights)).points(rows)
    ours = fit_prototypes(points[:10], labels, PRIOR).closeness_of(points[10:])
    trained = MetricPrototypes(PRIOR)(torch.tensor(rows), torch.tensor(labels)).detach()
    np.testing.assert_allclose(ours, trained, atol=1e-3)


def test_one_example_holds_up_beside_five_hundred():
    classifier = fit(task(*draw([1, 500], 1.2)))
    assert recalls(classifier, *draw([100, 100], 1.2, seed=2)).min() >= 0.85


def test_duplicate_examples_change_nothing():
    rows, labels = draw([5, 5, 5], 2)
    again = np.r_[np.arange(15), [0] * 40]
    queries = draw([20] * 3, 2, seed=2)[0]
    once = fit(task(rows, labels)).score(queries)
    often = fit(task(rows[again], labels[again])).score(queries)
    np.testing.assert_allclose(often.probabilities, once.probabilities, atol=0.01)


@pytest.mark.parametrize("labels", [[0], [0, 0, 0], [0, 1], [0, 0, 1, 1]])
def test_identical_examples_give_finite_scores(labels):
    rows = draw([1])[0][[0] * len(labels)]
    scores = fit(task(rows, np.array(labels), folder=rows)).score(rows)
    np.testing.assert_allclose(scores.probabilities.sum(1), 1, atol=1e-5)
    assert np.isfinite(scores.novelty).all()


@pytest.mark.parametrize("with_folder", [False, True])
def test_a_single_class_finds_more_like_it(with_folder):
    rows, labels = draw([30] * 6, seed=2)
    classifier = fit(task(*draw([4]), folder=rows if with_folder else rows[:0]))
    unknown = classifier.score(rows).novelty > novelty_limit(0.5)
    assert unknown[labels == 0].mean() <= 0.2
    assert unknown[labels != 0].mean() >= 0.8


def test_the_folder_helps_at_one_example_a_class():
    rows, labels = draw([60, 40, 20, 10, 10], 2, seed=2)
    alone = task(*draw([1] * 5, 2))
    gain = recalls(fit(replace(alone, folder=rows)), rows, labels).mean()
    assert gain > recalls(fit(alone), rows, labels).mean() + 0.03


def test_the_view_that_tells_classes_apart_gains_weight():
    classifier = fit(task(*draw([8] * 4, means=MEANS * (np.arange(128) < 64))))
    assert classifier.space.weights[0] > 0.7


def test_none_of_these_makes_their_like_unknown():
    near = np.stack([MEANS[0], MEANS[1], MEANS[0] + 0.4 * MEANS[2]])
    rows, labels = draw([30] * 3, 0.7, seed=2, means=near)
    before = task(*draw([5, 5], 0.7), folder=rows)
    after = replace(before, negatives=draw([0, 0, 4], 0.7, seed=3, means=near)[0])
    unknown = [fit(each).score(rows).novelty > 1 for each in (before, after)]
    assert unknown[0][labels == 2].mean() < 0.6 < 0.9 <= unknown[1][labels == 2].mean()
    assert unknown[1][labels < 2].mean() <= 0.2


def test_strictness_orders_the_thresholds():
    assert np.inf == novelty_limit(0) > novelty_limit(0.1) > novelty_limit(0.5) > novelty_limit(1)


def estimates(made):
    left_out = fit(made).left_out
    return accuracy.estimates(left_out, made, ONE_LABEL, np.arange(made.class_count))


def test_estimates_count_only_fair_and_independent_examples():
    rows, labels = draw([10, 10, 3])
    found = estimates(task(rows, labels))
    assert {label: (e.right, e.tested) for label, e in found.items()} == {0: (10, 10), 1: (10, 10)}
    assert estimates(task(rows, labels, unbiased=labels == 1)).keys() == {1}
    assert estimates(task(rows, labels, takes=labels + 1)) == {}


def test_near_copies_do_not_flatter_the_estimate():
    rows, labels = draw([12, 12], means=0 * MEANS)  # nothing to learn
    copies = rows.matrix.repeat(3, 0) + 0.2 * np.random.default_rng(5).standard_normal((72, 128))
    found = estimates(task(Embeddings(copies.astype(np.float16)), np.repeat(labels, 3)))
    assert [each.tested for each in found.values()] == [12, 12]
    assert np.mean([each.share for each in found.values()]) < 0.75
    assert found[0].confused_with == [(1, 12 - found[0].right)]


def test_unfair_labels_leave_the_calibration_alone():
    rows, labels = draw([20] * 3, 4)
    biased = fit(task(rows, labels, unbiased=labels < 0)).calibration
    assert (biased.log_sharpness, biased.novelty_threshold) == (0, 0)
    assert fit(task(rows, labels)).calibration != biased


def test_folds_never_empty_a_class():
    labels = np.array([0, 1, 1, 1, 2, 2])
    masks = folds.folds(labels, np.array([0, 1, 2, 3, 4, 4]), 10)
    assert [np.flatnonzero(mask).tolist() for mask in masks] == [[1], [2], [3]]


def test_a_wrong_label_is_flagged():
    rows, labels = draw([10] * 3)
    labels[3] = 2
    left_out = fit(task(rows, labels)).left_out
    suspects, instead = accuracy.possible_mistakes(left_out, one_hot(labels, 3), ONE_LABEL, None)
    assert (suspects.tolist(), instead.tolist()) == ([3], [[True, False, False]])


def test_a_folder_of_one_class_is_not_unknown():
    rows, _ = draw([300], 1.5, seed=2)
    classifier = fit(task(*draw([5] * 4, 1.5), folder=rows))
    scores = classifier.score(rows)
    assert (scores.probabilities.argmax(1) == 0).mean() >= 0.98
    assert (scores.novelty > 1).mean() <= 0.15


def test_the_folder_weighs_the_views_at_one_example_a_class():
    """Three views carry the class. The others carry a clear split that says nothing of it."""
    rng, prior = np.random.default_rng(0), replace(backbones.resolve().prior, centre=())
    labels, night = np.arange(200) % 4, rng.integers(2, size=200)
    views = [
        rng.standard_normal((4, size))[labels if place < 3 else night]
        + 2 * rng.standard_normal((200, size))
        for place, size in enumerate(prior.view_sizes)
    ]
    rows = Embeddings(np.hstack(views).astype(np.float32))
    even = replace(prior, view_weights=(1 / 13,) * 13, gate_usual=(0.0,) * 13)
    task = Task.of(rows[:4], labels[:4], rows[4:])
    gated, plain = (fit(task, each) for each in (even, replace(even, gate=())))
    assert gated.space.weights[:3].sum() > 2 * plain.space.weights[:3].sum()


def test_a_folder_that_clusters_by_something_else_gets_no_share():
    rng, labels = np.random.default_rng(0), np.arange(103) % 3
    prior = replace(backbones.resolve("conv4").prior, least_reach=0.6)
    rows = rng.standard_normal((3, 64))[labels] + 0.5 * rng.standard_normal((103, 64))
    places = 3 * rng.standard_normal((12, 64))[rng.integers(12, size=103)]
    plain, placed = (
        AdaptiveLearner(prior).fit(Task.of(each[:3], labels[:3], each[3:])).folder_share
        for each in (Embeddings(rows.astype("f4")), Embeddings((rows + places).astype("f4")))
    )
    assert (plain, placed) == (prior.first_folder_share, 0)


def test_a_quick_refit_learns_a_label_in_the_same_space_until_much_has_changed():
    learner, (examples, labels) = AdaptiveLearner(replace(PRIOR, stretch=1)), draw([30] * 3)
    folder, odd = draw([20] * 3, seed=2)[0], draw([0, 0, 0, 1])[0]
    first = learner.fit(task(examples, labels, folder=folder))
    taught = task(Embeddings.joined([examples, odd]), np.append(labels, 1), folder=folder)
    second = learner.refit(taught, first)
    assert second.space is first.space
    assert second.score(odd).novelty < first.score(odd).novelty
    assert second.score(odd).probabilities.argmax() == 1
    for changed in (draw([30, 30, 29, 1]), draw([33] * 3)):
        assert learner.refit(task(*changed, folder=folder), second).space is not first.space


def test_with_very_many_examples_only_the_thorough_fit_guesses(monkeypatch):
    learner = AdaptiveLearner(replace(PRIOR, lasting_folder_share=0.4))
    taught = task(*draw([5] * 3), folder=draw([20] * 3, seed=2)[0])
    assert learner.refit(taught, None).with_folder
    monkeypatch.setattr("fsl_desktop.methods.adaptive.classifier._MOST_FOR_QUICK_GUESSES", 14)
    assert (thorough := learner.fit(taught)).with_folder
    assert not learner.refit(taught, thorough).with_folder


@pytest.mark.parametrize("read", [0, 0.5, 1])
def test_asking_for_the_tower_gives_what_each_image_would_get_alone(read):
    own = replace(PRIOR, view_sizes=(64,), view_weights=(1.0,))
    learner = CascadeLearner(AdaptiveLearner(own), 64, AdaptiveLearner(PRIOR), ONE_LABEL)
    views = {"own": slice(0, 64), TEXT_VIEW: slice(64, 128)}
    both = replace(draw([20] * 3, 3, seed=2)[0], views=views)
    cascade, alone = learner.fit(task(*draw([5] * 3, 3))), both.narrowed(64)
    gets = cascade.needs_tower(alone) & (np.arange(60) < 60 * read)
    assert not gets.all()
    assert gets.any() == bool(read)
    expected = np.where(gets[:, None], *(cascade.score(e).probabilities for e in (both, alone)))
    for score in (Cascade.score_asking, Classifier.score_asking):
        found = score(cascade, alone, lambda _: (gets, both[gets] or None))
        np.testing.assert_allclose(found.probabilities, expected, atol=1e-5)
