"""How the real window holds up on a large folder, with the default model.

python benchmarks/scale.py IMAGES [CLASSES [LABELS]] [--keep FOLDER] [FLAG...]

`large_project.py` makes the folder. 300 more files are embedded for real while the grid scrolls.
Set QT_QPA_PLATFORM=offscreen if there is no display. --keep makes the files once, in 16 KB an
image. --label measures the peak memory of `label` instead. --close uses the close look, and
--words and --duplicates time a search and that view too. Linux only.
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
from pathlib import Path

import numpy as np
from large_project import picture, prepare, use_words
from PySide6.QtCore import QCoreApplication, QEvent, Qt, QTimer
from PySide6.QtTest import QTest

from fsl_desktop.engine.browsing.query import Query, Tab
from fsl_desktop.support.paths import cache_folder

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import driver

NEW_FILES = 300


def held_memory():
    """Bytes, mapped files aside."""
    return 1024 * int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def measure(root, options):
    count, driver.PATIENCE = options.images, 1200
    user, held = driver.Driver(), [0]
    sampling = QTimer(interval=20)
    sampling.timeout.connect(lambda: held.append(held_memory()))
    sampling.start()

    copy = shutil.copy(root / "scale.fsl", root / "open.fsl")

    def note_memory(phase):
        print(f"most memory held {phase}: {max(held) / 1e9:.2f} GB")
        held.clear()

    def reopen():
        user.window.open_path(copy)
        user.wait(
            lambda: len(user.work.grid.images) == count and user.controller.table.guess[1:].all()
        )
        user.window.repaint()

    print(f"reopening shows the grid with its labels: {timed(reopen):.2f} s")
    grid, session, plotting = user.work.grid, user.controller.session, user.work.plot.plotting
    user.wait(lambda: not session.reading.state.preparing and session.reading.is_done, 1200)
    ticks, timer = [], QTimer(interval=5)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start()
    user.wait(lambda: session.idle and plotting.layout and plotting.layout.anchors is not None, 900)
    user.wait(lambda: user.pause(0.5) or np.isfinite(plotting.positions[plotting.shown]).all(), 600)

    note_memory("until all is checked and plotted")
    print(f"longest stall of the event loop so far: {1000 * np.diff(ticks).max():.0f} ms")
    ticks.clear()

    def keystroke():
        QTest.keyClick(grid, Qt.Key.Key_1)
        QCoreApplication.sendPostedEvents(None, QEvent.Type.UpdateRequest)  # paints every pane

    fit, some = session.learning.fit, np.arange(1, min(count, 5000))
    doubtful = fit.classifier.needs_tower(session.reading.vectors[some]).mean()
    print(f"the second model answers for {doubtful:.0%} of the images")
    user.press("Right")
    keys, visible, relabels, decided = [], [], [], len(user.project.decisions)
    for _ in range(3):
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
    print(f"longest stall among the keys: {1000 * np.diff(ticks).max():.0f} ms")
    note_memory("among the keys")
    if session.reading.words:
        measure_search(user)
    user.settle()
    for view in (Tab.NEXT, Tab.MISTAKES, *[Tab.DUPLICATES] * options.duplicates):
        print(f"{view} opens in {timed(lambda view=view: user.view(view)):.2f} s")
        note_memory("there")
    user.view(Tab.ALL)
    rng = np.random.default_rng()
    for number in range(NEW_FILES):
        (root / "photos" / f"new-{number}.jpg").write_bytes(picture(rng))
        user.pause(0)  # this loop is no stall of the window's
    session.look_again()
    while session.table.embedded.sum() < count + NEW_FILES:
        grid.verticalScrollBar().setValue(grid.verticalScrollBar().value() + 150)
        user.pause(0.03)
    user.wait(lambda: session.idle, 600)
    note_memory("while new files are read")
    user.window.close()


def measure_search(user):
    box, browser, times = user.work.browser.filters.name, user.work.browser, []
    user.settle()
    ready = timed(lambda: (user.press("Ctrl+F"), user.wait(lambda: not browser.busy)))
    for words in ("a red fox", "snow", "two people on a bridge", "rust", "a blue door"):
        box.setText(words)
        times.append(timed(lambda: (box.textEdited.emit(""), user.wait(lambda: not browser.busy))))
    print(f"the search gets ready in {ready:.1f} s, and answers in at most {max(times):.2f} s")
    user.controller.show_query(Query())


def measure_label(root, options):
    out = ["--project", root / "scale.fsl", "--out", root / "labels.csv"]
    command = subprocess.Popen(
        [sys.executable, "-m", "fsl_desktop", "label", root / "photos", *out]
    )
    peak = os.wait4(command.pid, 0)[2].ru_maxrss
    print(f"peak memory of label on {options.images:,} images: {peak / 1000:.0f} MB")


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
        use_words(options.words)
        for added in (root / "photos").glob("new-*"):
            added.unlink()
        (measure_label if options.label else measure)(root, options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("images", type=int)
    parser.add_argument("classes", type=int, nargs="?", default=20)
    parser.add_argument("labels", type=int, nargs="?", default=500)
    parser.add_argument("--keep", type=Path)
    for flag in ("--label", "--close", "--words", "--duplicates"):
        parser.add_argument(flag, action="store_true")
    main(parser.parse_args())
