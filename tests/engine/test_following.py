"""A label belongs to its picture, whatever happens to the file."""

import os
import shutil
import unicodedata

import numpy as np
import pytest
import tifffile
from conftest import image_id, pump_until
from fakes import FakeComputer
from PIL import Image

from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.engine.output.problems import problems
from fsl_desktop.engine.output.results import Results
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.media.decode import decode
from fsl_desktop.project import edits
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Status


class Card:
    """Eight pictures, each labelled with its own number. The last two are only accepted."""

    def __init__(self, tmp_path, leaves, suffix, mode=Mode.COMMAND):
        self.folder, self.path, self.mode = tmp_path / "card", tmp_path / "p.fsl", mode
        self.folder.mkdir()
        self.files = [self.folder / f"Bild-é{number}{suffix}" for number in range(8)]
        for source, path in zip(leaves["Oak"], self.files, strict=False):
            Image.open(source).save(path, quality=92)
            os.utime(path, (1e9, 1e9))
        project = Project.new(self.path)
        project.apply(edits.add_folder(project, self.folder))
        examples = {str(n): [path] * (n < 6) for n, path in enumerate(self.files)}
        project.apply(edits.add_examples(project, examples))
        self.session = Session(project, Hardware("cpu"), mode, FakeComputer())
        self.session.finish()
        guesses = [(image_id(project, self.files[n].name), n + 1, 0.9) for n in (6, 7)]
        self.session.apply(edits.accept(project, guesses))
        self.session.finish()

    def labels(self, reopen=False):
        if reopen:
            self.session.close()
            self.session = Session(
                Project.open(self.path), Hardware("cpu"), self.mode, FakeComputer()
            )
        self.session.look_again()
        self.session.finish()
        rows = Results(self.session).rows()
        decided = (Status.CONFIRMED, Status.ACCEPTED)
        return {row.file_name: int(row.label) for row in rows if row.status in decided}

    def expected(self, paths=None):
        return {path.name: number for number, path in enumerate(paths or self.files)}


@pytest.fixture
def make_card(tmp_path, leaves):
    made = []
    yield lambda *arguments: made.append(Card(tmp_path, leaves, *arguments)) or made[-1]
    made[0].session.close()


def tag(path):
    data = path.read_bytes()
    path.write_bytes(data[:2] + b"\xff\xfe\0\x09keyword" + data[2:])


def turn_by_exif(path):
    tags = Image.Exif()
    tags[274] = 6
    segment = b"\xff\xe1" + (len(tags.tobytes()) + 2).to_bytes(2) + tags.tobytes()
    path.write_bytes(b"\xff\xd8" + segment + path.read_bytes()[2:])


def turn(path):
    decode(path).image.rotate(90).save(path, quality=85)


def save_again(path):
    decode(path).image.save(path, quality=70)


@pytest.mark.parametrize("change", [tag, turn_by_exif, turn, save_again])
@pytest.mark.parametrize("reopen", [False, True])
def test_a_label_outlasts_an_edit_that_leaves_the_picture(make_card, change, reopen, empty_cache):
    card = make_card(".jpg")
    for path in card.files:
        change(path)
    if reopen:
        empty_cache()
    assert card.labels(reopen) == card.expected()
    assert len(card.session.learning.fit.examples) == 6
    assert problems(card.session) == [f"The class “{n}” has no readable example." for n in (6, 7)]


def renumber(files):
    spare = [path.rename(path.with_suffix(".spare")) for path in files]
    return [path.rename(to) for path, to in zip(spare, files[1:] + files[:1], strict=True)]


def test_labels_follow_files_that_are_tagged_and_renumbered_at_once(make_card):
    card = make_card(".jpg")
    for path in card.files:
        tag(path)
    assert card.expected(renumber(card.files)) == card.labels(reopen=True)


@pytest.mark.parametrize("reopen", [False, True])
def test_files_of_one_size_and_time_can_swap_names(make_card, reopen):
    card = make_card(".bmp")
    moved = renumber(card.files)
    assert card.labels(reopen) == card.expected(moved)
    for path, to in zip([p.rename(p.with_suffix(".x")) for p in moved], card.files, strict=True):
        path.rename(to)
    assert card.labels(reopen) == card.expected()
    shutil.copy2(card.files[0], card.files[1])
    assert card.files[1].name not in card.labels(reopen)


def test_a_change_of_case_or_unicode_form_keeps_even_a_label_that_was_never_read(make_card, leaves):
    card = make_card(".jpg")
    card.session.close()
    late = shutil.copy(leaves["Birch"][0], card.folder / "late.jpg")
    project = Project.open(card.path)
    project.apply(edits.add_examples(project, {"8": [late]}))
    project.close()
    names = [unicodedata.normalize("NFD", path.name.upper()) for path in (*card.files, late)]
    # By way of another name, since some systems ignore a change of case alone.
    paths = (path.rename(card.folder / "between") for path in (*card.files, late))
    moved = [path.rename(card.folder / name) for path, name in zip(paths, names, strict=True)]
    assert card.labels(reopen=True) == card.expected(moved)


def test_a_changed_picture_has_its_label_set_aside_and_restored(make_card):
    card = make_card(".jpg")
    for path in (card.files[0], card.files[7]):
        image = decode(path).image
        image.paste("black", (10, 10, 22, 22))
        image.save(path)
    for reopen in (False, True):
        assert len(card.labels(reopen)) == 6
        assert len(card.session.folders.set_aside) == 2
    assert "Set aside the labels of 2 pictures (Bild-é0.jpg" in problems(card.session)[0]
    card.session.apply(edits.restore(card.session.project, card.session.folders.set_aside))
    assert (card.labels(), card.session.folders.set_aside) == (card.expected(), {})
    card.session.undo()
    assert len(card.labels()) == 6
    assert len(card.session.folders.set_aside) == 2


def test_a_deleted_pictures_label_does_not_pass_to_a_look_alike(make_card):
    card = make_card(".jpg")
    decode(card.files[0]).image.save(card.folder / "next frame.jpg", quality=95)
    card.labels()
    card.files[0].unlink()
    assert "next frame.jpg" not in card.labels()


def test_a_fixed_cameras_next_frame_inherits_nothing(make_card):
    card, tags = make_card(".jpg"), Image.Exif()
    scene = decode(card.files[0]).image
    for minute, quality in ((1, 92), (2, 90)):
        tags[306] = f"2024:01:01 10:0{minute}:00"
        scene.save(card.files[0], exif=tags, quality=quality)
        assert (card.files[0].name in card.labels()) == (minute == 1)


@pytest.mark.parametrize("inside", [True, False])
def test_an_example_that_is_still_being_copied_keeps_its_label(make_card, leaves, tmp_path, inside):
    card, data = make_card(".jpg"), leaves["Birch"][0].read_bytes()
    (late := (card.folder if inside else tmp_path) / "late.jpg").write_bytes(data[:2000])
    session = card.session
    session.apply(edits.add_examples(session.project, {"8": [late]}))
    session.finish()
    assert len(session.reading.errors) == 1
    late.write_bytes(data)
    assert card.labels().get("late.jpg") == (8 if inside else None)
    assert len(session.learning.fit.examples) == 7
    assert session.project.store.keys("copies") >= set(session.learning.fit.examples.items.tolist())


def test_the_window_tries_a_locked_file_again_by_itself(make_card, leaves, monkeypatch):
    monkeypatch.setattr("fsl_desktop.engine.vectors.item_embeddings._FIRST_RETRY", 0.3)
    card, data = make_card(".jpg", Mode.WINDOW), leaves["Birch"][0].read_bytes()
    (late := card.folder.parent / "late.jpg").write_bytes(b"")
    card.session.apply(edits.add_examples(card.session.project, {"8": [late]}))
    card.session.finish()
    late.write_bytes(data)
    assert card.session.reading.errors
    pump_until(card.session, lambda: not card.session.reading.errors)


def test_a_projects_range_grows_with_its_pictures_and_is_stored(make_card, leaves):
    card = make_card(".jpg")
    session, grey = card.session, np.asarray(decode(leaves["Oak"][0]).image)[..., 2].astype("u2")
    highs = []
    for level in (1000, 2000):
        for number in range(8):
            tifffile.imwrite(card.folder / f"{level}-{number}.tif", grey + level + number)
        card.labels()
        [[_, high]] = session.project.tones.ranges["uint16 1"]
        highs.append(round(high, -3))
    assert highs == [1000, 2000]
    dim, bright = (
        session.reading.vectors.signatures(np.array([image_id(session.project, f"{level}-0.tif")]))
        for level in (1000, 2000)
    )
    assert np.median(dim) + 150 < np.median(bright)
    tones = session.project.tones
    assert card.labels(reopen=True) == card.expected()
    assert card.session.project.tones == tones
