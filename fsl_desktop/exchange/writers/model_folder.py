"""A model with all that a colleague needs to run it and to judge it."""

import json
import math
import shutil
from collections.abc import Mapping
from pathlib import Path

from fsl_desktop.exchange.reports import model_page
from fsl_desktop.support.paths import resource


def write(
    folder: Path, graph: bytes, metadata: Mapping[str, str], facts: model_page.ModelFacts
) -> None:
    """The script is the same for every model, so no name can become code. It reads model.json."""
    about = {name: _value(name, text) for name, text in metadata.items()}
    runtime = "opencv-python-headless>=4.10" if "input_size" in about else "onnxruntime>=1.23"
    (folder / "model.onnx").write_bytes(graph)
    (folder / "model.json").write_text(json.dumps(about, indent=1), "ascii")
    (folder / "requirements.txt").write_text(f"numpy\npillow\n{runtime}\n", "ascii")
    (folder / "README.html").write_text(model_page.html_of(facts, about), "utf-8", "replace")
    shutil.copyfile(resource("model_script.py"), folder / "label.py")


def _value(name: str, text: str) -> object:
    if name == "unknown_above":
        return None if math.isinf(float(text)) else float(text)
    return text if name == "background" else json.loads(text)
