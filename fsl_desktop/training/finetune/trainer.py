"""Fine-tuning a copy of a backbone on a project's labels, and finding out whether that helps."""

from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fsl_desktop.embedding import backbones, devices
from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.combination import Combination
from fsl_desktop.embedding.networks.network import build
from fsl_desktop.errors import FslError
from fsl_desktop.methods.base import Task
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.folds import balanced
from fsl_desktop.methods.neural.prototypical import Prototypical
from fsl_desktop.support.arrays import Array, chunks, one_hot
from fsl_desktop.support.progress import SILENT
from fsl_desktop.training import holdout
from fsl_desktop.training.finetune.calibration import HeldOutScores
from fsl_desktop.training.finetune.close_features import CloseFeatures
from fsl_desktop.training.finetune.frozen_features import FrozenFeatures
from fsl_desktop.training.finetune.plan import FOLDS, Goal, Labelled, Point, TuningRecipe, Verdict
from fsl_desktop.training.finetune.tunable import cut
from fsl_desktop.training.holdout import Paired
from fsl_desktop.training.loop import run_episodes
from fsl_desktop.training.loss import several_labels_loss
from fsl_desktop.training.sampling import by_class, sample

_MOST_JUDGED = 300  # labels; but six a class, where there are many classes
_LEAST_TO_CALIBRATE = 6  # held-out labels
_CHECKS = 2  # of a fold's held-out labels, for the curve. Only the last counts.
_WARM_UP = 3
_SHARPNESS = 5.0


def finetune(
    start: Combination,
    weights: Path | None,
    labelled: Labelled,
    recipe: TuningRecipe,
    goal: Goal,
    device: str,
) -> Iterator[Point | Verdict | Backbone]:
    """For a helper process. A tuned backbone, if there is one, comes last."""
    try:
        device = devices.for_torch("auto" if device == "webgpu" else device)
        tuning = _Tuning(start, weights, labelled, recipe, device)
        if goal is not Goal.OVERRULE:
            verdict = yield from tuning.compare()
            yield verdict
            if goal is Goal.WIN and not verdict.wins:
                return
        tuning.calibrate()
        yield from tuning.train_on_all()
        yield tuning.result()
    except RuntimeError as error:
        if "out of memory" not in str(error):  # MPS has no class for this error, only the words
            raise
        raise FslError("The GPU is out of memory. Use smaller episodes, or the CPU.") from error


class _Tuning:
    def __init__(
        self,
        start: Combination,
        weights: Path | None,
        labelled: Labelled,
        recipe: TuningRecipe,
        device: str,
    ) -> None:
        self._start, self._recipe, self._device = start.backbone, recipe, device
        self._method, self._policy = start.method, start.policy
        self._learner = start.picture_learner()
        square = replace(start.backbone, is_close=False)  # so that pictures can go in batches
        self._model = cut(build(square, weights).to(device))
        self._frozen_features = FrozenFeatures(
            self._model, labelled.pictures, square, recipe.flips, device
        )
        self._close_features = None
        if start.backbone.is_close:
            self._close_features = CloseFeatures(
                start.backbone, weights, self._model.network, labelled.pictures, device
            )
        self._labelled, self._labels = labelled, labelled.labels
        self._episodes_done = 0
        self._held_out = HeldOutScores(self._start.prior)
        self._judged = balanced(self._labels, max(_MOST_JUDGED, 6 * (self._labels.max() + 1)))
        self._untuned = self._embed(self._judged)
        self._groups, self._folds = self._split()

    def _split(self) -> tuple[Array, list[tuple[Array, Array]]]:
        """The judged labels' groups. For each fold, a mask over all labels and one over those."""
        labelled, judged = self._labelled, self._judged
        groups = holdout.lookalike_groups(labelled.points, labelled.labels, labelled.groups)
        masks = holdout.folds_of_unlike(labelled.points, labelled.labels, groups, FOLDS)
        has = labelled.has[judged]
        # A class's every judged label may fall in one fold, which then has no example of it.
        outs = [e[judged] & ~(has & ~has[~e[judged]].any(0)).any(1) for e in masks]
        return groups[judged], list(zip(masks, outs, strict=True))

    def calibrate(self) -> None:
        """By one fold, where no comparison was made."""
        mask, out = self._folds[0]
        labels, trainable = self._labels[self._judged], np.bincount(self._labels[~mask]) > 1
        is_due = not (self._held_out or self._policy.allows_several)
        if is_due and out.sum() >= _LEAST_TO_CALIBRATE and trainable.sum() > 1:
            done = self._episodes_done
            deque(self._train(0, ~mask, self._recipe.fold_episodes), 0)
            self._held_out.add(self._untuned, self._embed(self._judged), labels, out)
            self._episodes_done = done

    def compare(self) -> Generator[Point, None, Verdict]:
        """Each fold is held out from a training of its own, until the result is clear."""
        judged, groups, outs = self._judged, self._groups, [out for _, out in self._folds]
        labels = self._labels[judged]
        tested = np.any([np.zeros(len(judged), bool), *outs], axis=0)
        if not holdout.can_tell(labels[tested], groups[tested]):
            return Verdict()
        before, after = np.zeros((2, len(judged)))
        right = self._credit
        measure = "The share of right labels" if self._policy.allows_several else "Mean recall"

        def paired(among: Array, other: Array) -> Paired:
            return Paired.of(labels[among], groups[among], before[among], other[among])

        for out in outs:
            before[out] = right(self._untuned, out)
        if not paired(tested, np.ones_like(before)).wins:
            return Verdict(paired(tested, before), has_room=False, measure=measure)
        done, episodes = np.zeros(len(judged), bool), self._recipe.fold_episodes
        checks = set(np.linspace(0, episodes, _CHECKS + 1).astype(int))
        for fold, (mask, out) in enumerate(self._folds):
            if not out.any():
                continue
            yield Point(fold, self._episodes_done, recall=paired(out, before).before)
            for count, point in enumerate(self._train(fold, ~mask, episodes), 1):
                if count in checks:
                    after[out] = right(tuned := self._embed(judged), out)
                    point = point._replace(recall=paired(out, after).after)
                yield point
            done |= out
            if not self._policy.allows_several:  # which have no such calibration
                self._held_out.add(self._untuned, tuned, labels, out)
            so_far = paired(done, after)
            # Only a loss ends it early: a win needs every fold.
            if so_far.gain < -so_far.error or (fold and so_far.gain <= 0):
                break
        return Verdict(paired(done, after), measure=measure)

    def _credit(self, own: Embeddings, out: Array) -> Array:
        """For the judged labels that are held out, by the whole of the model that would answer."""
        labelled, judged = self._labelled, self._judged
        has, background = labelled.has[judged], labelled.background
        embeddings = own.beside(labelled.by_tower[judged]) if labelled.by_tower else own
        task = Task.of(embeddings[~out], self._labels[judged][~out])
        task = replace(task, has=has[~out], background=background)
        if self._policy.allows_several:
            shares = self._learner.fit(task).score(embeddings[out]).probabilities
        else:
            shares = one_hot(self._learner.guess(task, embeddings[out]), task.class_count)
        return self._policy.credit(shares, has[out], background)

    def train_on_all(self) -> Iterator[Point]:
        return self._train(FOLDS, np.ones(len(self._labels), bool), self._recipe.episodes)

    def result(self) -> Backbone:
        """Of other methods' weights it keeps none: they were trained on other embeddings."""
        learned = {name: each.cpu().half().numpy() for name, each in self._model.learned().items()}
        contents = frozenset(sources.file.content for sources, _ in self._labelled.pictures)
        marked = replace(self._start.whole(), tuned_on=self._start.tuned_on | contents)
        tuned = backbones.with_weights(
            marked, self._start.tensors | learned, self._held_out.calibrated()
        )
        return backbones.with_method(tuned, self._method, self._start.method_weights(self._method))

    def _train(self, stage: int, among: Array, episodes: int) -> Iterator[Point]:
        recipe, images = self._recipe, np.flatnonzero(among)
        classes = [each for each in by_class(self._labels[images], images) if len(each) > 1]
        if len(classes) < 2:
            raise FslError("Fine-tuning needs two classes with at least two examples each.")
        shape, method = recipe.shape(len(classes)), Prototypical(self._start.prior.dimensions)
        self._model.start_again()
        optimiser = torch.optim.AdamW(self._model.parameters, recipe.rate)
        optimiser.register_step_pre_hook(lambda *_: self._clip())
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda done: min((done + 1) / _WARM_UP, 1, 2 * (1 - done / episodes))
        )

        def loss(rng: np.random.Generator) -> Tensor:
            episode = sample(classes, *shape, rng)
            variants = rng.integers(self._frozen_features.variants, size=len(episode.images))
            features = self._features(
                self._model.tail(self._frozen_features.of(episode.images, variants))
            )
            labels, truth = (torch.from_numpy(each).to(self._device) for each in episode[1:])
            # The images are embedded already, so swapping their parts teaches more for nothing.
            turns = [*episode.turns()]
            if self._policy.allows_several:
                has = torch.from_numpy(self._labelled.has[episode.images]).to(features)
                losses = [several_labels_loss(features[e], has[e], len(labels)) for e in turns]
            else:
                splits = (features[order].tensor_split([len(labels)]) for order in turns)
                losses = [method.loss(e, labels, q, truth) for e, q in splits]
            return torch.stack(losses).mean()

        for step in run_episodes(
            loss, schedule, episodes, recipe.seed * (FOLDS + 1) + stage, SILENT
        ):
            self._episodes_done += 1
            yield Point(stage, self._episodes_done, step.loss)

    def _clip(self) -> None:
        torch.nn.utils.clip_grad_norm_(self._model.parameters, 1.0)

    def _features(self, embeddings: Tensor) -> Tensor:
        """Only the views that can change, so that they must tell the classes apart alone."""
        prior = self._start.prior
        if not self._start.base.family.has_head:
            return embeddings
        weights = np.array(prior.view_weights) * self._model.changing_views
        gains = np.sqrt(_SHARPNESS * weights / weights.sum()).tolist()
        views = (embeddings - embeddings.mean(0)).split(list(prior.view_sizes), 1)
        scaled = zip(views, gains, strict=True)
        return torch.cat([functional.normalize(view) * gain for view, gain in scaled if gain], 1)

    @torch.no_grad()
    def _embed(self, images: Array) -> Embeddings:
        if self._close_features:
            return self._close_features.embed(images)
        batches = (images[part] for part in chunks(len(images), 16))
        rows = [
            self._model.tail(self._frozen_features.of(each, np.zeros_like(each)))
            for each in batches
        ]
        return Embeddings(torch.cat(rows).cpu().numpy().astype(np.float16), self._start.shape.views)
