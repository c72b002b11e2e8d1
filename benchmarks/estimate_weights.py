"""Fit the weights of `review/coverage.py`, and try them on domains that were left out.

    python benchmarks/estimate_weights.py TRAIN

TRAIN holds <domain>/<class>/<image>. The shipped heads have seen such pictures, so most tasks are
made harder: the classes are moved closer together, or an unrelated picture is mixed into each.
"""

import itertools
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.combination import Combination
from fsl_desktop.embedding.embedder import embed_files
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.embedding.tower import trained_tower
from fsl_desktop.media.class_layout import class_folders
from fsl_desktop.methods.base import Scores, Task
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.untaught import NOVELTY_RANGE
from fsl_desktop.review import coverage, groups
from fsl_desktop.review.coverage import Coverage, log_odds
from fsl_desktop.review.estimate import FREEDOM, SHIFTS, Checked, estimate
from fsl_desktop.review.layout import principal_axes
from fsl_desktop.review.suggest import suggest
from fsl_desktop.support.progress import SILENT

BACKBONE, TASKS, FOLDS, ANSWERS = backbones.resolve(), 180, 3, 24
STARTS = ("random", "one", "alike", "half", "random", "half", "rounds", "groups", "groups")


class Trial(NamedTuple):
    start: str
    signs: np.ndarray
    grouped_share: float
    scores: Scores
    is_right: np.ndarray
    is_taught: np.ndarray

    def known(self, weights):
        """Its coverage, and of the images that are not unknown: their confidence and outcome."""
        own, is_known = (
            Coverage.by(self.signs, self.scores.novelty, self.grouped_share, weights),
            self.scores.novelty <= 1,
        )
        scores = own.untaught.tempered(self.scores) if own.untaught else self.scores
        return own, scores.probabilities.max(1)[is_known], self.is_right[is_known]


def read(folder):
    classes = [*class_folders(folder).values()]
    paths = [path for each in classes for path in each]
    own, tower = (embed_files(e, Hardware(), paths, SILENT)[1] for e in (BACKBONE, trained_tower()))
    return own.beside(tower), np.repeat(np.arange(len(classes)), [*map(len, classes)])


def harder(rows, labels, foreign, rng):
    matrix, added = (
        rows.matrix.astype(np.float32),
        rng.choice(foreign.matrix, len(rows)).astype(np.float32),
    )
    means = np.stack([matrix[labels == label].mean(0) for label in np.unique(labels)])
    matrix -= rng.choice([0, 0, 0, 0.3, 0.5, 0.65]) * (means - means.mean(0))[labels]
    added, gain = added - added.mean(0), rng.choice([0, 0, 0, 0.7, 1.2])
    for view in rows.views.values():
        matrix[:, view] += (
            gain * added[:, view] * matrix[:, view].std(0).mean() / added[:, view].std(0).mean()
        )
    return Embeddings(matrix, rows.views)


def drawn(start, rows, labels, rng):
    """The places of the examples and of the folder."""
    ways = rng.choice([2, 3, 3, 4, 5, 5, 7] if start == "half" else [2, 3, 4, 5, 5, 7, 7, 10, 12])
    more = round(ways * rng.uniform(0.4, 2)) * (start == "half")
    if start == "groups":
        ways, more = rng.choice([0, 0, 2]), ways
    chosen = rng.permutation(labels.max() + 1)[: ways + more]
    taught = chosen[: min(ways, len(chosen) - bool(more))]
    shots = {"one": 1, "rounds": 2, "random": rng.choice([2, 3, 5, 5])}.get(
        start, rng.choice([2, 5, 5, 5])
    )
    are_alike, examples, folder = (
        start == "alike" or (start == "half" and rng.random() < 0.6),
        [],
        [],
    )
    for label, share in zip(
        chosen,
        rng.permutation(np.geomspace(1, rng.choice([0.15, 0.5, 1]), len(chosen))),
        strict=True,
    ):
        members, count = rng.permutation(np.flatnonzero(labels == label)), shots * (label in taught)
        if are_alike:
            tokens = rows[members].view("token 3")
            members = members[np.linalg.norm(tokens - tokens[0], axis=1).argsort()]
        examples += [*members[:count]]
        folder += [*rng.permutation(members[count:])[: max(2, int((len(members) - count) * share))]]
    return np.array(examples, int), rng.permutation(folder)


def with_named_groups(rows, labels, examples, folder, rng):
    """A person names the groups in turn. Half go on at the first that is of a kind with a name."""
    own = rows.narrowed(BACKBONE.prior.dimensions).matrix
    points = BACKBONE.prior.space(own[folder].mean(0)).points(own)
    reduced = (points - points[folder].mean(0)) @ principal_axes(points[folder])
    count, is_hasty = groups.default_count(len(folder)), rng.random() < 0.5
    for members in groups.similar_groups(reduced[folder], count, reduced[examples]):
        typical = folder[members[: groups.TYPICAL]]
        kind = np.bincount(labels[typical]).argmax()
        if is_hasty and kind in labels[examples]:
            break
        examples = np.r_[examples, typical[labels[typical] == kind]]
    return examples, folder[~np.isin(folder, examples)]


def trials_of(rows, labels, others, rng):
    for start in np.resize(STARTS, TASKS):
        own = harder(rows, labels, others[rng.integers(len(others))], rng)
        examples, folder = drawn(start, own, labels, rng)
        given = len(examples)
        if start == "groups":
            examples, folder = with_named_groups(own, labels, examples, folder, rng)
        grouped = len(examples) - given
        model = Combination(BACKBONE, is_automatic=rng.random() < 0.7)
        own = own if model.is_automatic else own.narrowed(BACKBONE.prior.dimensions)
        for turn in range({"rounds": 4, "groups": 3}.get(start, 1)):
            if len(folder) < 20 or len({*labels[examples]}) < 2:
                break
            classes, columns = np.unique(labels[examples], return_inverse=True)
            fitted = model.learner().fit(task := Task.of(own[examples], columns, own[folder]))
            shares, novelty = scores = fitted.score(task.folder)
            if (novelty <= 1).sum() >= 10:
                truth, signs = labels[folder], coverage.signs(fitted, task, scores)
                yield Trial(
                    f"{start}, later" if turn else start,
                    signs,
                    grouped / len(examples),
                    scores,
                    classes[shares.argmax(1)] == truth,
                    np.isin(truth, classes),
                )
            doubts = {"margin": np.diff(np.sort(shares)[:, -2:])[:, 0], "novelty": novelty}
            points, none = fitted.space.points(task.folder.matrix), np.zeros(len(folder), bool)
            asked = suggest(2 * len(classes), doubts, 1, none, points.__getitem__)
            examples, folder = np.r_[examples, folder[asked]], np.delete(folder, asked)


def minimum(loss, count):
    values = torch.zeros(count, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([values], max_iter=80, line_search_fn="strong_wolfe")

    def step():
        optimiser.zero_grad()
        (total := loss(values)).backward()
        return total

    optimiser.step(step)
    return tuple(values.detach().numpy().round(2).tolist())


def regression(trials, figures, outcomes):
    """Logistic, on the signs and each image's own figure. Every trial counts alike."""
    sizes = [*map(len, figures)]
    rows = np.c_[np.repeat([each.signs for each in trials], sizes, 0), np.concatenate(figures)]
    rows, wanted, shares = map(
        torch.tensor, (rows, np.concatenate(outcomes) * 1.0, 1 / np.repeat(sizes, sizes))
    )
    return minimum(
        lambda line: functional.binary_cross_entropy_with_logits(
            rows @ line, wanted, shares, reduction="sum"
        ),
        rows.shape[1],
    )


def shift_loss(trials, weights):
    """A function of each trial's middle and the logs of its spread: how badly those fit."""
    # How likely each trial's outcomes are at each shift.
    fits = [
        -np.logaddexp(0, (own.odds(sure) + SHIFTS[:, None]) * np.where(right, -1, 1)).sum(1)
        for own, sure, right in (each.known(weights) for each in trials)
    ]
    fits, shifts = torch.tensor(np.array(fits)), torch.tensor(SHIFTS)

    def loss(middle, below, above):
        scaled = (shifts - middle) / torch.where(shifts < middle, below, above).exp()
        prior = -(FREEDOM + 1) / 2 * (scaled**2 / FREEDOM).log1p()
        return -(prior.log_softmax(1) + fits).logsumexp(1).sum()

    return loss


def by_signs(trials):
    novelties = [each.scores.novelty.clip(*NOVELTY_RANGE) for each in trials]
    weights = coverage.WEIGHTS._replace(
        untaught=regression(trials, novelties, [~e.is_taught for e in trials])
    )
    _, confidences, outcomes = zip(*(each.known(weights) for each in trials), strict=True)
    weights = weights._replace(right=regression(trials, [*map(log_odds, confidences)], outcomes))
    loss, signs = shift_loss(trials, weights), torch.tensor(np.array([e.signs for e in trials]))
    spreads = minimum(
        lambda values: values.square().sum() + loss(0, *(values.view(2, -1) @ signs.T)[..., None]),
        2 * (count := signs.shape[1]),
    )
    return weights._replace(below=spreads[:count], above=spreads[count:])


def with_grouped(trials, weights):
    """The other weights stay, so that other projects' ranges do not widen."""
    weights = weights._replace(grouped=(0, 0, 0))
    loss, shares = shift_loss(trials, weights), torch.tensor([e.grouped_share for e in trials])
    start = torch.tensor(
        np.array([[0, e.signs @ weights.below, e.signs @ weights.above] for e in trials])
    )
    grouped = minimum(
        lambda values: (
            values.square().sum() + loss(*(start.T + values[:, None] * shares)[..., None])
        ),
        3,
    )
    return weights._replace(grouped=grouped)


def fitted(trials):
    weights = by_signs([each for each in trials if not each.grouped_share])
    return with_grouped([each for each in trials if each.grouped_share], weights)


def figures(trial, weights, rng):
    """Error; the truth is not under the interval, or is in it; its width; the same when checked."""
    own, sure, right = trial.known(weights)
    odds, truth, none = own.odds(sure), right.mean(), np.zeros(0)
    low, value, high, *_ = estimate(odds, own.spread, Checked(none, none))
    tested, rest = np.split(rng.permutation(len(odds)), [min(ANSWERS, len(odds) // 3)])
    after = estimate(odds[rest], own.spread, Checked(odds[tested], right[tested]))
    after = after.among(right[tested].sum(), (~right[tested]).sum())
    before = abs(value - truth), truth >= low - 0.02, low <= truth <= high, high - low
    return *before, after.low <= truth <= after.high, after.high - after.low, own.untaught_share


def report(domains, rng):
    rows = defaultdict(list)
    for fold in range(FOLDS):
        weights = fitted([e for n, own in enumerate(domains) if n % FOLDS != fold for e in own])
        for trial in itertools.chain(*domains[fold::FOLDS]):
            rows[trial.start].append(figures(trial, weights, rng))
    print(" " * 14, "   error     held  covered    width  checked    width untaught")
    for start, each in rows.items():
        print(f"{start:14}", *(f"{100 * mean:8.1f}" for mean in np.mean(each, 0)))
    print(fitted([*itertools.chain(*domains)]))


def main(root):
    rng, data = np.random.default_rng(0), [*map(read, sorted(root.iterdir()))]
    others = ([rows for rows, _ in data if rows is not own] for own, _ in data)
    report([[*trials_of(*own, rest, rng)] for own, rest in zip(data, others, strict=True)], rng)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
