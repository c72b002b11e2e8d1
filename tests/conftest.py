import csv
import gc
import io
import math
import os
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from fsl_desktop.embedding.encoder import Hardware

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # for the workers, which fill the cores already

import itertools

import cv2
from driver import PATIENCE, Driver
from fakes import FakeComputer, swatches
from PIL import ExifTags, Image, ImageDraw
from preparing import share_models
from streams import streaming

from fsl_desktop import Labeler
from fsl_desktop.cli.main import main
from fsl_desktop.embedding import image_text
from fsl_desktop.embedding.runtimes import starting
from fsl_desktop.embedding.runtimes.batching import Batching
from fsl_desktop.engine.browsing import plotting
from fsl_desktop.engine.learning import automatic
from fsl_desktop.engine.learning.training_set import TrainingSet
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.engine.vectors import tower_reading
from fsl_desktop.media import drawn
from fsl_desktop.methods.label_policy import ONE_LABEL
from fsl_desktop.project import edits
from fsl_desktop.project.project import Project

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")

TAUGHT = ("Oak", "Birch", "Willow")
SHARED = Path(__file__).parents[2] / "shared"


def pytest_collection_finish():
    """Torch's and Qt's millions of objects would be searched for garbage again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


FOLLOW = tower_reading.TowerReading.follow


def without_tower(self, hardware):
    FOLLOW(self, replace(hardware, runs_tower=False))


@pytest.fixture
def both_models(monkeypatch):
    monkeypatch.setattr(tower_reading.TowerReading, "follow", FOLLOW)


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory, pytestconfig):
    """One cache for the run and all its workers, so that each picture is read once."""
    base, is_worker = tmp_path_factory.getbasetemp(), hasattr(pytestconfig, "workerinput")
    (folder := (base.parent if is_worker else base) / "cache").mkdir(exist_ok=True)
    kept = pytestconfig.cache.mkdir if hasattr(pytestconfig, "cache") else tmp_path_factory.mktemp
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FSL_DESKTOP_CACHE", str(folder))
        patch.setenv("FSL_DESKTOP_DATA", str(tmp_path_factory.mktemp("data")))
        share_models(patch, kept("models"))
        # The backbone answers alone, but where a test asks for `both_models` or `colours`.
        patch.setattr(tower_reading.TowerReading, "follow", without_tower)
        patch.setattr(automatic, "has_text_tower", lambda _: False)
        yield folder


@pytest.fixture(autouse=True)
def isolated_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("FSL_DESKTOP_DATA", str(tmp_path_factory.mktemp("data")))
    yield
    deadline = time.monotonic() + 10
    while leaked := [t.name for t in threading.enumerate() if t.name.startswith("fsl-")]:
        assert time.monotonic() < deadline, f"threads left running: {leaked}"
        time.sleep(0.02)


@pytest.fixture(scope="session")
def leaves(tmp_path_factory):
    """Drawn pictures by kind, 14 of each."""
    root, rng, found = tmp_path_factory.mktemp("leaves"), np.random.default_rng(1), {}
    for kind in drawn.KINDS:
        (root / kind).mkdir()
        found[kind] = [root / kind / f"{kind}-{number:02}.jpg" for number in range(14)]
        for path in found[kind]:
            drawn.leaf(kind, rng).save(path, quality=90)
    return found


@pytest.fixture(scope="session")
def labeler(leaves):
    folder = [path for paths in leaves.values() for path in paths[5:]]
    return Labeler().fit({kind: leaves[kind][:5] for kind in TAUGHT}, unlabeled=folder)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """Returns a function that moves to an empty cache."""

    def move():
        folder = tmp_path / f"cache-{time.monotonic_ns()}"
        folder.mkdir()
        monkeypatch.setenv("FSL_DESKTOP_CACHE", str(folder))
        return folder

    return move


@pytest.fixture
def examples(leaves, tmp_path):
    return copy_by_class({kind: leaves[kind][:5] for kind in TAUGHT}, tmp_path / "examples")


@pytest.fixture
def photos(leaves, tmp_path):
    """Nine of each taught kind, named after it; the last of each lies in a subfolder."""
    (tmp_path / "photos" / "más tarde").mkdir(parents=True)
    for kind in TAUGHT:
        for path in leaves[kind][5:13]:
            shutil.copy(path, tmp_path / "photos")
        shutil.copy(leaves[kind][13], tmp_path / "photos" / "más tarde")
    return tmp_path / "photos"


@pytest.fixture(scope="session")
def parts(tmp_path_factory):
    """A plate, 12 times good and 12 times with a small stain; and where each stain is, as x, y."""
    root, rng = tmp_path_factory.mktemp("parts"), np.random.default_rng(2)
    found, places = {"good": [], "stained": []}, {}
    for name, paths in found.items():
        (root / name).mkdir()
        for number in range(12):
            plate = Image.fromarray(rng.normal(150, 5, (240, 320, 1)).repeat(3, 2).astype("uint8"))
            pen, shift = ImageDraw.Draw(plate), rng.integers(30)
            for x in range(shift, 320, 60):
                pen.line((x, 0, x, 240), "#667", 5)
            paths.append(path := root / name / f"{name}-{number:02}.jpg")
            if name == "stained":
                places[path] = rng.uniform(0.15, 0.85, 2)
                pen.regular_polygon((*(places[path] * plate.size), 11), 5, fill="#532")
            plate.save(path, quality=90)
    return found, places


@pytest.fixture
def card(leaves, parts, tmp_path):
    """A camera's card, and examples for it. Burst n is Oak, Birch or empty in turn."""
    empty, root = parts[0]["good"], tmp_path / "card"
    given = {"Oak": leaves["Oak"][:3], "Birch": leaves["Birch"][:3], "empty": empty[:3]}
    for burst in range(6):
        middle = (leaves["Oak"], leaves["Birch"], empty)[burst % 3][5 + burst]
        for frame, source in enumerate((empty[3 + burst], middle, empty[4 + burst])):
            time = f"2024-05-0{1 + burst // 3} 0{burst}:0{frame}:00"
            timed(source, root / f"cam{burst % 2}" / f"{burst}-{frame}.jpg", time)
    shutil.copy(empty[11], root / "cam0" / "untimed.jpg")
    video(root / "oak.avi", [*empty[3:8], *leaves["Oak"][6:8], *empty[8:11]])
    video(root / "still.avi", empty[3:9])
    return root, copy_by_class(given, tmp_path / "given")


@pytest.fixture(scope="session")
def scenes(leaves, tmp_path_factory):
    """Pictures of two leaves, with their kinds; and as examples, the first two of each pair."""
    root, truth, kinds = tmp_path_factory.mktemp("scenes"), {}, ("Maple", "Oak", "Willow")
    for pair, number in itertools.product(
        itertools.combinations_with_replacement(kinds, 2), range(5)
    ):
        halves = [np.asarray(Image.open(leaves[k][2 * number + n])) for n, k in enumerate(pair)]
        Image.fromarray(np.hstack(halves)).save(path := root / f"{'-'.join(pair)}-{number}.jpg")
        truth[path] = set(pair)
    return truth, {k: [p for p in truth if k in truth[p] and p.stem[-1] in "01"] for k in kinds}


@pytest.fixture
def colours(tmp_path, monkeypatch, both_models):
    """Pictures by colour, and a fake in place of the image-text model."""
    monkeypatch.setattr(
        image_text,
        "ImageTextEncoder",
        lambda backbone, hardware: FakeComputer()(backbone, replace(hardware, device="cpu")),
    )
    return swatches(tmp_path / "colours")


@pytest.fixture
def fake_models(colours, monkeypatch):
    """A fake in place of every model."""
    monkeypatch.setattr(image_text, "BackboneEncoder", image_text.ImageTextEncoder)


@pytest.fixture
def colour_card(fake_models, tmp_path):
    """A card whose subjects are mostly grey, and examples of red, blue and grey.

    Burst n shows red or blue in turn, in its middle frame. So does each clip, near its start.
    """
    found = swatches(tmp_path / "swatches", ("red", "blue", "grey"), each=24)
    root, grey = tmp_path / "card", iter(found["grey"][4:])
    given = copy_by_class({name: paths[:4] for name, paths in found.items()}, tmp_path / "given")
    for burst in range(6):
        middle = found[("red", "blue")[burst % 2]][4 + burst]
        for frame, source in enumerate((next(grey), middle, next(grey))):
            timed(source, root / f"{burst}-{frame}.jpg", f"2024-05-01 0{burst}:00:0{frame}")
    for name in ("red", "blue"):
        video(root / f"clip-{name}.avi", [*found[name][10:12], *found["grey"][:5]], rate=2)
    return root, given, found


@pytest.fixture
def session(photos, examples, tmp_path):
    project = Project.new(tmp_path / "project.fsl")
    project.apply(edits.add_folder(project, photos))
    project.apply(
        edits.add_examples(project, {k: sorted((examples / k).iterdir()) for k in TAUGHT})
    )
    with Session(project, Hardware(), Mode.COMMAND) as opened:
        opened.finish()
        yield opened


@pytest.fixture
def stream(leaves):
    with streaming(leaves) as camera:
        yield camera


@pytest.fixture
def uncompiled(monkeypatch):
    """Real networks run in torch, since compiling a new one takes half a minute."""
    from fsl_desktop.embedding.runtimes.gpu import GpuRuntime  # which loads torch

    def start(backbone, _device, folder, reporter):
        runtime = GpuRuntime.load(backbone, "cpu", folder, reporter)
        runtime._network.float()
        return Batching(runtime)

    monkeypatch.setattr(starting, "start", start)


@pytest.fixture(scope="session")
def shared():
    """Returns a function from an archive's name to its unpacked folder."""
    if not (SHARED / "bench" / "data.py").exists():
        pytest.skip("the research data sets are not beside this checkout")

    def unpacked(name):
        command = [sys.executable, SHARED / "bench" / "data.py", name]
        return Path(subprocess.check_output(command, text=True).strip())

    return unpacked


@pytest.fixture
def user(qapp, labeler, monkeypatch):
    monkeypatch.setattr(plotting, "LEAST_FOR_TSNE", math.inf)  # which starts a process each time
    driver = Driver()
    yield driver
    notices = driver.window.notices.all
    driver.quit()
    assert not [each.text for each in notices if each.text.startswith("Something went wrong in")]


@pytest.fixture
def taught(user, photos, examples):
    return user.teach(photos, examples)


def training_set(classes, policy=ONE_LABEL, background=None):
    """With one example of each class."""
    keys, none = np.arange(1, classes + 1), np.zeros(classes, int)
    return TrainingSet(keys, keys, none, keys, none, policy, background, {}, none[:0])


def kind_of(path):
    return Path(path).name.split("-")[0]


def listed(project):
    return project.items.ids[project.are_listed(project.items.ids)].tolist()


def image_id(project, name):
    [key] = [key for key in listed(project) if project.file_of(key).path.endswith(name)]
    return key


def run(*arguments):
    return main([str(each) for each in arguments])


def pump_until(session, condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the session never got there"
        session.pump(0.005)


def lines(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def rows(path):
    return {row["file_name"]: row for row in lines(path)}


def copy_by_class(pictures, root):
    for name, paths in pictures.items():
        (root / name).mkdir(parents=True)
        for path in paths:
            shutil.copy(path, root / name)
    return root


def encoded(image, kind="PNG", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def peak(heat):
    """As x and y, from 0 to 1."""
    return ((np.array(np.unravel_index(heat.argmax(), heat.shape)) + 0.5) / heat.shape)[::-1]


def timed(source, path, taken):
    """A copy with this time in its EXIF data."""
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken.replace("-", ":")
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.open(source).save(path, exif=exif, quality=95)
    return path


def video(path, pictures, rate=4):
    """A second of each picture."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), rate, (256, 256))
    for picture in pictures:
        for _ in range(rate):
            writer.write(np.asarray(Image.open(picture).resize((256, 256)))[..., ::-1].copy())
    writer.release()
    return path
