"""Trials on a project's labels, each in a helper process: fine-tuning, and comparing methods."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from fsl_desktop.abilities import Abilities, Feature
from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.download import fetch
from fsl_desktop.engine.browsing.split_groups import split_groups
from fsl_desktop.engine.session import Session
from fsl_desktop.engine.vectors.timing import seconds_to_read
from fsl_desktop.errors import FslError
from fsl_desktop.methods import folds
from fsl_desktop.methods.base import Task
from fsl_desktop.methods.centre import copy_space
from fsl_desktop.project import model_choice
from fsl_desktop.project.records import Origin
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.support import helper_process
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.progress import Reporter
from fsl_desktop.training import compare
from fsl_desktop.training.finetune import plan
from fsl_desktop.training.finetune.plan import Goal, Labelled, Point, TuningRecipe, Verdict

FINE_TUNING = Abilities("Fine-tuning", {Feature.WORDS})
COMPARING = Abilities("Comparing methods")


class _Labels:
    """An even sample of the confirmed labels. Made on the owner's thread.

    Those confirmed in bulk are the model's own answers, so they cannot judge another model.
    """

    def __init__(self, session: Session, most: int) -> None:
        training_set, decisions = session.learning.training_set, session.project.decisions
        origins = (decisions[item].origin for item in training_set.examples.tolist())
        is_own = np.array([origin is not Origin.BULK for origin in origins], bool)
        own = np.flatnonzero(is_own & ~session.table.is_clip[training_set.examples])
        if len(np.unique(training_set.labels[own])) < 2:
            raise FslError("Give at least two classes some examples first.")
        kept = own[np.sort(folds.balanced(training_set.labels[own], most))]
        self.training_set = replace(training_set.part(kept), texts={})
        self.state = session.snapshot()
        self._task = self.training_set.task_later(session.project, session.reading.backbone)

    def grouped(self, check: Callable[[], None]) -> tuple[Task, Array, Array]:
        """Any thread. A group is of one class, and not independent: copies, a take, look-alikes."""
        task, images = (
            self._task(self.training_set, self.state.vectors).views(self.state.prior.dimensions),
            self.training_set.examples,
        )
        related = split_groups(self.state, images, check)
        points = copy_space(task, self.state.prior).points(task.examples)
        return task, folds.groups(points, task.labels, related + 1), points


class MethodTrial:
    def __init__(self, session: Session) -> None:
        model_choice.combination(session.project).require(COMPARING)
        self._labels, self._backbone = (
            _Labels(session, compare.MOST_LABELS),
            session.reading.backbone,
        )
        self.classes = self._labels.training_set.classes

    def run(self, check: Callable[[], None]) -> Iterator[compare.MethodResult]:
        task, groups, _ = self._labels.grouped(check)
        # All labels are used: a ranking needs no unbiased level, but it must be on unseen images.
        state = self._labels.state
        contents = state.files.content[state.items.file[self._labels.training_set.examples]]
        unseen = ~self._backbone.has_seen(contents)
        job = "fsl_desktop.training.compare:compare"
        return helper_process.run(
            job, self._backbone, replace(task, unbiased=unseen), groups, check=check
        )


class TuningTrial:
    """It starts from the untuned model, which has seen none of the labels."""

    def __init__(self, session: Session, recipe: TuningRecipe) -> None:
        project = session.project
        model_choice.combination(project).require(FINE_TUNING)
        self._labels, self._recipe = _Labels(session, plan.MOST_LABELS), recipe
        recipe.shape(len(self._labels.training_set.classes))
        self._start, self._hardware = (
            model_choice.untuned_backbone(project),
            session.reading.hardware,
        )
        self._method = model_choice.of(project).method
        assert session.reading.embedder
        self._embedder = session.reading.embedder
        self._pictures = [
            (PictureSources.of(project, key), project.region_of(project.file_of(key)))
            for key in self._labels.training_set.examples.tolist()
        ]
        self.image_count = int((session.table.listed | session.table.embedded).sum())

    def run(self, goal: Goal, reporter: Reporter) -> Iterator[Point | Verdict | Backbone]:
        task, groups, points = self._labels.grouped(reporter.check)
        return helper_process.run(
            "fsl_desktop.training.finetune.trainer:finetune",
            self._start,
            fetch(self._start.base, self._hardware.model_folder, reporter),
            self._method,
            Labelled(
                self._pictures,
                task.labels,
                groups,
                points,
            ),
            self._recipe,
            goal,
            self._embedder.runtime.device,
            check=reporter.check,
        )

    def seconds_to_embed(self) -> float:
        return seconds_to_read(self._embedder, self._pictures, self.image_count)
