"""Take the manual's pictures of the real window, on views of scikit-image's sample photographs.

pip install scikit-image
xvfb-run -s "-screen 0 1280x720x24" python docs/pictures/make.py [NAME...]
"""

import os
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageEnhance, ImageOps
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtWidgets import QApplication
from skimage import data

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from driver import Driver

from fsl_desktop.gui.dialogs.summary_panel import SummaryPanel
from fsl_desktop.project import actions, edits

HERE, rng = Path(__file__).parent, np.random.default_rng(3)
KINDS = {
    "Cat": data.chelsea,
    "Coffee": data.coffee,
    "Rocket": data.rocket,
    "Coins": data.coins,
    "Tissue": data.immunohistochemistry,
    "Galaxies": data.hubble_deep_field,
}


def save(picture, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, quality=92, **options)
    return path


def view(sample, size=(400, 300), least=0.4):
    """A part of the photograph, at least this share of its height, in another light."""
    whole = Image.fromarray(sample()).convert("RGB")
    height = rng.uniform(least, 1) * min(whole.height, whole.width * size[1] / size[0])
    width = height * size[0] / size[1]
    left, top = rng.uniform(0, 1, 2) * np.subtract(whole.size, (width, height))
    part = whole.resize(size, Image.Resampling.LANCZOS, (left, top, left + width, top + height))
    part = ImageOps.mirror(part) if rng.random() < 0.5 else part
    return ImageEnhance.Brightness(part).enhance(rng.uniform(0.85, 1.2))


def teach(user, examples):
    user.controller.edit(lambda: edits.add_examples(user.project, examples))
    user.settle()


def folder(user, root):
    kinds = rng.choice([*KINDS], 140)
    paths = np.array([save(view(KINDS[k]), root / f"IMG_{n}.jpg") for n, k in enumerate(kinds)])
    user.drop(user.window, root)
    teach(user, {kind: [*paths[kinds == kind][-4:]] for kind in KINDS})
    user.select(paths[kinds == "Cat"][0].name)


def card(user, root):
    found = {"empty": [], "cat": []}
    for camera, ground in (("meadow", data.grass), ("path", data.gravel)):
        scene = view(ground, least=1)
        for burst in range(18):
            kind, exif = str(rng.choice([*found])), Image.Exif()
            for frame in range(3):
                time = f"2026:05:0{1 + burst // 6} {3 * (burst % 6):02}:00:0{frame}"
                exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = time
                seen = scene if kind == "empty" or not frame else view(data.chelsea, least=0.7)
                seen = Image.blend(seen.convert("L"), Image.effect_noise(seen.size, 60), 0.05)
                path = save(seen, root / camera / f"IMG_{3 * burst + frame}.jpg", exif=exif)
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
    found = {"good": [], "crack": [], "stain": []}
    for number in range(60):
        wall, kind = view(data.brick, (448, 336), 0.8), str(rng.choice([*found]))
        pen, place = ImageDraw.Draw(wall, "RGBA"), rng.uniform(0.15, 0.8, 2) * wall.size
        if kind == "stain":
            for spot in rng.normal(place, 4, (14, 2)):
                pen.circle([*spot], rng.uniform(3, 7), "#73401c50")
        elif kind == "crack":
            pen.line((place + rng.normal((5, 2), 4, (10, 2)).cumsum(0)).ravel().tolist(), "#222", 2)
        found[kind].append(save(wall, root / f"wall-{number}.jpg"))
    user.drop(user.window, root)
    teach(user, {kind: paths[-5:] for kind, paths in found.items()})
    user.take("Yes, it is")
    user.select(found["stain"][0].name)
    user.press("F3")
    user.press("F4")


def cleaning(user, root):
    kinds = [*KINDS]
    for number in range(150):
        given = kinds[(number + (number % 13 == 0)) % len(kinds)]
        save(view(KINDS[kinds[number % len(kinds)]]), root / given / f"{number}.jpg")
    user.drop(user.window, root)
    user.take("Clean this data set")
    user.wait(lambda: user.work.grid.arrangement.instead)


def camera(user, root):
    size, kinds, video = (640, 480), ("Coffee", "Cat"), root / "desk.avi"
    examples = {
        kind: [save(view(KINDS[kind], size), root / f"{kind}{n}.jpg") for n in range(6)]
        for kind in kinds
    }
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"MJPG"), 10, size)
    for turn, frames in enumerate((15, 15, 15, 300)):
        pixels = np.asarray(view(KINDS[kinds[turn % 2]], size, 1))[..., ::-1].copy()
        for _ in range(frames):
            writer.write(pixels)
    writer.release()
    user.window.new_project()
    teach(user, examples)
    for key, own in ((1, actions.Actions()), (2, actions.Actions(words="The cat is back!"))):
        edit = actions.choose(key, own._replace(counts="yes"), actions.EventRule())
        user.controller.edit(lambda edit=edit: edit)
    user.window.use_camera(str(video))
    user.pause(5)


def objects(user, root):
    coins = Image.fromarray(data.coins())
    save(coins.resize((768, 606), Image.Resampling.LANCZOS), root / "coins.jpg")
    user.open_all(root)
    user.select("coins.jpg")
    user.press("Ctrl+B")
    canvas = user.work.boxes.canvas
    user.wait(lambda: canvas.picture.pixmap().width() == 768)
    for number, box in enumerate(((131, 27, 180, 75), (186, 105, 227, 145), (144, 236, 202, 289))):
        corners = (QPointF(*each) * 1000 / coins.width for each in (box[:2], box[2:]))
        user.drag(canvas.viewport(), [*map(canvas.mapFromScene, corners)])
        if not number:
            user.type("coin")
            user.press("Return")
    user.settle()


if __name__ == "__main__":
    for job in (folder, card, defects, cleaning, camera, objects):
        if job.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                os.environ["FSL_DESKTOP_DATA"] = scratch
                (root := Path(scratch, job.__name__)).mkdir()
                job(user := Driver(), root)
                user.pause(7)  # for the plot, and until the last remark has gone
                QApplication.primaryScreen().grabWindow(0).save(path := f"{scratch}/all.png")
                Image.open(path).save(HERE / f"{job.__name__}.webp", quality=80)
                user.quit()
