"""The model with its script and page, run by a Python that has only what the folder asks for."""

import csv
import io
import re
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import pytest
from conftest import run, video
from PIL import Image

from fsl_desktop import Labeler
from fsl_desktop.project import edits

RISKY = '="""\'<b>{0}\\'


def clean_python(place, folder, *more):
    """A new environment, with nothing but the packages that are named."""
    venv.create(place, symlinks=sys.platform != "win32")
    paths = sysconfig.get_paths("venv", {"base": place, "platbase": place})
    for name in [*re.findall(r"^[\w-]+", (folder / "requirements.txt").read_text(), re.M), *more]:
        package = metadata.distribution(name)
        for top in {each.parts[0] for each in package.files} - {".."}:
            if not (link := Path(paths["purelib"], top)).exists():
                link.symlink_to(package.locate_file(top))
    python = [Path(paths["scripts"], "python"), "-I"]
    assert subprocess.run([*python, "-c", "import fsl_desktop"], capture_output=True).returncode

    def label(*arguments):
        done = subprocess.run([*python, folder / "label.py", *arguments], capture_output=True)
        return [*csv.DictReader(io.StringIO(done.stdout.decode()))], done.stderr.decode()

    return label


@pytest.mark.skipif(sys.platform == "win32", reason="it links to packages")
@pytest.mark.parametrize("name", ["model", "model-opencv"])
def test_the_script_answers_as_the_project_does(name, session, photos, leaves, tmp_path):
    project = session.project
    session.apply(edits.rename_class(project, project.class_named("Oak"), RISKY))
    assert run("export", project.path, "--format", name, "--out", out := tmp_path / "out") == 0
    page = (out / "README.html").read_text("utf-8")
    for part in ("&lt;b&gt;{0}", "<td>5</td><td>5 of 5</td>", "Above 1, the answer is unknown"):
        assert part in page
    assert "<b>{0}" not in page + (out / "label.py").read_text()

    (batch := tmp_path / "batch" / "más").mkdir(parents=True)
    turned = Image.Exif()
    turned[274] = 6
    for kind in ("Oak", "Birch", "Willow"):
        Image.open(leaves[kind][9]).rotate(90).save(batch / f"{kind}.jpg", exif=turned, quality=95)
    Image.effect_noise((256, 256), 80).save(batch / "noise.png")
    (batch / "broken.jpg").write_bytes(b"no picture")
    label = clean_python(tmp_path / "env", out)
    found, problems = label(batch.parent)
    assert problems.count("\n") == problems.count("broken.jpg:") == 1
    assert [(row["file_name"], row["label"], row["status"]) for row in found] == [
        ("más/Birch.jpg", "Birch", "predicted"),
        ("más/Oak.jpg", f"'{RISKY}", "predicted"),
        ("más/Willow.jpg", "Willow", "predicted"),
        ("más/broken.jpg", "", "unreadable"),
        ("más/noise.png", "", "unknown"),
    ]
    expected = Labeler.open(project.path).predict(sorted(batch.iterdir())[:3])
    confidences = [float(row["confidence"]) for row in found[:3]]
    assert confidences == pytest.approx([each.confidence for each in expected], abs=0.01)

    label = clean_python(tmp_path / "env", out, "opencv-python-headless")
    frames, _ = label(video(tmp_path / "clip.avi", [leaves["Birch"][9], leaves["Willow"][9]], 1))
    assert [(row["frame"], row["label"]) for row in frames] == [("0", "Birch"), ("1", "Willow")]
