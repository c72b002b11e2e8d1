"""Prove that the built program works with no Python, no network and an empty home folder.

python packaging/smoke.py [PROGRAM] [--webgpu] [--words DIR]

On Linux it needs a display (xvfb-run will do) and xdotool, and cuts the network with `unshare`.
"""

import argparse
import csv
import json
import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pillow_heif
import psutil

from fsl_desktop.media import drawn

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import trays

KINDS = ("Oak", "Willow")
WINDOW_WITHIN = 4.0  # seconds
PROGRAMS = {
    "win32": "fsl-desktop/fsl-desktop.com",
    "darwin": "fsl-desktop.app/Contents/MacOS/fsl-desktop",
    "linux": "fsl-desktop/fsl-desktop",
}
WEBGPU_SETTINGS = ("VK_ICD_FILENAMES", "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER")
PASSED_ON = ("DISPLAY", "XAUTHORITY", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", *WEBGPU_SETTINGS)


def make_pictures(root):
    pillow_heif.register_heif_opener()
    rng = np.random.default_rng(0)
    video = cv2.VideoWriter(str(root / "clip.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 5, (256, 256))
    (root / "photos").mkdir()
    for kind in KINDS:
        (root / "examples" / kind).mkdir(parents=True)
        for number, suffix in enumerate(("jpg", "png", "heic", "avif", "webp")):
            drawn.leaf(kind, rng).save(root / "examples" / kind / f"{number}.jpg")
            drawn.leaf(kind, rng).save(root / "photos" / f"{kind}-{number}.{suffix}")
            video.write(cv2.cvtColor(np.asarray(drawn.leaf(kind, rng)), cv2.COLOR_RGB2BGR))
    video.release()


def isolation():
    """A command that runs another without a network, where the system allows that."""
    command = ["/usr/bin/unshare", "--map-root-user", "--net"]
    if sys.platform == "linux" and not subprocess.run([*command, "true"]).returncode:
        return command
    print("The network cannot be cut here, so downloads are only switched off.")
    return []


class Program:
    def __init__(self, path, root):
        (home := root / "home").mkdir()
        self._command, self._root = [*isolation(), path], root
        self._environment = {
            **{name: os.environ[name] for name in PASSED_ON if name in os.environ},
            **dict.fromkeys(("HOME", "USERPROFILE", "PATH"), str(home)),
            "HF_HUB_OFFLINE": "1",
            "FSL_DESKTOP_DATA": str(root / "data"),
        }

    def start(self, *arguments, **options):
        command = [*self._command, *arguments]
        return subprocess.Popen(command, cwd=self._root, env=self._environment, **options)

    def run(self, line):
        started = time.monotonic()
        with self.start(*shlex.split(line), stdout=subprocess.PIPE, text=True) as process:
            printed = process.communicate(timeout=900)[0]
        assert not process.returncode, line
        print(f"{time.monotonic() - started:5.1f} s  {line}", flush=True)
        return printed


def window_opens(program):
    started = time.monotonic()
    with program.start() as window:
        try:
            if sys.platform != "linux":
                time.sleep(3 * WINDOW_WITHIN)
                assert window.poll() is None, "the window closed by itself"
                return
            search = ["xdotool", "search", "--onlyvisible", "--pid", str(window.pid)]
            while subprocess.run(search, capture_output=True).returncode:
                assert time.monotonic() < started + WINDOW_WITHIN, "no window in time"
                time.sleep(0.05)
            print(f"{time.monotonic() - started:5.1f} s  the window is on screen")
        finally:
            window.kill()


def check_window(program, root):
    """The sample is read, fitted and plotted, and nothing is logged as an error."""
    with program.start("demo") as window:
        try:
            process, deadline = psutil.Process(window.pid), time.monotonic() + 900
            while process.cpu_percent(10) > 25 or _has_busy_helper(process):
                assert time.monotonic() < deadline, "the window never came to rest"
        finally:
            window.kill()
    assert " ERROR " not in (log := (root / "data" / "fsl-desktop.log").read_text("utf-8")), log
    with closing(sqlite3.connect(root / "data" / "sample" / "Drawn leaves.fsl")) as project:
        assert project.execute("SELECT count(*) FROM embeddings").fetchone()[0] >= 120


def _has_busy_helper(process):
    with suppress(psutil.NoSuchProcess):
        return any(each.cpu_percent(1) > 25 for each in process.children(recursive=True))
    return True


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def check(program, root):
    window_opens(program)
    program.run("label photos --examples examples --out labels.csv --save p.fsl --strictness 0")
    right = [row["file_name"].split("-")[0] == row["label"] for row in rows(root / "labels.csv")]
    assert right == [True] * 10
    with closing(sqlite3.connect(root / "p.fsl")) as project:
        models = project.execute("SELECT DISTINCT encoder FROM embeddings").fetchall()
    assert len(models) == 2, "the second model was not used"
    (root / "formats").mkdir()
    for suffix in ("gif", "tif", "bmp", "jp2", "ppm"):
        drawn.leaf("Oak", np.random.default_rng(2)).save(root / "formats" / f"oak.{suffix}")
    program.run("label formats --project p.fsl --out labels.csv")
    assert [row["label"] for row in rows(root / "labels.csv")] == ["Oak"] * 5
    assert "now uses the fine-tuned" in program.run("finetune p.fsl --episodes 3 --force")
    frames = program.run("watch clip.avi --project p.fsl").splitlines()
    assert [json.loads(line)["label"] for line in frames] == [k for k in KINDS for _ in range(5)]
    program.run("export p.fsl --format ultralytics --include-predicted --out set")
    assert len(list((root / "set").glob("*/*/*"))) == 20
    program.run("export p.fsl --format onnx --out model.onnx")
    oak = np.asarray(drawn.leaf("Oak", np.random.default_rng(1)))
    assert onnxruntime.InferenceSession(root / "model.onnx").run(None, {"image": oak})[0][0] > 0.5
    figures = program.run(
        "evaluate examples --method relation --ways 2 --shots 2 --episodes 9 --json"
    )
    assert json.loads(figures)["accuracy"] > 80


def check_field_work(program, root):
    """Clips, bursts, several labels, the close look, events and the summary."""
    shutil.copy(root / "clip.avi", root / "photos")
    given = "label photos --examples examples --strictness 0 --out labels.csv"
    program.run(f"{given} --videos --burst-gap --details --multi-label --save card.fsl")
    assert rows(root / "labels.csv")[0]["time_in_video"]
    for form in ("csv", "xlsx", "html"):
        program.run(f"summary card.fsl --by subfolder,day --out summary.{form}")
    assert "bursts" in rows(root / "summary.csv")[0]
    assert "Willow" in (root / "summary.html").read_text("utf-8")
    program.run(f"{given} --look close --heat-maps maps")
    assert len(list((root / "maps").iterdir())) == 10
    program.run(
        "watch clip.avi --project p.fsl --events events.csv --osc 127.0.0.1:9 --serial none"
    )
    assert [row["label"] for row in rows(root / "events.csv")] == list(KINDS)
    report = program.run("doctor")
    assert "CPU: " in report
    assert report.count("not here") == 1, "only the text tower is to be missing"
    assert "onnxruntime-ep-webgpu is not" not in report


def check_other_tools(program, root):
    """Keywords out and in again, and the model's folders."""
    program.run("export p.fsl --format xmp-copies --include-predicted --out tagged")
    program.run("label tagged --keywords --read-as checked --out labels.csv")
    assert [row["status"] for row in rows(root / "labels.csv")] == ["confirmed"] * 10
    for name in ("model", "model-opencv"):
        program.run(f"export p.fsl --format {name} --out {name}")
        script = [sys.executable, root / name / "label.py", root / "examples"]
        lines = subprocess.check_output(script, text=True).splitlines()[1:]
        assert [line.split(",")[1] for line in lines] == [k for k in KINDS for _ in range(5)]


def check_objects(program, root):
    """Finding from boxes, with the boxes and the model written out."""
    truth = trays.trays(root / "trays", 4)
    trays.write_table(root / "trays" / "boxes.csv", dict([*truth.items()][:2]))
    program.run("find trays --examples trays/boxes.csv --complete --out found.csv --save o.fsl")
    assert len(rows(root / "found.csv")) == sum(map(len, truth.values()))
    for name, out in (("coco", "boxes-coco"), ("onnx", "finder.onnx")):
        program.run(f"export o.fsl --format {name} --out {out}")
    onnxruntime.InferenceSession(root / "finder.onnx")


def check_extras(program, root, options):
    """What needs a driver, or a model that the program does not hold."""
    given = "label photos --strictness 0 --out labels.csv"
    for wanted, flags in (
        (options.webgpu, "--examples examples --device webgpu"),
        (
            options.words,
            f"--words --classes oak,willow --model-folder {shlex.quote(options.words or '')}",
        ),
    ):
        if wanted:
            program.run(f"{given} {flags}")
            assert {row["label"].title() for row in rows(root / "labels.csv")} == {*KINDS}


def main():
    default = Path(__file__).parents[1] / "dist" / PROGRAMS[sys.platform]
    parser = argparse.ArgumentParser()
    parser.add_argument("program", nargs="?", type=Path, default=default)
    parser.add_argument("--webgpu", action="store_true", help="this computer has a driver for it")
    parser.add_argument("--words", type=os.path.abspath, metavar="DIR", help="holds SigLIP 2")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        make_pictures(root := Path(scratch))
        check(program := Program(options.program.resolve(), root), root)
        check_window(program, root)
        check_other_tools(program, root)
        check_field_work(program, root)
        check_objects(program, root)
        check_extras(program, root, options)
    print("The program works.")


if __name__ == "__main__":
    main()
