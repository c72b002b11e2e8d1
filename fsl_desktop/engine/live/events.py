"""Events: a class that has held above a confidence for a moment."""

from collections import deque
from typing import NamedTuple

from fsl_desktop.engine.live.answers import LiveAnswer
from fsl_desktop.project.actions import EventRule

_LEAST_AGREEING = 0.8  # of the frames, so that an odd one neither starts nor ends an event


class Event(NamedTuple):
    time: float  # seconds since the source began
    label: int
    confidence: float


class EventDetector:
    """An event fires once. Its class must be gone for as long as it took, before it fires again."""

    def __init__(self) -> None:
        self.active: set[int] = set()
        self._recent: deque[tuple[float, dict[int, float]]] = deque()  # times, and their labels

    def see(self, answer: LiveAnswer, rule: EventRule, novelty_limit: float) -> list[Event]:
        """Each label that applies has events of its own."""
        shown = answer.labels.items() if answer.novelty <= novelty_limit else ()
        labels = {key: share for key, share in shown if key != answer.training_set.background}
        now, recent = answer.frame.time, self._recent
        if recent and now <= recent[-1][0]:  # a paused picture, answered again
            return []
        recent.append((now, labels))
        while len(recent) > 1 and now - recent[1][0] >= rule.hold - 1e-6:
            recent.popleft()
        if now - recent[0][0] < rule.hold - 1e-6:
            return []
        self.active -= {key for key in self.active if _mostly([key not in e for _, e in recent])}
        events = [
            Event(now, key, share)
            for key, share in labels.items()
            if key not in self.active
            and _mostly([each.get(key, -1) >= rule.confidence for _, each in recent])
        ]
        self.active |= {each.label for each in events}
        return events


def _mostly(holds: list[bool]) -> bool:
    return holds[0] and holds[-1] and sum(holds) >= _LEAST_AGREEING * len(holds)
