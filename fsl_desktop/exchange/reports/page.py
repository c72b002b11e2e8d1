"""A summary as one HTML file that needs no network, and prints well."""

import time
from collections import Counter
from collections.abc import Sequence

import numpy as np

from fsl_desktop.exchange.camera_traps.effort import Effort
from fsl_desktop.exchange.reports import charts, markup, pictures
from fsl_desktop.exchange.reports.summary import MADE_BY, NOTES, Count, Summary
from fsl_desktop.support.formatting import counted
from fsl_desktop.support.progress import Reporter

_MOST_COLUMNS = 9  # labels side by side; with more, a table has a row for each
_MOST_DAYS = 366


def html_of(summary: Summary, reporter: Reporter) -> str:
    images = counted(len(summary.rows), "image")
    days = sorted(row.taken[:10] for row in summary.rows.values() if row.taken)
    period = f", taken from {days[0]} to {days[-1]}" if days else ""
    sections = {
        "Counts": _totals(summary),
        "Cameras": _cameras(summary),
        "Activity by hour": _activity(summary),
        "Over time": _over_time(summary, days),
        f"By {' and '.join(summary.by)}": _groups(summary) if summary.by else "",
        "Pictures": pictures.section(summary, reporter),
        "How the labels were made": markup.paragraphs(summary.method),
    }
    subtitle = f"{images}{period}. Written on {time.strftime('%Y-%m-%d')}."
    return markup.document(MADE_BY, summary.title, subtitle, summary.trust, sections)


def _named(summary: Summary, name: str) -> str:
    return markup.named(name, summary.colours.get(name))


def _figures(summary: Summary, count: Count) -> dict[str, str]:
    """By heading."""
    figures = {"objects": count.objects_in_words} if summary.count_objects else {}
    figures |= {"images": f"{len(count.items):,}"}
    figures |= {"bursts": f"{count.bursts:,}"} if summary.has_bursts else {}
    figures |= {"events": f"{count.events:,}"} if summary.has_events else {}
    return figures | {"by a person": f"{count.confirmed:,}"}


def _row(summary: Summary, name: str, count: Count) -> list[str]:
    cells = map(markup.cell, _figures(summary, count).values())
    return [markup.name_cell(name, summary.colours.get(name)), *cells]


def _totals(summary: Summary) -> str:
    is_by_images = summary.unit == "bursts"
    sizes = {
        n: len(e.items) if is_by_images else summary.size(e) for n, e in summary.totals.items()
    }
    most, rows = max([1, *sizes.values()]), []
    for name, count in summary.totals.items():
        colour = markup.safe_colour(summary.colours.get(name))
        style = f"width:{sizes[name] / most:.1%};background:{colour}"
        rows.append([*_row(summary, name, count), f'<td class="bar"><b style="{style}"></b></td>'])
    return markup.table(["label"], [*_figures(summary, Count()), ""], rows)


def _groups(summary: Summary) -> str:
    labels, groups = list(summary.totals), summary.counts().items()
    if len(labels) > _MOST_COLUMNS:
        rows = (
            [*map(markup.text_cell, group), *_row(summary, *each)]
            for group, counts in groups
            for each in counts.items()
        )
        return markup.table([*summary.by, "label"], _figures(summary, Count()), rows)
    rows = (
        [*map(markup.text_cell, group)]
        + [markup.cell(*summary.figure(counts[e]) if e in counts else [""]) for e in labels]
        for group, counts in groups
    )
    headings = (_named(summary, name) for name in labels)
    return markup.note(NOTES[summary.unit]) + markup.table(summary.by, headings, rows)


def _cameras(summary: Summary) -> str:
    if not (efforts := summary.efforts):
        return ""
    labels, total = summary.seen_labels, Counter[str]()
    for each in efforts:
        total.update(each.events)
    notes = ["Events for each 100 days at work, with the events in brackets.", *summary.cautions]
    if not all(each.is_stated for each in efforts):
        notes.append(
            "* From the day of the first picture to that of the last, since no deployment is "
            "given. A camera that worked longer has lower rates than these."
        )
    whole = Effort("All", sum(e.days for e in efforts), all(e.is_stated for e in efforts), total)

    def start(effort: Effort) -> list[str]:
        days = f"{round(effort.days, 1):,g}" + "*" * (not effort.is_stated)
        return [markup.text_cell(effort.camera), markup.cell(days)]

    def rate(effort: Effort, label: str) -> str:
        value = effort.rate(label)
        return markup.cell("–" if value is None else f"{value:,.1f}", f"{effort.events[label]:,}")

    efforts = [*efforts, *[whole] * (len(efforts) > 1)]
    if len(labels) > _MOST_COLUMNS:
        headings = ["days at work", "label", "events"]
        rows = [
            [*start(each), markup.cell(_named(summary, name)), rate(each, name)]
            for each in efforts
            for name in labels
            if each.events[name]
        ]
    else:
        headings = ["days at work", *(_named(summary, name) for name in labels)]
        rows = [[*start(each), *(rate(each, name) for name in labels)] for each in efforts]
    return (
        markup.note(notes[0])
        + markup.table(["camera"], headings, rows)
        + markup.note(" ".join(notes[1:]))
    )


def _activity(summary: Summary) -> str:
    counts = Counter((each.label, each.row.taken[11:13]) for each in summary.event_starts)
    panels = [
        charts.bars(
            f"Events of {name} by hour of the day",
            {hour: {name: counts[name, hour]} for hour in charts.HOURS},
            summary.colours,
            (250, 110),
            _named(summary, name),
        )
        for name in summary.seen_labels
        if any(counts[name, hour] for hour in charts.HOURS)
    ]
    note = markup.note("Events by the hour in which they began, on the cameras' clocks.")
    return f'{note}<div class="panels">{"".join(panels)}</div>' * bool(panels)


def _over_time(summary: Summary, days: Sequence[str]) -> str:
    if not days:
        return ""
    unit, dates = "day", np.array([days[0], days[-1]], "M8[D]")
    if np.ptp(dates).astype(int) >= _MOST_DAYS:
        unit, dates = "month", dates.astype("M8[M]")
    steps = [str(step) for step in np.arange(dates[0], dates[1] + 1)]
    legend = " ".join(f"<span>{_named(summary, name)}</span>" for name in summary.totals)
    by_hour = "" if summary.has_events else _chart(summary, "hour", charts.HOURS)
    return f'<p class="legend">{legend}</p>{_chart(summary, unit, steps)}{by_hour}'


def _chart(summary: Summary, unit: str, steps: Sequence[str]) -> str:
    counts = summary.counts([unit])
    heights = {e: {n: summary.size(c) for n, c in counts.get((e,), {}).items()} for e in steps}
    caption = f"{summary.unit.title()} by {'hour of the day' if unit == 'hour' else unit}"
    return charts.bars(caption, heights, summary.colours)
