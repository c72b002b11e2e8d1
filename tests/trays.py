"""Drawn trays of red beads and blue tiles, with their true boxes."""

import csv
from collections import Counter

import numpy as np
from PIL import Image, ImageDraw

from fsl_desktop import Box

SIZE = (320, 240)
_CELL = 64


def tray(seed, size=SIZE, share=0.45):
    rng, boxes = np.random.default_rng(seed), []
    image = Image.fromarray(rng.normal(190, 6, (*size[::-1], 1)).repeat(3, 2).astype("uint8"))
    pen = ImageDraw.Draw(image)
    for row, column in np.ndindex(size[1] // _CELL, size[0] // _CELL):
        if rng.random() < share:
            left, top = (_CELL * np.array([column, row]) + rng.integers(4, 20, 2)).tolist()
            side, is_bead = int(rng.integers(34, 42)), len(boxes) % 2 == 0
            edges = (left, top, left + side, top + side)
            draw = pen.ellipse if is_bead else pen.rectangle
            draw(edges, "#c22" if is_bead else "#24b", "#222", 2)
            boxes.append(Box("bead" if is_bead else "tile", *edges))
    return image, boxes


def trays(folder, count=8):
    folder.mkdir(parents=True)
    truth = {}
    for number in range(count):
        image, truth[folder / f"tray-{number}.png"] = tray(number)
        image.save(folder / f"tray-{number}.png")
    return truth


def edges(box):
    return box.left, box.top, box.right, box.bottom


def counts(boxes):
    return Counter(box.label for box in boxes)


def are_found(found, true):
    """Whether each true box holds the centre of just one found box, of its class, and no more."""
    holding = [
        [
            box.label == each.label
            and each.left < (box.left + box.right) / 2 < each.right
            and each.top < (box.top + box.bottom) / 2 < each.bottom
            for box in found
        ]
        for each in true
    ]
    return len(found) == len(true) and all(sum(row) == 1 for row in holding)


def write_table(path, boxes_by_picture):
    lines = [(p.name, e.label, *edges(e)) for p, boxes in boxes_by_picture.items() for e in boxes]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("file_name", "label", "x0", "y0", "x1", "y1"), *lines])
    return path
