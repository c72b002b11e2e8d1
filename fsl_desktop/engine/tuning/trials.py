"""Trials on a project's labels, each in a helper process: fine-tuning, and comparing methods."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fsl_desktop.abilities import Abilities
from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.cache.store import NO_ROW
from fsl_desktop.embedding.model_files import fetch
from fsl_desktop.engine.browsing.split_groups import split_groups
from fsl_desktop.engine.library.item_table import Kind
from fsl_desktop.engine.session import Session
from fsl_desktop.engine.vectors.timing import seconds_to_read
from fsl_desktop.engine.vectors.vectors import Vectors
from fsl_desktop.errors import FslError
from fsl_desktop.methods import folds
from fsl_desktop.methods.base import Task
from fsl_desktop.methods.centre import copy_space
from fsl_desktop.project import model_choice
from fsl_desktop.project.records import Origin
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.support import helper_process
from fsl_desktop.support.arrays import Array, place_of
from fsl_desktop.support.progress import Check, Reporter
from fsl_desktop.training import compare
from fsl_desktop.training.finetune import plan
from fsl_desktop.training.finetune.plan import Goal, Labelled, Point, TuningRecipe, Verdict

COMPARING = Abilities("Comparing methods")


class _Labels:
    """An even sample of the parts that teach. Made on the owner's thread.

    Those confirmed in bulk are the model's own answers, so they cannot judge another model.
    """

    def __init__(self, session: Session, most: int, tower: Vectors | None = None) -> None:
        training_set, decisions = session.learning.training_set, session.project.decisions
        state = self.state = session.snapshot()
        parts = training_set.teaching(state.vectors, state.prior)
        is_own = [decisions[item].origin is not Origin.BULK for item in parts.items.tolist()]
        # Of a clip whose file has gone, the project keeps no picture.
        has_picture = (state.table.kind[parts.items] != Kind.CLIP) | ~np.isnan(parts.times)
        parts = parts[np.array(is_own, bool) & has_picture & parts.has.any(1)]
        if tower:
            rows = replace(state.vectors, tower=tower).tower_rows
            parts = parts[rows(parts.items, parts.rows) != NO_ROW]
        self.classes, self._folder = training_set.classes[parts.has.any(0)], training_set.folder
        if len(self.classes) < 2:
            raise FslError("Give at least two classes some examples first.")
        has = parts.has[:, parts.has.any(0)]
        # An example with several labels stands for its rarest.
        labels = np.unique((has / has.sum(0)).argmax(1), return_inverse=True)[1]
        kept = np.sort(folds.balanced(labels, most))
        self.parts, self._labels, self.has = parts[kept], labels[kept], has[kept]
        self.background = place_of(training_set.background, self.classes)
        self.by_tower = None
        if tower:
            self.by_tower = tower.store.embeddings(rows(self.parts.items, self.parts.rows))

    def grouped(self, check: Check) -> tuple[Task, Array, Array]:
        """Any thread. A group is of one class, and not independent: copies, a take, look-alikes."""
        state, items = self.state, self.parts.items
        examples = state.vectors.store.embeddings(self.parts.rows)
        task = Task.of(examples, self._labels, state.vectors[self._folder])
        points = copy_space(task, state.prior).points(examples.matrix)
        groups = folds.groups(points, task.labels, split_groups(state, items, check) + 1)
        return replace(task, takes=state.table.take[items]), groups, points


class MethodTrial:
    def __init__(self, session: Session) -> None:
        model_choice.combination(session.project).require(COMPARING)
        self._labels = _Labels(session, compare.MOST_LABELS)
        self._backbone = replace(session.reading.backbone, is_close=False)  # its whole pictures
        self.classes = self._labels.classes

    def run(self, check: Check) -> Iterator[compare.MethodResult]:
        task, groups, _ = self._labels.grouped(check)
        # All labels are used: a ranking needs no unbiased level, but it must be on unseen images.
        state = self._labels.state
        contents = state.files.content[state.items.file[self._labels.parts.items]]
        unseen = ~self._backbone.has_seen(contents)
        job = "fsl_desktop.training.compare:compare"
        return helper_process.run(
            job, self._backbone, replace(task, unbiased=unseen), groups, check=check
        )


class TuningTrial:
    """It starts from the untuned model, which has seen none of the labels."""

    def __init__(self, session: Session, recipe: TuningRecipe) -> None:
        project = session.project
        chosen, fit = model_choice.untuned(project), session.learning.fit
        tower = session.reading.tower.vectors if fit and fit.combination.tower else None
        self._labels, self._recipe = _Labels(session, plan.MOST_LABELS, tower), recipe
        recipe.shape(len(self._labels.classes))
        self._start = chosen if tower else chosen.alone()
        self._hardware = session.reading.hardware
        assert session.reading.embedder
        self._embedder = session.reading.embedder
        parts = self._labels.parts
        self._pictures = [
            (PictureSources.of(project, key, time), project.region_of(project.file_of(key)))
            for key, time in zip(parts.items.tolist(), parts.times.tolist(), strict=True)
        ]
        self.image_count = int((session.table.listed | session.table.embedded).sum())

    def run(self, goal: Goal, reporter: Reporter) -> Iterator[Point | Verdict | Backbone]:
        own = self._labels
        task, groups, points = own.grouped(reporter.check)
        return helper_process.run(
            "fsl_desktop.training.finetune.trainer:finetune",
            self._start,
            fetch(self._start.backbone.base, self._hardware.model_folder, reporter),
            Labelled(
                self._pictures, task.labels, own.has, own.background, groups, points, own.by_tower
            ),
            self._recipe,
            goal,
            self._embedder.runtime.device,
            check=reporter.check,
        )

    def seconds_to_embed(self) -> float:
        return seconds_to_read(self._embedder, self._pictures, self.image_count)
