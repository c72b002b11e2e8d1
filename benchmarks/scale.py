"""How the real window holds up on a large folder.

python benchmarks/scale.py IMAGES [CLASSES [LABELS]] [--keep FOLDER] [--label] [--close] [--words]

Small files stand for the images, and made-up embeddings fill the cache, but for 300 files that
are embedded for real while the grid scrolls. Set QT_QPA_PLATFORM=offscreen if there is no display.
--keep makes the files once. --label measures the peak memory of `label` instead.
--close uses the close look, and --words times a search too. Linux only.
"""

import argparse
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from PySide6.QtCore import QCoreApplication, QEvent, Qt, QTimer
from PySide6.QtTest import QTest

from fsl_desktop.embedding.cache.store import keys_of
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.engine.browsing.name_order import NameOrder
from fsl_desktop.engine.browsing.query import Query, Tab
from fsl_desktop.media.decode import decode, reduced_jpeg
from fsl_desktop.media.framing import FINGERPRINT_BYTES
from fsl_desktop.media.signature import signature
from fsl_desktop.project import model_choice
from fsl_desktop.project.records import File
from fsl_desktop.support.progress import SILENT

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from driver import Driver

from fsl_desktop.embedding.cache.store import PictureFacts
from fsl_desktop.embedding.embedder import Embedder
from fsl_desktop.embedding.image_text import encoder_for
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.media.content import content_hash
from fsl_desktop.media.framing import WHOLE
from fsl_desktop.methods.words.text_view import WIDTH
from fsl_desktop.project import edits
from fsl_desktop.project.project import Project
from fsl_desktop.support.arrays import unit
from fsl_desktop.support.paths import cache_folder

NEW_FILES = 300


def picture(rng):
    pixels = Image.fromarray(rng.integers(256, size=(3, 4, 3), dtype=np.uint8))
    return reduced_jpeg(pixels.resize((256, 192)), 256, 30)


def prepare(root, options):
    count, classes, labels = options.images, options.classes, options.labels
    project, rng = Project.new(root / "scale.fsl"), np.random.default_rng(0)
    project.apply(model_choice.choose(project, look="close" if options.close else "full"))
    project.apply(model_choice.choose(project, words=options.words))
    encoder = encoder_for(backbone := model_choice.backbone(project), Hardware())
    encoder.load(SILENT)
    store, pictures = Embedder(encoder).store, [picture(rng) for _ in range(97)]
    means = rng.standard_normal((classes, width := backbone.prior.dimensions), np.float32)
    # The close look's summaries of patches are real ones.
    real = encoder.embed([encoder.frame(decode(each).image, WHOLE) for each in pictures])
    (root / "photos").mkdir()
    project.apply(edits.add_folder(project, root / "photos"))
    for start in range(0, count, 1000):
        (root / "photos" / str(start)).mkdir()
        numbers, files = np.arange(start, min(count, start + 1000)), []
        for number in numbers:
            name, data = f"{start}/IMG_{number}.jpg", pictures[number % 97] + str(number).encode()
            (path := root / "photos" / name).write_bytes(data)
            files.append(File(1, name, content=content_hash(data)).as_at(path))
        project.add_files(files)
        views = means[numbers % classes] + 3 * rng.standard_normal((len(files), width), np.float32)
        if options.words:
            views[:, -WIDTH:] = unit(views[:, -WIDTH:])
        marks = rng.integers(256, size=(len(files), FINGERPRINT_BYTES), dtype=np.uint8)
        signatures = [signature(decode(picture(rng), 32).image) for _ in files]
        keys = keys_of([file.content for file in files], WHOLE)
        store.add(
            keys,
            replace(real[numbers % 97], matrix=views),
            PictureFacts(marks, signatures, taken=np.datetime64("NaT")),
        )
    project.flush()
    examples = {
        f"class {c}": list(range(count - labels + c + 1, count + 1, classes))
        for c in range(classes)
    }
    project.apply(edits.add_examples(project, examples))
    with Session(project, Hardware(), Mode.WINDOW) as session:
        session.finish()
        NameOrder(session.remembered, project.setting("id")).items(  # as the window's grid does
            project.files, project.items, SILENT.check
        )
    os.sync()


def held_memory():
    """Bytes, mapped files aside."""
    return 1024 * int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def measure(root, count):
    user, held = Driver(), [0]
    sampling = QTimer(interval=20)
    sampling.timeout.connect(lambda: held.append(held_memory()))
    sampling.start()

    copy = shutil.copy(root / "scale.fsl", root / "open.fsl")

    def reopen():
        user.window.open_path(copy)
        user.wait(
            lambda: len(user.work.grid.images) == count and user.controller.table.guess[1:].all()
        )
        user.window.repaint()

    print(f"reopening shows the grid with its labels: {timed(reopen):.2f} s")
    grid, session, plotting = user.work.grid, user.controller.session, user.work.plot.plotting
    user.wait(lambda: not session.reading.state.preparing and session.reading.is_done, 600)
    ticks, timer = [], QTimer(interval=5)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start()
    user.wait(lambda: session.idle and plotting.layout and plotting.layout.anchors is not None, 900)
    user.wait(lambda: user.pause(0.5) or np.isfinite(plotting.positions[plotting.shown]).all(), 600)

    def keystroke():
        QTest.keyClick(grid, Qt.Key.Key_1)
        QCoreApplication.sendPostedEvents(None, QEvent.Type.UpdateRequest)  # paints every pane

    user.press("Right")
    keys, visible, relabels, decided = [], [], [], len(user.project.decisions)
    for _ in range(5):
        user.settle()
        old = session.learning.fit
        keys.append(timed(keystroke))
        # The visible images' scores come with the fit.
        visible.append(
            keys[-1] + timed(lambda old=old: user.wait(lambda: session.learning.fit is not old))
        )
        relabels.append(
            visible[-1] + timed(lambda: user.wait(lambda: session.learning.is_current, 600))
        )
    for _ in range(40):  # faster than the model refits
        keys.append(timed(keystroke))
        user.pause(0.15)
    assert len(user.project.decisions) == decided + len(keys)
    for name, times in (
        ("a keystroke", keys),
        ("relabelling what is visible", visible),
        ("relabelling all", relabels),
    ):
        print(f"{name}: median {1000 * np.median(times):.0f} ms, worst {1000 * max(times):.0f} ms")
    if session.reading.words:
        measure_search(user)
    rng = np.random.default_rng()
    for number in range(NEW_FILES):
        (root / "photos" / f"new-{number}.jpg").write_bytes(picture(rng))
        user.pause(0)  # this loop is no stall of the window's
    session.look_again()
    while session.table.embedded.sum() < count + NEW_FILES:
        grid.verticalScrollBar().setValue(grid.verticalScrollBar().value() + 150)
        user.pause(0.03)
    user.wait(lambda: session.idle, 600)
    for view in (Tab.NEXT, Tab.DUPLICATES, Tab.MISTAKES):
        print(f"{view} opens in {timed(lambda view=view: user.view(view)):.1f} s")
    print(f"longest stall of the event loop: {1000 * np.diff(ticks).max():.0f} ms")
    user.window.close()
    print(f"most memory held by the window's process: {max(held) / 1e9:.2f} GB")


def measure_search(user):
    box, browser, times = user.work.browser.filters.name, user.work.browser, []
    user.settle()
    ready = timed(lambda: (user.press("Ctrl+F"), user.wait(lambda: not browser.busy)))
    for words in ("a red fox", "snow", "two people on a bridge", "rust", "a blue door"):
        box.setText(words)
        times.append(timed(lambda: (box.textEdited.emit(""), user.wait(lambda: not browser.busy))))
    print(f"the search gets ready in {ready:.1f} s, and answers in at most {max(times):.2f} s")
    user.controller.show_query(Query())


def measure_label(root, count):
    out = ["--project", root / "scale.fsl", "--out", root / "labels.csv"]
    command = subprocess.Popen(
        [sys.executable, "-m", "fsl_desktop", "label", root / "photos", *out]
    )
    peak = os.wait4(command.pid, 0)[2].ru_maxrss
    print(f"peak memory of label on {count:,} images: {peak / 1000:.0f} MB")


def main(options):
    with tempfile.TemporaryDirectory() as scratch:
        root, prepared = options.keep or Path(scratch), cache_folder() / "models.sqlite"
        os.environ.update(FSL_DESKTOP_CACHE=str(root), FSL_DESKTOP_DATA=str(root))
        if not (root / "scale.fsl").exists():
            root.mkdir(exist_ok=True)
            if prepared.exists():
                shutil.copy(prepared, root)
            # In a process of its own, so that its memory is not counted.
            making = multiprocessing.get_context("spawn").Process(
                target=prepare, args=(root, options)
            )
            making.start()
            making.join()
        for added in (root / "photos").glob("new-*"):
            added.unlink()
        (measure_label if options.label else measure)(root, options.images)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("images", type=int)
    parser.add_argument("classes", type=int, nargs="?", default=20)
    parser.add_argument("labels", type=int, nargs="?", default=500)
    parser.add_argument("--keep", type=Path)
    for flag in ("--label", "--close", "--words"):
        parser.add_argument(flag, action="store_true")
    main(parser.parse_args())
