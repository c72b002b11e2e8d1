"""The page that goes with an exported model."""

import time
from collections.abc import Mapping
from html import escape
from typing import NamedTuple

from fsl_desktop.exchange.reports import markup


class ClassFacts(NamedTuple):
    name: str
    colour: str
    examples: int
    right: str = ""  # how many of them, when they were left out


class ModelFacts(NamedTuple):
    """The lists hold paragraphs."""

    title: str
    taught: str
    unit: str  # of the examples
    classes: list[ClassFacts]
    quality: list[str]
    unknown: list[str]
    limits: list[str]


_RUNNING = """<p>It needs Python 3.10 or later. In this folder:</p>
<pre>pip install -r requirements.txt
python label.py FOLDER --out labels.csv
python label.py 0</pre>
<p>A number is a camera, which needs <code>opencv-python</code> too. Ctrl+C stops it.</p>"""
_IN_OPENCV = """<p>In your own program, in Python or C++:</p>
<pre>net = cv2.dnn.readNetFromONNX("model.onnx")
small = cv2.resize(frame, ({0}, {1}), interpolation=cv2.INTER_AREA)
net.setInput(cv2.dnn.blobFromImage(small, swapRB=True))
probabilities, novelty = net.forward(["probabilities", "novelty"])</pre>
<p>Frames should have that shape. The classes' order is in <code>model.json</code>.</p>"""


def html_of(facts: ModelFacts, about: Mapping[str, object]) -> str:
    was_tested = any(each.right for each in facts.classes)
    rows = (
        [markup.name_cell(e.name, e.colour), markup.cell(f"{e.examples:,}")]
        + [markup.cell(e.right or "too few to say")] * was_tested
        for e in facts.classes
    )
    headings = [escape(facts.unit), *["right when left out"] * was_tested]
    size = about.get("input_size")
    sections = {
        "What it was taught": markup.table(["class"], headings, rows),
        "How well it did": markup.paragraphs(facts.quality),
        "When it says unknown": markup.paragraphs(facts.unknown),
        "Limits": markup.paragraphs(facts.limits),
        "Running it": _RUNNING + (_IN_OPENCV.format(*size) if isinstance(size, list) else ""),
    }
    subtitle = f"A model from fsl-desktop, exported on {time.strftime('%Y-%m-%d')}."
    return markup.document("fsl-desktop", facts.title, subtitle, [facts.taught], sections)
