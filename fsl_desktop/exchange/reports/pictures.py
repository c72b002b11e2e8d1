"""A report's pictures, with what the model saw in them."""

import base64
from html import escape

from PIL import Image, ImageDraw

from fsl_desktop.exchange.reports import markup
from fsl_desktop.exchange.reports.summary import Summary
from fsl_desktop.media.decode import reduced_jpeg
from fsl_desktop.project.records import Status
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.formatting import counted, percent
from fsl_desktop.support.progress import Reporter

_SHOWN, _SIDE = 5, 280  # of each kind, for each class
_SHOWN_BOXED, _BOXED_SIDE = 2, 720
_ZOOMED_FROM = 1000  # pixels a side
_MOST_PICTURED = 40  # classes
_HEAT = (
    "Amber marks the place that speaks for the label. Under each picture is that place, enlarged."
)


def section(summary: Summary, reporter: Reporter) -> str:
    blocks = []
    for name, count in list(summary.totals.items())[:_MOST_PICTURED]:
        reporter.check()
        rows = {item: summary.rows[item] for item in count.items}
        if any(row.labels or row.status is Status.UNKNOWN for row in rows.values()):
            strips = (_boxed_strips if summary.boxes else _labelled_strips)(summary, name, [*rows])
            title = markup.named(name, summary.colours.get(name))
            blocks.append(f"<section><h3>{title}</h3>{strips}</section>")
    return markup.note(_HEAT * bool(summary.heat_map)) + "".join(blocks)


def _labelled_strips(summary: Summary, name: str, items: list[int]) -> str:
    items = _one_a_burst(summary, sorted(items, key=summary.deciding.__contains__))
    ranked = sorted(items, key=lambda item: summary.rows[item].confidence or 2)
    guessed = [item for item in ranked if summary.rows[item].confidence is not None]
    doubtful = guessed[: min(_SHOWN, len(ranked) // 2)]
    rest = ranked[len(doubtful) :]
    kinds = {
        "typical": rest[:: -max(1, len(rest) // (2 * _SHOWN))][:_SHOWN],
        "least sure": doubtful,
    }
    return "".join(
        _strip(kind, [_labelled(summary, name, e) for e in own]) for kind, own in kinds.items()
    )


def _boxed_strips(summary: Summary, name: str, items: list[int]) -> str:
    assert summary.boxes
    boxes = {item: summary.boxes(item, name) for item in items}
    counts = {item: len(edges) for item, edges in boxes.items()}
    items = _one_a_burst(summary, sorted(filter(counts.get, items), key=counts.__getitem__))
    ranked = sorted(items, key=counts.__getitem__)
    fullest = ranked[::-1][: min(_SHOWN_BOXED, len(ranked) // 2)]
    rest = ranked[: len(ranked) - len(fullest)]
    kinds = {"typical": rest[(len(rest) - 1) // 2 :][:_SHOWN_BOXED], "the most": fullest}
    return "".join(
        _strip(kind, [_boxed(summary, name, e, boxes[e]) for e in own], "wide")
        for kind, own in kinds.items()
    )


def _one_a_burst(summary: Summary, items: list[int]) -> list[int]:
    """The last of each."""
    return sorted({summary.rows[item].burst or -item: item for item in items}.values())


def _strip(kind: str, figures: list[str], style: str = "") -> str:
    return f'<div class="strip {style}"><span>{kind}</span>{"".join(figures)}</div>' * any(figures)


def _labelled(summary: Summary, name: str, item: int) -> str:
    row = summary.rows[item]
    heat = summary.heat_map(item, name) if summary.heat_map else None
    if not (picture := summary.sources(item, row).picture(_ZOOMED_FROM if heat else _SIDE)):
        return ""
    shown = (
        [heat.laid_over(picture), picture.crop(heat.hot_spot(*picture.size))] if heat else [picture]
    )
    note = row.status if row.confidence is None else percent(row.confidence)
    return _figure(shown, _SIDE, row.file_name, note)


def _boxed(summary: Summary, name: str, item: int, boxes: Array) -> str:
    """With that class's boxes alone."""
    row = summary.rows[item]
    if not (picture := summary.sources(item, row).picture(_BOXED_SIDE)):
        return ""
    scale = _BOXED_SIDE / max(picture.size)
    picture = picture.resize([max(1, round(scale * side)) for side in picture.size])
    pen, colour = ImageDraw.Draw(picture), markup.safe_colour(summary.colours.get(name))
    for edges in boxes * (picture.size * 2):
        pen.rectangle([*edges[:2] - 1, *edges[2:] + 1], None, "white", 5)
        pen.rectangle(edges.tolist(), None, colour, 3)
    return _figure(
        [picture], _BOXED_SIDE, row.file_name, f"{counted(len(boxes), 'object')}, {row.status}"
    )


def _figure(pictures: list[Image.Image], side: int, path: str, note: str) -> str:
    encoded = (base64.b64encode(reduced_jpeg(each, side, 75)).decode() for each in pictures)
    about = f'alt="{escape(path)}" title="{escape(path)}"'
    images = "".join(f'<img src="data:image/jpeg;base64,{each}" {about}>' for each in encoded)
    caption = escape(f"{note} · {path.rpartition('/')[2]}")
    return f"<figure>{images}<figcaption>{caption}</figcaption></figure>"
