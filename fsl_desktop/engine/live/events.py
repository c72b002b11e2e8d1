"""Events: a class that has held above a confidence for a moment."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from fsl_desktop.engine.live.answers import LiveAnswer
from fsl_desktop.project.actions import EventRule

_MOST_FRAMES = 0.8  # that must agree, so that one odd frame neither starts nor ends an event


class Event(NamedTuple):
    time: float  # seconds since the source began
    label: int
    confidence: float


class EventDetector:
    """An event fires once. Its class must be gone for as long as it took, before it fires again."""

    def __init__(self) -> None:
        self.active: int | None = None
        self._recent: deque[Event] = deque()  # label 0 where a frame can fire nothing

    def see(
        self, answer: LiveAnswer, rule: EventRule, novelty_limit: float, background: int | None
    ) -> Event | None:
        is_silent = answer.novelty > novelty_limit or answer.label == background
        now = Event(
            answer.frame.time, 0 if is_silent else answer.label, float(answer.probabilities.max())
        )
        recent = self._recent
        if recent and now.time <= recent[-1].time:  # a paused picture, answered again
            return None
        recent.append(now)
        while len(recent) > 1 and now.time - recent[1].time >= rule.hold - 1e-6:
            recent.popleft()
        if now.time - recent[0].time < rule.hold - 1e-6:
            return None

        def mostly(holds: Callable[[Event], bool]) -> bool:
            return (
                holds(now)
                and holds(recent[0])
                and sum(map(holds, recent)) >= _MOST_FRAMES * len(recent)
            )

        if mostly(lambda each: each.label != self.active):
            self.active = None
        if now.label in (0, self.active):
            return None
        if mostly(lambda each: each.label == now.label and each.confidence >= rule.confidence):
            self.active = now.label
            return now
        return None
