"""Stacked bars, as SVG."""

import math
from collections.abc import Mapping
from html import escape

from fsl_desktop.exchange.reports.markup import safe_colour

HOURS = [f"{hour:02}" for hour in range(24)]
_AXIS, _TOP, _FOOT = 38, 10, 22  # margins


def bars(
    title: str,
    heights: Mapping[str, Mapping[str, int]],
    colours: Mapping[str, str],
    size: tuple[int, int] = (770, 152),
    caption: str = "",
) -> str:
    """`heights` are by step, and then by label. A caption is HTML, shown for the title."""
    right, base = size[0] * 0.95, size[1] - _FOOT
    most = max(1, *(sum(each.values()) for each in heights.values()))
    pitch = (right - _AXIS) / len(heights)
    shapes = [
        f'<text x="{_AXIS - 4}" y="{y}" text-anchor="end">{value:,}</text>'
        for y, value in ((_TOP + 4, most), (base, 0))
    ]
    shapes.append(f'<path d="M{_AXIS} {_TOP}H{right}M{_AXIS} {base}H{right}" stroke="#dfe2e7"/>')
    for place, (step, each) in enumerate(heights.items()):
        middle, top, width = _AXIS + (place + 0.5) * pitch, float(base), min(0.8 * pitch, 60)
        for name, count in each.items():
            top -= (height := (base - _TOP) * count / most)
            shapes.append(
                f'<rect x="{middle - width / 2:.1f}" y="{top:.1f}" width="{width:.1f}" '
                f'height="{height:.1f}" fill="{safe_colour(colours.get(name))}">'
                f"<title>{step}: {count:,} {escape(name)}</title></rect>"
            )
        if not place % math.ceil((8 * len(step) + 8) / pitch):
            shapes.append(
                f'<text x="{middle:.1f}" y="{base + 16}" text-anchor="middle">{step}</text>'
            )
    return (
        f"<figure><figcaption>{caption or escape(title)}</figcaption>"
        f'<svg viewBox="0 0 {size[0]} {size[1]}" role="img" aria-label="{escape(title)}">'
        f"{''.join(shapes)}</svg></figure>"
    )
