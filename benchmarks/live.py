"""The camera's rates and delay, in the real window.

    python benchmarks/live.py DOMAIN [MINUTES [LOOK]]

DOMAIN holds <class>/<image>. Its images become a 640 × 480 video at 30 frames a second, which plays
alone, then while DOMAIN is embedded, then on until MINUTES are up, to watch the memory. Linux only.
Set QT_QPA_PLATFORM=offscreen if there is no display.
"""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from large_project import use_words
from PySide6.QtCore import QEventLoop, QTimer

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from driver import Driver

from fsl_desktop.media.class_layout import class_folders
from fsl_desktop.media.decode import decode
from fsl_desktop.media.find import images_under
from fsl_desktop.project import model_choice
from fsl_desktop.support.paths import cache_folder


def make_video(domain, path):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, (640, 480))
    for image in images_under(domain)[::4]:
        pixels = np.asarray(decode(image).image.resize((640, 480)))[..., ::-1]
        for shift in range(15):
            writer.write(np.roll(pixels, shift, 1))
    writer.release()


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def observe(user, title, until):
    view, table = user.work.camera, user.controller.table
    delays, shown, start, read = [], set(), time.monotonic(), table.embedded.sum()
    link = view.answered.connect(lambda answer: delays.append(time.monotonic() - answer.arrived))

    loop, timer = QEventLoop(), QTimer(interval=10)

    def check():
        if view.capture.ended:
            view.start(view.capture.source)
        shown.add(view.frame and view.frame.arrived)
        if until(time.monotonic() - start):
            timer.stop()
            loop.quit()

    timer.timeout.connect(check)
    timer.start()
    loop.exec()  # as the program does: the driver's polling would add a delay of its own
    view.disconnect(link)
    seconds = time.monotonic() - start
    print(
        f"{title}: preview {len(shown) / seconds:.1f} fps, {len(delays) / seconds:.1f} answers/s,",
        f"median {1000 * np.median(delays):.0f} ms,",
        f"95th percentile {1000 * np.percentile(delays, 95):.0f} ms,",
        f"folder {(table.embedded.sum() - read) / seconds:.1f} images/s, {resident_mb():.0f} MB",
        flush=True,
    )


def main(domain, minutes=10, look="auto"):
    with tempfile.TemporaryDirectory() as scratch:
        if (prepared := cache_folder() / "models.sqlite").exists():
            shutil.copy(prepared, scratch)
        os.environ.update(FSL_DESKTOP_CACHE=scratch, FSL_DESKTOP_DATA=scratch)
        use_words(False)
        make_video(domain, video := Path(scratch, "video.mp4"))
        user = Driver()
        user.window.use_camera(str(video))
        user.controller.edit(lambda: model_choice.choose(user.project, look=look))
        for card, paths in zip(
            user.work.classes.cards.values(), class_folders(domain).values(), strict=False
        ):
            user.drop(card, *paths[:10])
        user.wait(lambda: user.work.camera.answer and user.controller.session.idle, 600)
        observe(user, "alone", lambda seconds: seconds > 20)
        user.work.add_folder(domain)
        observe(
            user,
            "with a folder",
            lambda seconds: seconds > 20 or (seconds > 1 and user.controller.session.idle),
        )
        for minute in range(1, int(minutes) + 1):
            observe(user, f"minute {minute}", lambda seconds: seconds > 60)
        user.window.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
