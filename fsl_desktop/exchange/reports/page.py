"""A summary as one HTML file that needs no network, and prints well."""

import base64
import math
import re
import time
from collections.abc import Sequence
from html import escape
from string import Template

import numpy as np

from fsl_desktop.exchange.reports.summary import MADE_BY, NOTES, Count, Summary
from fsl_desktop.media.decode import reduced_jpeg
from fsl_desktop.project.records import Status
from fsl_desktop.support.formatting import counted, percent
from fsl_desktop.support.paths import resource
from fsl_desktop.support.progress import Reporter

_THUMBNAILS, _SIDE = 5, 200  # of each kind, for each class
_MOST_PICTURED = 40  # classes
_MOST_COLUMNS = 9  # labels side by side; with more, the table has a row for each
_MOST_DAYS = 366
_GREY = "#aab1bb"


def html_of(summary: Summary, reporter: Reporter) -> str:
    images = counted(len(summary.rows), "image")
    days = sorted(row.taken[:10] for row in summary.rows.values() if row.taken)
    period = f", taken from {days[0]} to {days[-1]}" if days else ""
    parts = {
        "Counts": _bars(summary),
        "Over time": _over_time(summary, days),
        f"By {' and '.join(summary.by)}": _table(summary) if summary.by else "",
        "Typical and doubtful pictures": _pictures(summary, reporter),
        "How the labels were made": _sentences(summary.method),
    }
    return Template(resource("report.html").read_text("utf-8")).substitute(
        generator=MADE_BY,
        title=escape(summary.title),
        subtitle=f"{images}{period}. Written on {time.strftime('%Y-%m-%d')}.",
        trust=_sentences(summary.trust),
        sections="\n".join(f"<h2>{title}</h2>\n{body}" for title, body in parts.items() if body),
    )


def _sentences(lines: Sequence[str]) -> str:
    return "".join(f"<p>{escape(line)}</p>" for line in lines)


def _colour(summary: Summary, name: str) -> str:
    """A project may be someone else's, and hold anything."""
    colour = summary.colours.get(name, "")
    return colour if re.fullmatch("#[0-9a-fA-F]{6}", colour) else _GREY


def _named(summary: Summary, name: str) -> str:
    return f'<i style="background:{_colour(summary, name)}"></i>{escape(name)}'


def _numbers(summary: Summary, count: Count) -> str:
    numbers = [len(count.items), *[count.bursts] * summary.has_bursts, count.confirmed]
    objects = f"<td>{count.objects_in_words}</td>" * bool(summary.count_objects)
    return objects + "".join(f"<td>{number:,}</td>" for number in numbers)


def _headings(summary: Summary) -> str:
    names = ["objects"] * bool(summary.count_objects) + ["images"] + ["bursts"] * summary.has_bursts
    return "".join(f"<th>{name}</th>" for name in (*names, "by a person"))


def _bars(summary: Summary) -> str:
    size = summary.size if summary.count_objects else lambda count: len(count.items)
    most = max([1, *map(size, summary.totals.values())])
    rows = "".join(
        f'<tr><th class="name">{_named(summary, name)}</th>{_numbers(summary, count)}<td '
        'class="bar">'
        f'<b style="width:{size(count) / most:.1%};background:{_colour(summary, name)}">'
        "</b></td></tr>"
        for name, count in summary.totals.items()
    )
    head = f'<th class="name">label</th>{_headings(summary)}<th></th>'
    return f"<table><thead><tr>{head}</tr></thead>{rows}</table>"


def _table(summary: Summary) -> str:
    labels, rows, note = list(summary.totals), [], ""
    head = "".join(f'<th class="name">{name}</th>' for name in summary.by)
    for group, counts in summary.counts().items():
        start = "".join(f'<td class="name">{escape(each) or "–"}</td>' for each in group)
        if len(labels) > _MOST_COLUMNS:
            rows += [
                f'{start}<td class="name">{_named(summary, name)}</td>{_numbers(summary, count)}'
                for name, count in counts.items()
            ]
        else:
            rows.append(
                start + "".join(f"<td>{_cell(summary, counts.get(name))}</td>" for name in labels)
            )
    if len(labels) > _MOST_COLUMNS:
        head += f'<th class="name">label</th>{_headings(summary)}'
    else:
        head += "".join(f"<th>{_named(summary, name)}</th>" for name in labels)
        note = NOTES[summary.unit]
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<p class="note">{note}</p><table><thead><tr>{head}</tr></thead>{body}</table>'


def _cell(summary: Summary, count: Count | None) -> str:
    if count and count.objects:
        return count.objects_in_words
    if count and summary.has_bursts:
        return f"{count.bursts:,} <small>({len(count.items):,})</small>"
    return f"{len(count.items):,}" if count else ""


def _over_time(summary: Summary, days: Sequence[str]) -> str:
    if not days:
        return ""
    unit, dates = "day", np.array([days[0], days[-1]], "M8[D]")
    if np.ptp(dates).astype(int) >= _MOST_DAYS:
        unit, dates = "month", dates.astype("M8[M]")
    steps = [str(step) for step in np.arange(dates[0], dates[1] + 1)]
    legend = " ".join(f"<span>{_named(summary, name)}</span>" for name in summary.totals)
    hours = [f"{hour:02}" for hour in range(24)]
    charts = _chart(summary, unit, steps) + _chart(summary, "hour", hours)
    return f'<p class="legend">{legend}</p>{charts}'


def _chart(summary: Summary, unit: str, steps: Sequence[str]) -> str:
    counts, noun = summary.counts([unit]), summary.unit
    heights = [{n: summary.size(c) for n, c in counts.get((step,), {}).items()} for step in steps]
    most, pitch = max(1, *(sum(each.values()) for each in heights)), 690 / len(steps)
    shapes = [
        f'<text x="34" y="14" text-anchor="end">{most:,}</text><text x="34" y="130" '
        'text-anchor="end">0</text>'
    ]
    shapes.append('<path d="M38 10H730M38 130H730" stroke="#dfe2e7"/>')
    for place, (step, each) in enumerate(zip(steps, heights, strict=True)):
        middle, top, width = 40 + (place + 0.5) * pitch, 130.0, min(0.8 * pitch, 60)
        for name, count in each.items():
            top -= (height := 120 * count / most)
            shapes.append(
                f'<rect x="{middle - width / 2:.1f}" y="{top:.1f}" width="{width:.1f}" '
                f'height="{height:.1f}" '
                f'fill="{_colour(summary, name)}"><title>{step}: {count:,} '
                f"{escape(name)}</title></rect>"
            )
        if not place % math.ceil((8 * len(step) + 8) / pitch):
            shapes.append(f'<text x="{middle:.1f}" y="146" text-anchor="middle">{step}</text>')
    caption = f"{noun.title()} by {'hour of the day' if unit == 'hour' else unit}"
    return (
        f'<figure><figcaption>{caption}</figcaption><svg viewBox="0 0 770 152" role="img" '
        f'aria-label="{caption}">{"".join(shapes)}</svg></figure>'
    )


def _pictures(summary: Summary, reporter: Reporter) -> str:
    blocks = []
    for name, count in list(summary.totals.items())[:_MOST_PICTURED]:
        reporter.check()
        rows = {item: summary.rows[item] for item in count.items}
        if not any(row.labels or row.status is Status.UNKNOWN for row in rows.values()):
            continue
        one_a_burst = {row.burst or -item: item for item, row in rows.items()}.values()
        ranked = sorted(one_a_burst, key=lambda item: summary.rows[item].confidence or 2)
        guessed = [item for item in ranked if rows[item].confidence is not None]
        doubtful = guessed[: min(_THUMBNAILS, len(ranked) // 2)]
        rest = ranked[len(doubtful) :]
        kinds = {
            "typical": rest[:: -max(1, len(rest) // (2 * _THUMBNAILS))][:_THUMBNAILS],
            "least sure": doubtful,
        }
        strips = "".join(
            f'<div class="strip"><span>{kind}</span>'
            f"{''.join(_thumbnail(summary, e) for e in items)}</div>"
            for kind, items in kinds.items()
            if items
        )
        blocks.append(f"<section><h3>{_named(summary, name)}</h3>{strips}</section>")
    return "".join(blocks)


def _thumbnail(summary: Summary, item: int) -> str:
    row = summary.rows[item]
    if not (picture := summary.sources(item, row).picture(_SIDE)):
        return ""
    data, name = base64.b64encode(reduced_jpeg(picture, _SIDE, 75)).decode(), escape(row.file_name)
    note = row.status if row.confidence is None else percent(row.confidence)
    return (
        f'<figure><img src="data:image/jpeg;base64,{data}" alt="{name}" title="{name}">'
        f"<figcaption>{escape(note)} · "
        f"{escape(row.file_name.rpartition('/')[2])}</figcaption></figure>"
    )
