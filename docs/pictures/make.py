"""Take the manual's pictures of the real window, on images that this script draws.

xvfb-run -s "-screen 0 1280x720x24" python docs/pictures/make.py [NAME...]
"""

import os
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageFilter
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from driver import Driver

from fsl_desktop.gui.dialogs.summary_panel import SummaryPanel
from fsl_desktop.media import drawn
from fsl_desktop.project import actions, edits

HERE, rng = Path(__file__).parent, np.random.default_rng(3)


def save(picture, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, quality=92, **options)
    return path


def noise(size, grain, low, high):
    cells = rng.uniform(size=(size[1] // grain, size[0] // grain, 1))
    colours = np.add(low, cells * np.subtract(high, low)).astype("uint8")
    return Image.fromarray(colours).resize(size, Image.Resampling.BICUBIC)


def with_leaf(scene, kind, side):
    leaf = drawn.leaf(kind, rng)
    mask = leaf.convert("HSV").getchannel("S").point(lambda level: 255 * (level > 110))
    corner = [int(rng.uniform(0.1, 0.9) * (each - side)) for each in scene.size]
    scene = scene.copy()
    scene.paste(leaf.resize((side, side)), corner, mask.resize((side, side)))
    return scene


def teach(user, examples):
    user.controller.edit(lambda: edits.add_examples(user.project, examples))
    user.settle()


def folder(user, root):
    kinds = rng.choice(["Oak", "Birch", "Willow", "Maple"], 140)
    paths = np.array([save(drawn.leaf(k, rng), root / f"IMG_{n}.jpg") for n, k in enumerate(kinds)])
    user.drop(user.window, root)
    teach(user, {str(k): [*paths[kinds == k][:24:6]] for k in dict.fromkeys(kinds)})
    user.select("IMG_8.jpg")


def card(user, root):
    found = {"empty": [], "Maple": [], "Oak": []}
    for camera, tint in (("north", (205, 200, 185)), ("pond", (185, 200, 210))):
        ground = noise((480, 320), 16, np.subtract(tint, 45), tint)
        for burst in range(18):
            kind, exif = str(rng.choice([*found])), Image.Exif()
            for frame in range(3):
                time = f"2026:05:0{1 + burst // 6} {3 * (burst % 6):02}:00:0{frame}"
                exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = time
                scene = ground if kind == "empty" or not frame else with_leaf(ground, kind, 230)
                scene = Image.blend(scene, noise(scene.size, 2, (0,) * 3, (255,) * 3), 0.05)
                path = save(scene, root / camera / f"IMG_{3 * burst + frame}.jpg", exif=exif)
                found[kind].append(path)
    user.drop(user.window, root)
    user.take("Group the bursts")
    teach(user, {kind: paths[3:12] + paths[-6:] for kind, paths in found.items()})
    user.take("Yes, it is")
    user.press("F5")
    user.press("Ctrl+U")
    panel = user.panel(SummaryPanel)
    panel.boxes["day"].click()
    panel.move(QPoint(240, 265))


def defects(user, root):
    found = {"good": [], "scratch": [], "stain": []}
    for number in range(60):
        plate, kind = noise((448, 336), 2, (140,) * 3, (165,) * 3), str(rng.choice([*found]))
        pen, (x, y) = ImageDraw.Draw(plate), rng.uniform(0.15, 0.85, 2) * plate.size
        for across in range(int(rng.integers(30, 60)), 448, 110):
            pen.line((across, 0, across, 336), "#667", 6)
            for down in (50, 280):
                pen.circle((across + 55, down), 14, "#334", "#ccd", 4)
        if kind == "stain":
            pen.regular_polygon((x, y, 11), 7, fill="#642")
        elif kind == "scratch":
            pen.line((x, y, x + 36, y + rng.uniform(-25, 25)), "#eee", 2)
        found[kind].append(save(plate.filter(ImageFilter.SMOOTH), root / f"part-{number}.jpg"))
    user.drop(user.window, root)
    teach(user, {kind: paths[-5:] for kind, paths in found.items()})
    user.take("Yes, it is")
    user.select(found["stain"][0].name)
    user.press("F3")
    user.press("F4")


def cleaning(user, root):
    kinds = [*drawn.KINDS]
    for number in range(150):
        given = kinds[(number + (number % 17 == 0)) % 5]
        save(drawn.leaf(kinds[number % 5], rng), root / given / f"{number}.jpg")
    user.drop(user.window, root)
    user.take("Clean this data set")
    user.wait(lambda: user.work.grid.arrangement.instead)


def camera(user, root):
    desk, kinds = noise((640, 480), 40, (215, 205, 190), (230, 222, 210)), ("Oak", "Maple")
    video = root / "desk.avi"
    examples = {
        kind: [save(with_leaf(desk, kind, 440), root / f"{kind}{n}.jpg") for n in range(6)]
        for kind in kinds
    }
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"MJPG"), 10, desk.size)
    for turn, frames in enumerate((15, 15, 15, 300)):
        pixels = np.asarray(with_leaf(desk, kinds[turn % 2], 440))[..., ::-1].copy()
        for _ in range(frames):
            writer.write(pixels)
    writer.release()
    user.window.new_project()
    teach(user, examples)
    for key, own in ((1, actions.Actions()), (2, actions.Actions(words="A maple leaf!"))):
        edit = actions.choose(key, own._replace(counts="yes"), actions.EventRule())
        user.controller.edit(lambda edit=edit: edit)
    user.window.use_camera(str(video))
    user.pause(5)


if __name__ == "__main__":
    for job in (folder, card, defects, cleaning, camera):
        if job.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                os.environ["FSL_DESKTOP_DATA"] = scratch
                (root := Path(scratch, job.__name__)).mkdir()
                job(user := Driver(), root)
                user.pause(7)  # for the plot, and until the last remark has gone
                QApplication.primaryScreen().grabWindow(0).save(path := f"{scratch}/all.png")
                Image.open(path).save(HERE / f"{job.__name__}.webp", quality=88)
                user.quit()
