"""The backbone answers alone where it is sure, and with the image tower where it is in doubt.

The tower takes three times as long, and seldom changes a sure answer.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from array_api_compat import array_namespace

from fsl_desktop.methods.base import AskTower, Classifier, Learner, Scores, Task
from fsl_desktop.methods.embeddings import Embeddings
from fsl_desktop.methods.label_policy import LabelPolicy
from fsl_desktop.methods.words.text_view import has_tower_views
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.progress import Check

SURE = 0.8
_FAMILIAR = 0.7  # the novelty from which an image may be of no class


@dataclass(frozen=True)
class Cascade(Classifier):
    """Its `space` is the backbone's, in which every image has a place."""

    alone: Classifier
    joint: Classifier
    policy: LabelPolicy
    sure: float

    def needs_tower(self, embeddings: Embeddings) -> Array:
        return self._are_doubtful(self.alone.score(embeddings))

    def score_asking(self, embeddings: Embeddings, ask: AskTower) -> Scores:
        first = self.alone.score(embeddings)
        gets, both = ask(self._are_doubtful(first))
        return first.replaced(gets, self.joint.score(both)) if both else first

    def score(self, embeddings: Embeddings) -> Scores:
        first = self.alone.score(embeddings)
        if not has_tower_views(embeddings):
            return first
        xp, second = array_namespace(first.novelty), self.joint.score(embeddings)
        doubtful = self._are_doubtful(first)
        return Scores(
            xp.where(doubtful[:, None], second.probabilities, first.probabilities),
            xp.where(doubtful, second.novelty, first.novelty),
        )

    def _are_doubtful(self, scores: Scores) -> Array:
        return (self.policy.sureness(scores.probabilities) < self.sure) | (
            scores.novelty > _FAMILIAR
        )


@dataclass(frozen=True)
class CascadeLearner(Learner):
    alone: Learner
    dimensions: int  # of the backbone's views
    joint: Learner
    policy: LabelPolicy
    sure: float = SURE  # over 1 where the tower reads every image anyway

    def fit(self, task: Task, check: Check = lambda: None) -> Cascade:
        alone = self.alone.fit(task.narrowed(self.dimensions), check)
        return self._cascade(alone, self.joint.fit(task, check))

    def refit(self, task: Task, previous: Classifier | None) -> Cascade:
        last = (previous.alone, previous.joint) if isinstance(previous, Cascade) else (None, None)
        with ThreadPoolExecutor(1, "fsl-refit") as pool:  # as a person is waiting
            alone = pool.submit(self.alone.refit, task.narrowed(self.dimensions), last[0])
            joint = self.joint.refit(task, last[1])
        return self._cascade(alone.result(), joint)

    def _cascade(self, alone: Classifier, joint: Classifier) -> Cascade:
        return Cascade(
            alone, joint, self.policy, self.sure, space=alone.space, left_out=joint.left_out
        )
