"""What an exported model's page says of it."""

import math

from fsl_desktop.engine.output import object_summary, summarising
from fsl_desktop.engine.session import Session
from fsl_desktop.exchange.reports.model_page import ClassFacts, ModelFacts
from fsl_desktop.project import settings
from fsl_desktop.project.records import Status
from fsl_desktop.review.accuracy import LEAST_GROUPS
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.formatting import counted

_ELSEWHERE = (
    "These figures are for pictures like the project's. With another camera, place or light, "
    "expect less, and check some answers first."
)


def of_labeler(session: Session) -> ModelFacts:
    project, table, fit = session.project, session.table, session.learning.require_fit()
    counts, estimates = table.example_counts(), (session.learning.checked_fit or fit).estimates
    classes = [
        ClassFacts(
            project.classes[key].name,
            project.classes[key].colour,
            int(counts[key]),
            f"{estimates[key].right:,} of {estimates[key].tested:,}" if key in estimates else "",
        )
        for key in fit.classes.tolist()
    ]
    quality = [
        "Examples were left out in turns, and labelled by the others. A class needs "
        f"{LEAST_GROUPS} different examples for that. Examples are often clearer than other "
        "pictures."
    ]
    if (table.listed & table.has(Status.PREDICTED, Status.ACCEPTED)).any():
        quality += summarising.trust(session, table.listed)
    limits = [_ELSEWHERE]
    if settings.burst_gap(project) is not None:
        limits.append("The project judged bursts as a whole. The model judges each picture alone.")
    given = "every label that applies" if fit.policy.allows_several else "one label"
    return ModelFacts(
        _title(session),
        f"It gives a picture {given}. {summarising.model_sentence(session)}",
        "examples",
        classes,
        quality,
        _unknown(session),
        limits,
    )


def of_finder(session: Session, keys: Array) -> ModelFacts:
    project, tally = session.project, session.objects.tally()
    counts = project.boxed_classes
    classes = [ClassFacts(*project.classes[key][:2], counts[key]) for key in keys.tolist()]
    unknown = (
        "An object that is like none of the classes is given as unknown. A kind that was never "
        "boxed is often given one of the classes instead."
        if len(keys) > 1
        else "Never. With one class, what is unlike it is not found at all."
    )
    return ModelFacts(
        _title(session),
        f"It finds objects and names them. {object_summary.model_sentence(session)}",
        "boxes",
        classes,
        [tally.spot_check or "It has not been checked on pictures that were drawn at random."],
        [unknown],
        [_ELSEWHERE],
    )


def _title(session: Session) -> str:
    path = session.project.path
    return path.stem if path else summarising.title_of(session.project)


def _unknown(session: Session) -> list[str]:
    table, limit = session.table, session.learning.novelty_limit
    if math.isinf(limit):
        return ["Never. The project's strictness was 0, so every picture gets the nearest class."]
    lines = [
        "With each answer it gives a novelty, which is 0 for a sure member of a class and rises "
        f"as a picture fits less. Above {limit:g}, the answer is unknown. A kind that it was never "
        "taught, but that looks like a class, can still get that class with a high confidence."
    ]
    if answered := int((table.listed & table.has(Status.PREDICTED, Status.UNKNOWN)).sum()):
        unknown = int((table.listed & table.has(Status.UNKNOWN)).sum())
        pictures = counted(answered, "picture")
        lines.append(f"In the project, it said so for {unknown:,} of the {pictures} left to it.")
    return lines
