"""Reading YOLO's labels: a text file for each picture, and the classes' names beside them."""

from pathlib import Path

import yaml

from fsl_desktop.errors import FslError, cause
from fsl_desktop.exchange.readers.boxes.named import NamedBox, NamedPicture, numbers

NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "labels.txt")
SETTINGS = (".yaml", ".yml")


def class_names(source: Path) -> dict[str, str]:
    """By number. `source` is the settings, or a folder in which or above which they lie."""
    folders = [source / "labels", source, *source.parents[:2]] if source.is_dir() else []
    settings = [each for folder in folders for each in sorted(folder.glob("*.y*ml"))] or [source]
    for path in (each for each in settings if each.suffix.lower() in SETTINGS):
        try:
            content = yaml.load(path.read_text("utf-8-sig"), yaml.BaseLoader)  # all is text
        except (yaml.YAMLError, RecursionError) as error:
            raise FslError(f"{path.name} is not valid YAML ({cause(error)}).") from error
        if isinstance(content, dict) and "kpt_shape" in content:
            raise FslError("It holds poses, which are not read. Export it for detection.")
        if isinstance(content, dict) and isinstance(names := content.get("names"), dict | list):
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            return {str(key): name for key, name in pairs if isinstance(name, str)}
    for path in (folder / name for folder in folders for name in NAME_LISTS):
        if path.is_file():
            return {str(n): e for n, e in enumerate(path.read_text("utf-8-sig").splitlines())}
    return {}


def read(path: Path, name: str, classes: dict[str, str]) -> NamedPicture | None:
    """None for a text of another kind. `name` is its picture's, by the file's own."""
    lines = [*enumerate(map(str.split, path.read_text("utf-8-sig").splitlines()), 1)]
    lines = [(number, words) for number, words in lines if words]
    if lines and not lines[0][1][0].removesuffix(".0").isdecimal():
        return None
    boxes = []
    for number, (key, *words) in lines:
        place, score = f"Line {number} of {path.name}", None
        values = numbers(words, place, max(4, len(words)))
        if len(values) % 2:
            score = values.pop()
        if len(values) == 4:
            x, y, width, height = values
            edges = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        else:  # an outline
            edges = [min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])]
        if not (label := classes.get(key.removesuffix(".0"), "")) and score is None:
            raise FslError(
                f"{place}: the class {key[:20]} has no name. List the names in data.yaml or "
                "classes.txt, beside the labels."
            )
        boxes.append(NamedBox(place, label, edges, score))
    return NamedPicture([name], boxes, are_fractions=True)
