"""Turning a summary of labels into one of objects."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import metadata

from fsl_desktop.engine.objects.shown import NO_OBJECTS, Objects
from fsl_desktop.engine.objects.tally import Tally
from fsl_desktop.engine.output.object_results import why_no_objects
from fsl_desktop.engine.output.results import Results
from fsl_desktop.engine.session import Session
from fsl_desktop.errors import FslError
from fsl_desktop.exchange.reports.summary import Summary
from fsl_desktop.exchange.rows import Row
from fsl_desktop.project import settings
from fsl_desktop.project.records import Status
from fsl_desktop.review.counts import LEAST_CHECKED
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.formatting import counted
from fsl_desktop.support.progress import Check


def prepare(
    session: Session, unfilled: Summary, results: Results, among: Array
) -> Callable[[Check], Summary]:
    """On the owner's thread. The function returned is for any thread."""
    project, tally = session.project, session.objects.tally()
    if not project.boxed_classes:
        raise FslError(why_no_objects(session))
    keys = {project.classes[key].name: key for key in sorted(project.boxed_classes)}
    unfilled = replace(
        unfilled,
        colours={name: unfilled.colours[name] for name in keys},
        method=_method(session, tally, among),
        trust=[why_no_objects(session) or _trust(tally, among & session.objects.searchable)]
        + [tally.spot_check] * bool(tally.spot_check),
        count_objects=lambda name, items: tally.count(keys[name], items),
        boxes=partial(
            _edges, {item: session.objects.drawn_on(item) for item in tally.counts}, keys
        ),
    )

    def with_objects(item: int, row: Row) -> Row:
        if item not in tally.counts:
            is_out = row.status in (Status.EXCLUDED, Status.UNREADABLE)
            return row._replace(labels=(), status=row.status if is_out else Status.WAITING)
        labels = tuple(name for name, key in keys.items() if tally.counts[item][key])
        status = Status.CONFIRMED if item in tally.boxes else Status.PREDICTED
        return row._replace(
            labels=labels, confidence=None, status=status if labels else Status.NONE
        )

    def make(check: Check) -> Summary:
        rows = results.rows_by_item(check, details=True).items()
        return replace(unfilled, rows={item: with_objects(item, row) for item, row in rows})

    return make


def _edges(objects: dict[int, Objects], keys: dict[str, int], item: int, name: str) -> Array:
    own = objects.get(item, NO_OBJECTS)
    return own.where(own.classes == keys.get(name, -1)).edges


def _trust(tally: Tally, among: Array) -> str:
    if all(item in tally.boxes for item in among.nonzero()[0].tolist()):
        return "A person has checked every object."
    if len(tally.checked) < LEAST_CHECKED:
        return (
            f"The counts have not been checked. An interval takes {LEAST_CHECKED} pictures that "
            "are drawn at random and completed by a person."
        )
    return (
        f"A person completed {len(tally.checked):,} pictures that were drawn at random. The "
        "intervals follow from the model's errors in those, and should hold 19 times in 20. For a "
        "group, they assume that its pictures are no harder than the rest."
    )


def model_sentence(session: Session) -> str:
    boxes = counted(session.project.boxed_classes.total(), "box", "boxes")
    return f"The model (in fsl-desktop {metadata.version('fsl-desktop')}) learned from {boxes}."


def _method(session: Session, tally: Tally, among: Array) -> list[str]:
    searched = [item for item in tally.counts if among[item]]
    complete = sum(each in tally.boxes for each in searched)
    lines = [
        f"Of {counted(int(among.sum()), 'image')}, {len(searched):,} were searched, and a person "
        f"completed {complete:,}.",
        model_sentence(session),
    ]
    if (gap := settings.burst_gap(session.project)) is not None:
        lines.append(
            f"Pictures that one camera took at most {gap:g} seconds apart are one burst. For each "
            "class it counts the most objects in any one frame."
        )
    return lines
