"""How many answers it takes to finish a folder, by the real window's keys.

    python benchmarks/answers.py TEST

TEST holds <domain>/<class>/<image>. A scripted user who knows the true labels drops one example of
each class, then answers Check next until 95% and 99% of the folder's labels are right. An unknown
image has no label, and counts as wrong. Set QT_QPA_PLATFORM=offscreen if there is no display.
"""

import hashlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from fsl_desktop.engine.browsing.query import Tab

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from driver import Driver

from fsl_desktop.media.class_layout import class_folders

GOALS = (0.95, 0.99)


def answer(user, name):
    label = user.project.class_named(name)
    if user.controller.table.label[user.controller.current] == label:
        user.press("Return")
    elif label <= 9:
        user.press(str(label))
    else:
        user.press("/")
        user.type(name)
        user.press("Return")


def finish(domain, folder):
    """The number of images, and the answers needed for each goal."""
    truth = {}
    for name, paths in class_folders(domain).items():
        for path in paths:  # renamed, so that the order of files says nothing
            anonymous = (
                hashlib.sha256(f"{name}/{path.name}".encode()).hexdigest()[:12] + path.suffix
            )
            shutil.copy(path, folder / anonymous)
            truth[anonymous] = name
    user = Driver()
    user.drop(user.window, folder)
    user.wait(lambda: user.controller.session.idle, 600)
    for name, file in {name: file for file, name in sorted(truth.items())}.items():
        user.click(user.work.classes.new_class)
        user.name_the_new_class(name)
        user.drop(user.card(name), folder / file)
    user.settle()
    user.view(Tab.NEXT)
    needed, grid, table = {}, user.work.grid, user.controller.table
    while True:
        user.wait(lambda: user.controller.session.learning.is_current)
        right = np.mean([label == truth[file] for file, label in user.labels().items()])
        needed = {goal: len(user.project.decisions) for goal in GOALS if right >= goal} | needed
        if len(needed) == len(GOALS):
            user.window.close()
            return len(truth), [needed[goal] for goal in GOALS]
        user.wait(lambda: table.open[grid.images].any())
        for file in user.shown():
            answer(user, truth[file])


def main(root):
    print(f"{'':16}{'by hand':>8}{'95%':>8}{'99%':>8}")
    for name in class_folders(root):
        with tempfile.TemporaryDirectory() as data, tempfile.TemporaryDirectory() as folder:
            os.environ["FSL_DESKTOP_DATA"] = data
            count, needed = finish(root / name, Path(folder))
        print(f"{name:16}{count:8}", *(f"{each:7}" for each in needed), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
