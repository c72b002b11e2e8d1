"""Trains the automatic look: the image tower's head, and the classifier's numbers over both models.

    python benchmarks/train_auto.py TRAIN KEPT OUT.safetensors

TRAIN holds <domain>/<class>/<image>. Domains whose names agree up to a "~" share their pictures.
KEPT is a folder for the features. Each figure that it prints is of domains that were left out.
"""

import functools
import sys
from dataclasses import replace
from itertools import chain
from multiprocessing import Pool as Processes
from pathlib import Path

import numpy as np
import tower_features
from domains import SHOTS, Domain
from threadpoolctl import threadpool_limits

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.tower import PLAIN_TOWER
from fsl_desktop.embedding.views import TOWER_VIEWS
from fsl_desktop.methods.adaptive.calibration import SURE_MATCH
from fsl_desktop.methods.adaptive.classifier import AdaptiveLearner
from fsl_desktop.methods.base import Task
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.sharpness import log_sharpness
from fsl_desktop.support.arrays import one_hot, softmax
from fsl_desktop.training.pretrain.train_gate import train_gate
from fsl_desktop.training.pretrain.trees import Pool
from fsl_desktop.training.sampling import by_class

FOLDS, WAYS, TRIALS = 4, 10, 40
TASKS = dict(zip(SHOTS, (16, 9, 6), strict=True))
WHITENING = (0.6, 1, 1)  # by view: the power of the spread within classes that is taken out
FIRST_WEIGHTS = (0.12, 0.25, 0.05, 0.03)
LOST = 0.075  # the share of taught images that may be called unknown
# What the episodes choose, and between which values.
NUMBERS = {
    "stretch": (0.2, 1.8),
    "first_folder_share": (0.7, 1),
    "lasting_folder_share": (0.1, 0.5),
    "least_reach": (0.5, 0.72),
    "guess_rounds": (2, 5),
    "guess_pull": (0.5, 1),
    "guess_sharpness": (6, 16),
    "guess_shrinkage": (2, 10),
    "neighbour_trust": (0.7, 1),
    "one_sided_link": (0.1, 0.7),
    "shrinkage": (0.06, 0.2),
    "view_pull": (0.03, 0.12),
}
OWN = backbones.resolve().prior


def untrained(sizes, weights):
    return replace(
        OWN,
        view_sizes=(*OWN.view_sizes, *sizes),
        view_weights=(*((1 - sum(weights)) * each for each in OWN.view_weights), *weights),
        centre=(*OWN.centre, *[0.0] * sum(sizes)),
        gate_usual=(*OWN.gate_usual, *[0.0] * len(sizes)),
    )


def projections(domains):
    """Onto the main axes of the spread within classes, which is then evened out."""
    found = []
    for place, (view, power) in enumerate(zip(TOWER_VIEWS, WHITENING, strict=True)):
        scatter = 0
        for each in domains:
            rows = each.pooled[place]
            means = np.stack([rows[members].mean(0) for members in by_class(each.labels)])
            within = rows - means[each.labels]
            scatter = scatter + within.T @ within / len(rows) / rows.var(0).sum()
        energies, axes = np.linalg.eigh(scatter)
        gains = (np.maximum(energies, 0) / energies.mean() + 0.3) ** (-power / 2)
        found.append((axes * gains)[:, -view.size :].astype(np.float16))
    return found


def embedded(domain, head):
    views = (rows @ np.float32(each) for rows, each in zip(domain.pooled, head, strict=False))
    return np.hstack([domain.own, domain.pooled[0], *views])


def with_gate(domains, head):
    rows = [embedded(each, head) for each in domains]
    starts = np.cumsum([0, *map(len, rows)])
    pools = [
        Pool([start + members for members in by_class(each.labels)], "~" in each.name)
        for each, start in zip(domains, starts, strict=False)
    ]
    start = untrained([PLAIN_TOWER.prior.dimensions, *(e.size for e in TOWER_VIEWS)], FIRST_WEIGHTS)
    centre = np.mean([each.mean(0) for each in rows], 0)[OWN.dimensions :]
    start = replace(start, centre=(*OWN.centre, *(round(each, 4) for each in centre.tolist())))
    return train_gate(np.concatenate(rows), pools, start, 40, np.random.default_rng(0))


def episodes(rows, labels, shots, count, seed):
    """Each is a task, and its folder's true labels."""
    rng = np.random.default_rng([seed, shots])
    for number in range(count):
        classes = np.sort(rng.permutation(labels.max() + 1)[:WAYS])
        members = np.flatnonzero(np.isin(labels, classes))
        own = np.searchsorted(classes, labels[members])
        domain = Domain("", [*classes], members, own)
        examples, folder = next(domain.tasks(shots, 1, seed=[seed, number]))
        taught, unlabelled = (Embeddings(rows[members[each]]) for each in (examples, folder))
        yield Task.of(taught, own[examples], unlabelled), own[folder]


def accuracy(rows, labels, prior):
    """Per cent by shots, on other episodes than those that chose the numbers."""
    guess = AdaptiveLearner(prior).guess
    drawn = (episodes(rows, labels, shots, 2 * count, 1) for shots, count in TASKS.items())
    return [100 * np.mean([np.mean(guess(t, t.folder) == y) for t, y in each]) for each in drawn]


def with_numbers(prior, places):
    """`places` are from -1 to 1, within each number's range."""
    values = {
        n: np.interp(at, (-1, 1), e) for (n, e), at in zip(NUMBERS.items(), places, strict=True)
    }
    rounded = {n: round(float(v), None if n == "guess_rounds" else 3) for n, v in values.items()}
    return replace(prior, **rounded)


def confounded(rows, foreign, prior):
    """Each with an unrelated picture added, so that the folder has clusters that mislead."""
    added = np.random.default_rng(0).choice(foreign - foreign.mean(0), len(rows))
    for view in prior.space(prior.usual_centre).views:
        added[:, view] *= rows[:, view].std(0).mean() / added[:, view].std(0).mean()
    return rows + added


def trial_scores(rows, labels, prior, trials, foreign):
    """A smooth accuracy for each row of `trials`. A third of the episodes are confounded."""
    scores, mixed = np.zeros(len(trials)), confounded(rows, foreign, prior)
    for shots, count in TASKS.items():
        plain = episodes(rows, labels, shots, count - count // 3, 0)
        for task, truth in chain(plain, episodes(mixed, labels, shots, count // 3, 3)):
            fitted = {}  # the view weights are slow to find, and depend on one number alone
            for place, trial in enumerate(trials):
                learner = AdaptiveLearner(tried := with_numbers(prior, trial))
                if tried.view_pull not in fitted:
                    fitted[tried.view_pull] = learner.fit(replace(task, unbiased=~task.unbiased))
                classifier = learner.refit(task, fitted[tried.view_pull])
                shares = softmax(3 * np.log(classifier.score(task.folder).probabilities + 1e-12))
                scores[place] += shares[np.arange(len(truth)), truth].mean() / count
    return scores


def best_places(trials, scores):
    """The top of a parabola for each number, fitted to the mean of the domains' scores."""
    design = np.hstack([trials, trials**2 - (trials**2).mean(0)])
    centred, ridge = np.mean(scores, 0) - np.mean(scores), np.eye(design.shape[1])
    slopes, bends = np.split(np.linalg.solve(design.T @ design + ridge, design.T @ centred), 2)
    grid = np.linspace(-1, 1, 9)[:, None]
    # A pull to the middle, so that a number which hardly matters is not sent to an end.
    return grid[(grid * slopes + grid**2 * (bends - np.abs(slopes).mean() / 2)).argmax(0), 0]


def calibration_data(rows, labels, prior):
    """At five examples a class: logits with their labels, and novelty without and with a class."""
    learner, answers, novelties = AdaptiveLearner(prior), [], []
    for task, truth in episodes(rows, labels, 5, 12, 2):
        logits = np.log(learner.fit(task).score(task.folder).probabilities + 1e-30)
        padded = np.pad(logits, ((0, 0), (0, WAYS - task.class_count)), constant_values=-99)
        answers.append((padded, one_hot(truth, WAYS), np.full(len(truth), 1 / len(truth))))
        count = max(2, task.class_count * 2 // 3)
        fewer = task.part(task.labels < count)
        novelty = learner.fit(replace(fewer, has=fewer.has[:, :count])).score(task.folder).novelty
        novelties.append((novelty[truth < count], novelty[truth >= count]))
    return answers, novelties


def calibrated(prior, measured):
    answers = [each for own, _ in measured for each in own]
    novelties = [each for _, own in measured for each in own if len(each[1])]
    logits, has, weights = map(np.concatenate, zip(*answers, strict=True))
    shift = log_sharpness(logits, has, 0.25, 100 * weights, 8)
    limits = np.linspace(0, 2, 201)
    lost, caught = np.mean([[(e[:, None] > limits).mean(0) for e in pair] for pair in novelties], 0)
    best = np.abs(lost - LOST).argmin()
    print(f"unknown: {caught[best]:.1%} of the untaught, and {lost[best]:.1%} of the taught")
    # Left-out examples undo about half of any shift of the default.
    return replace(
        prior,
        log_sharpness=round(prior.log_sharpness + shift, 3),
        novelty_shift=round(prior.novelty_shift + 2 * SURE_MATCH * (1 - float(limits[best])), 3),
    )


def main(train, kept, out):
    tower, folders = tower_features.load_tower(), sorted(train.iterdir())
    domains = [tower_features.features(each, kept, tower) for each in folders]
    sources = sorted({each.name.partition("~")[0] for each in domains})
    fold_of = [sources.index(each.name.partition("~")[0]) % FOLDS for each in domains]

    @functools.cache
    def trained_without(fold):
        others = [each for each, own in zip(domains, fold_of, strict=True) if own != fold]
        return (head := projections(others)), with_gate(others, head)

    heads, gated = zip(*map(trained_without, fold_of), strict=True)
    data = [(embedded(e, head), e.labels) for e, head in zip(domains, heads, strict=True)]
    trials = np.random.default_rng(0).integers(-1, 2, (TRIALS, len(NUMBERS)))
    with Processes(initializer=threadpool_limits, initargs=(1,)) as processes:

        def each_domain(work, priors):
            jobs = (
                (rows[:, : p.dimensions], y, p) for (rows, y), p in zip(data, priors, strict=True)
            )
            return processes.starmap(work, jobs, 1)

        jobs = (
            (*own, prior, trials, data[place - len(data) // 2][0])
            for place, (own, prior) in enumerate(zip(data, gated, strict=True))
        )
        scores = np.array(processes.starmap(trial_scores, jobs, 1))
        places = [best_places(trials, scores[np.not_equal(fold_of, fold)]) for fold in fold_of]
        numbered = [*map(with_numbers, gated, places)]
        stages = {
            "the backbone alone": [OWN] * len(domains),
            "with the tower's embedding": [untrained([PLAIN_TOWER.prior.dimensions], [0.3])]
            * len(domains),
            "with its head": [
                untrained(e.view_sizes[len(OWN.view_sizes) :], FIRST_WEIGHTS) for e in gated
            ],
            "with the gate, by episodes": gated,
            "and the other numbers": numbered,
        }
        for title, priors in stages.items():
            print(f"{title:30}", np.mean(each_domain(accuracy, priors), 0).round(1), flush=True)
        measured = each_domain(calibration_data, numbered)
    head, prior = trained_without(None)
    prior = calibrated(with_numbers(prior, best_places(trials, scores)), measured)
    print(replace(prior, centre=()))
    samples = [path for each in folders for path in sorted(each.glob("*/*"))[::100]]
    tensors = {f"projections.{place}": np.ascontiguousarray(e) for place, e in enumerate(head)}
    tensors["channel_sizes"] = tower_features.channel_sizes(tower, samples).astype(np.float16)
    out.write_bytes(backbones.with_weights(PLAIN_TOWER, tensors, prior).trained)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
