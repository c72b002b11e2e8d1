"""Accepting predictions in bulk, and the spot check that says how far to trust them."""

import time
from dataclasses import replace

import numpy as np

from fsl_desktop.arrays import Array
from fsl_desktop.engine.session import Session
from fsl_desktop.errors import FslError
from fsl_desktop.project import edits, spot_checks
from fsl_desktop.project.records import Status
from fsl_desktop.project.spot_checks import SpotCheck
from fsl_desktop.review import guarantee


def statement(check: SpotCheck) -> str:
    total, checked, errors = len(check.images), len(check.sample), len(check.wrong)
    most = guarantee.most_wrong(errors, checked, total, check.attempt)
    found = f"{errors} of the {checked:,} checked {'was' if errors == 1 else 'were'} wrong"
    if checked == total:
        return f"{found}, and that was all of them."
    return (
        f"{found}. With 95% confidence, at most {most:,} of these {total:,} are something else: "
        f"at least {np.floor(1000 * (total - most) / total) / 10:g}% are right."
    )


class Audit:
    """For the owner's thread. At most one spot check is open at a time."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.checks = spot_checks.load(session.project)

    def candidates(self, threshold: float, label: int | None) -> Array:
        """Predictions at least this confident. Unknown and decided images are never among them."""
        table = self._session.table
        sure = table.listed & table.has(Status.PREDICTED) & (table.probability >= threshold)
        return np.flatnonzero(sure & (table.label == label) if label else sure)

    def accept(self, images: Array) -> None:
        table = self._session.table
        predictions = zip(
            images.tolist(),
            table.guess[images].tolist(),
            table.probability[images].tolist(),
            strict=True,
        )
        self._session.apply(edits.accept(self._session.project, predictions))

    def attempt(self, images: Array) -> int:
        """Every earlier check of any of these images counts, finished or not."""
        return 1 + sum(bool(np.isin(check.images, images).any()) for check in self.checks.values())

    @property
    def open(self) -> SpotCheck | None:
        last = self.checks.get(max(self.checks, default=0))
        return last if last and last.state == "open" else None

    def start(
        self, threshold: float, label: int | None, size: int, rng: np.random.Generator | None = None
    ) -> None:
        session, images = self._session, self.candidates(threshold, label)
        if self.open:
            raise FslError("Finish or abandon the open spot check first.")
        if not len(images):
            raise FslError("No prediction is that confident.")
        check = SpotCheck(
            time=time.time(),
            scope=session.project.classes[label].name if label else "",
            threshold=threshold,
            attempt=self.attempt(images),
            images=images.tolist(),
            labels=session.table.guess[images].tolist(),
            confidences=session.table.probability[images].astype(float).round(4).tolist(),
            sample=(rng or np.random.default_rng()).permutation(len(images))[:size].tolist(),
        )
        self._save(max(self.checks, default=0) + 1, check)

    def claims(self) -> dict[int, tuple[int, float]]:
        """The open check's sample, in order: each image's frozen class and confidence."""
        check = self.open
        return (
            {check.images[p]: (check.labels[p], check.confidences[p]) for p in check.sample}
            if check
            else {}
        )

    def unanswered(self) -> list[int]:
        """Accepting in bulk is no answer. An image that has gone cannot be asked: it is wrong."""
        project = self._session.project
        return [
            image
            for image in self.claims()
            if image in project.images
            and (
                image not in project.decisions or project.decisions[image].status == Status.ACCEPTED
            )
        ]

    def finish(self) -> SpotCheck:
        check = self.open
        if check is None or self.unanswered():
            raise FslError("Answer every image of the spot check first.")
        decisions = self._session.project.decisions
        wrong = [
            place
            for place in check.sample
            if decisions.get(check.images[place], ())[:2] != (Status.CONFIRMED, check.labels[place])
        ]
        return self._save(max(self.checks), replace(check, state="finished", wrong=wrong))

    def abandon(self) -> None:
        if check := self.open:
            self._save(max(self.checks), replace(check, state="abandoned"))

    def accept_checked(self, check: SpotCheck) -> None:
        """Accept the labels that were frozen, since the bound is about those and no later ones."""
        frozen = zip(check.images, check.labels, check.confidences, strict=True)
        self._session.apply(edits.accept(self._session.project, frozen))

    def _save(self, key: int, check: SpotCheck) -> SpotCheck:
        spot_checks.save(self._session.project, key, check)
        self.checks[key] = check
        self._session.versions.edits += 1
        return check
