"""The pieces of a page. Names and sentences are escaped here, and all else given is HTML."""

import re
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from string import Template

from fsl_desktop.support.paths import resource

_GREY = "#aab1bb"


def document(
    generator: str, title: str, subtitle: str, lead: Sequence[str], sections: Mapping[str, str]
) -> str:
    return Template(resource("report.html").read_text("utf-8")).substitute(
        generator=generator,
        title=escape(title),
        subtitle=subtitle,
        lead=paragraphs(lead),
        sections="\n".join(f"<h2>{name}</h2>\n{body}" for name, body in sections.items() if body),
    )


def paragraphs(lines: Iterable[str]) -> str:
    return "".join(f"<p>{escape(line)}</p>" for line in lines)


def note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>' * bool(text)


def safe_colour(colour: str | None) -> str:
    """A project may be someone else's, and hold anything."""
    return colour if colour and re.fullmatch("#[0-9a-fA-F]{6}", colour) else _GREY


def named(name: str, colour: str | None) -> str:
    return f'<i style="background:{safe_colour(colour)}"></i>{escape(name)}'


def cell(figure: str, aside: str = "") -> str:
    return f"<td>{figure}{f' <small>({aside})</small>' * bool(aside)}</td>"


def text_cell(text: str) -> str:
    return f'<td class="name">{escape(text) or "–"}</td>'


def name_cell(name: str, colour: str | None) -> str:
    return f'<td class="name">{named(name, colour)}</td>'


def table(names: Iterable[str], figures: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """The first two are the headings over its columns of text, and over those of numbers."""
    head = [*(f'<th class="name">{e}</th>' for e in names), *(f"<th>{e}</th>" for e in figures)]
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f"<table><thead><tr>{''.join(head)}</tr></thead>{body}</table>"
