"""Labels the pictures of a folder, or a camera's frames, with the model that lies beside this."""

import argparse
import contextlib
import csv
import itertools
import json
import re
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

HERE = Path(__file__).parent
ABOUT = json.loads((HERE / "model.json").read_bytes())
CLASSES = ABOUT["classes"]
SUFFIXES = re.compile(r"\.(jpe?g?|jfif|mpo|png|webp|avif|hei[cf]|tiff?|bmp|gif|jp2|j2k|p[bgnp]m)")
BOX = ["left", "top", "right", "bottom"]


def load_model():
    """A function from an RGB array to the model's outputs, and whether those are boxes."""
    graph = (HERE / "model.onnx").read_bytes()
    if "input_size" not in ABOUT:
        import onnxruntime

        session = onnxruntime.InferenceSession(graph)
        return lambda rgb: session.run(None, {"image": rgb}), len(session.get_outputs()) == 3
    import cv2

    net = cv2.dnn.readNetFromONNX(np.frombuffer(graph, np.uint8))

    def run(rgb):
        small = cv2.resize(rgb, ABOUT["input_size"], interpolation=cv2.INTER_AREA)
        net.setInput(cv2.dnn.blobFromImage(small))
        return [each.ravel() for each in net.forward(["probabilities", "novelty"])]

    return run, False


def label_rows(probabilities, novelty):
    if ABOUT["unknown_above"] is not None and novelty > ABOUT["unknown_above"]:
        return [["", "", "unknown"]]
    chosen, background = [probabilities.argmax()], ABOUT.get("background")
    if ABOUT.get("multi_label") and CLASSES[chosen[0]] != background:
        likely = np.flatnonzero(probabilities >= 0.5)
        chosen = [each for each in likely if CLASSES[each] != background] or chosen
    is_telling = len(CLASSES) > 1 or "multi_label" in ABOUT  # a lone class's is always 1
    return [[CLASSES[e], f"{probabilities[e]:.4f}" * is_telling, "predicted"] for e in chosen]


def object_rows(boxes, labels, confidences):
    rows = []
    for box, label, confidence in zip(boxes, labels, confidences, strict=True):
        name, status = ("", "unknown") if label < 0 else (CLASSES[label], "predicted")
        rows.append([name, f"{confidence:.4f}", status, *(round(float(e), 1) for e in box)])
    return rows or [["", "", "none"]]


def upright_rgb(path):
    with Image.open(path) as opened:
        image = ImageOps.exif_transpose(opened)
    if image.mode.startswith(("I", "F")):  # more than 8 bits, scaled as in the project
        levels = np.asarray(image)
        if not (ranges := ABOUT.get("ranges", {}).get(f"{levels.dtype.name} 1")):
            raise ValueError("the model was taught on no picture of this depth")
        image = Image.fromarray(np.interp(levels, ranges[0], (0, 255)).round().astype(np.uint8))
    image = image.convert("RGBA")
    return np.asarray(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image))[..., :3]


def pictures(folder):
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        if SUFFIXES.fullmatch(path.suffix.lower()) and "/." not in f"/{name}":
            try:
                yield name, upright_rgb(path)
            except Exception as error:  # Pillow raises nearly anything on a damaged file
                print(f"Cannot read {path}: {error}", file=sys.stderr)
                yield name, None


def frames(source):
    try:
        import cv2
    except ImportError:
        sys.exit(f"{source} is no folder. For a camera or a video: pip install opencv-python")
    camera = cv2.VideoCapture(int(source) if source.isdecimal() else source)
    if not camera.isOpened():
        sys.exit(f"{source} is no folder, and cannot be opened as a camera or a video.")
    given = itertools.takewhile(lambda read: read[0], (camera.read() for _ in itertools.count()))
    return ((number, frame[..., ::-1]) for number, (_, frame) in enumerate(given))


def as_text(cell):
    """So that no spreadsheet takes a name for a formula."""
    return f"'{cell}" if isinstance(cell, str) and re.match(r"[=+\-@](?![\d.]*$)", cell) else cell


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a folder, a camera's number, or a video")
    parser.add_argument("--out", type=Path, help="a new CSV file, in place of the screen")
    options = parser.parse_args()
    if options.out and options.out.exists():
        sys.exit(f"{options.out} exists already. Choose another name.")
    is_folder = Path(options.source).is_dir()
    inputs = pictures(Path(options.source)) if is_folder else frames(options.source)
    run, finds_objects = load_model()
    rows_of, more = (object_rows, BOX) if finds_objects else (label_rows, [])
    target = (options.out, "x") if options.out else (sys.stdout.fileno(), "w")
    with open(*target, 1, "utf-8", "backslashreplace", "") as file:
        table = csv.writer(file)
        table.writerow(
            ["file_name" if is_folder else "frame", "label", "confidence", "status", *more]
        )
        for name, rgb in inputs:
            rows = [["", "", "unreadable"]] if rgb is None else rows_of(*run(rgb.copy()))
            table.writerows(map(as_text, [name, *row]) for row in rows)


if __name__ == "__main__":
    try:
        with contextlib.suppress(KeyboardInterrupt):
            main()
    except OSError as error:
        sys.exit(str(error))
