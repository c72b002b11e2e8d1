"""A project at work, without a window."""

import os
import shutil

import numpy as np
import pytest
from conftest import image_id, kind_of
from PIL import Image

from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.engine.output.results import Results
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.errors import FslError
from fsl_desktop.media.decode import decode
from fsl_desktop.media.framing import Region
from fsl_desktop.project import edits, model_choice, settings
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Origin, Status


def labels(session):
    session.look_again()
    session.pump()
    session.finish()
    return {row.file_name: (row.label, row.status) for row in Results(session).rows()}


def confirm(session, name, kind):
    project = session.project
    answer = {image_id(project, name): (project.class_named(kind), Origin.CORRECTED)}
    session.apply(edits.confirm(project, answer))
    session.finish()


MINE = ("Birch", Status.CONFIRMED)  # given to an oak, so that it cannot be a prediction


def test_added_and_removed_files_are_noticed(session, photos, leaves):
    shutil.copy(leaves["Maple"][0], photos / "new.jpg")
    (photos / "Oak-05.jpg").unlink()
    found = labels(session)
    assert "new.jpg" in found
    assert "Oak-05.jpg" not in found


def test_a_label_follows_a_renamed_touched_or_moved_file(session, photos):
    confirm(session, "Oak-05.jpg", "Birch")
    key = image_id(session.project, "Oak-05.jpg")
    (photos / "Oak-05.jpg").rename(photos / "más tarde" / "renamed.jpg")
    assert labels(session)["más tarde/renamed.jpg"] == MINE
    os.utime(photos / "más tarde" / "renamed.jpg", (1, 1))
    assert labels(session)["más tarde/renamed.jpg"] == MINE
    assert image_id(session.project, "renamed.jpg") == key


def test_new_content_at_an_old_path_inherits_nothing(session, photos, leaves):
    confirm(session, "Oak-05.jpg", "Birch")
    original = (photos / "Oak-05.jpg").read_bytes()
    shutil.copy(leaves["Maple"][0], photos / "Oak-05.jpg")
    assert labels(session)["Oak-05.jpg"][1] in (Status.PREDICTED, Status.UNKNOWN)
    assert len(session.learning.fit.examples) == 16  # the old picture still teaches
    (photos / "Oak-05.jpg").write_bytes(original)
    assert labels(session)["Oak-05.jpg"] == MINE


def test_an_unplugged_drive_loses_nothing_and_a_moved_folder_is_relinked(session, photos, tmp_path):
    confirm(session, "Oak-05.jpg", "Birch")
    session.apply(edits.give_status([image_id(session.project, "Oak-06.jpg")], Status.EXCLUDED))
    before = labels(session)
    moved = photos.rename(tmp_path / "moved")
    assert labels(session) == before
    assert session.folders.missing == {1}
    photos.mkdir()  # an empty mount point
    assert labels(session) == before
    assert session.folders.missing == {1}
    session.apply(edits.relink_folder(session.project, 1, moved))
    assert labels(session) == before


def test_labels_survive_removing_a_folder_and_adding_its_parent(session, photos, examples):
    confirm(session, "Oak-05.jpg", "Birch")
    session.apply(edits.remove_folder(session.project, 1))
    assert labels(session) == {}
    session.undo()
    session.apply(edits.add_folder(session.project, photos.parent))
    found = labels(session)
    assert len(found) == 27 + 15
    assert found["photos/Oak-05.jpg"] == MINE
    assert found["examples/Oak/Oak-00.jpg"] == ("Oak", Status.CONFIRMED)
    session.undo()
    assert labels(session)["Oak-05.jpg"] == MINE


def test_the_project_keeps_a_copy_of_every_example(session):
    confirm(session, "Oak-05.jpg", "Birch")
    store = session.project.store
    assert store.keys("copies") == session.project.decisions.keys()
    assert {decode(store.value("copies", k)).image.size for k in store.keys("copies")} == {
        (256, 256)
    }


def test_switching_backbone_loses_no_label_though_the_examples_have_gone(session, examples):
    confirm(session, "Oak-05.jpg", "Oak")
    decisions, old = dict(session.project.decisions), session.reading.backbone
    shutil.rmtree(examples)
    session.apply(model_choice.choose(session.project, backbone="timm/resnet18.a1_in1k"))
    session.pump()
    assert session.reading.backbone is old  # it serves until the new one has read everything
    found = labels(session)
    assert session.reading.backbone.base.name == "timm/resnet18.a1_in1k"
    assert session.project.decisions == decisions
    assert len(session.learning.fit.examples) == 16
    assert sum(label == kind_of(name) for name, (label, _) in found.items()) >= 24


def test_a_region_hides_a_banner(leaves, tmp_path):
    (folder := tmp_path / "camera").mkdir()
    for name, colour in (("a.png", "red"), ("b.png", "blue")):
        picture = Image.new("RGB", (256, 330), colour)
        picture.paste("white", (0, 256, 256, 270))
        picture.paste(decode(leaves["Oak"][0]).image)
        picture.save(folder / name)
    project = Project.new()
    project.apply(edits.add_folder(project, folder))
    with Session(project, Hardware(), Mode.COMMAND) as session:
        session.finish()
        assert not np.array_equal(*session.reading.vectors.matrix(project.items.ids))
        session.apply(edits.set_region(project, 1, Region(0, 0, 1, 0.75)))
        session.finish()
        assert np.array_equal(*session.reading.vectors.matrix(project.items.ids))


def test_an_exclusion_follows_a_rename_but_does_not_pass_to_a_copy(session, photos):
    shutil.copy(photos / "Oak-05.jpg", photos / "copy.jpg")
    labels(session)
    session.apply(edits.give_status([image_id(session.project, "copy.jpg")], Status.EXCLUDED))
    (photos / "copy.jpg").rename(photos / "spare.jpg")
    assert labels(session)["spare.jpg"] == ("", Status.EXCLUDED)
    (photos / "spare.jpg").unlink()
    assert labels(session)["Oak-05.jpg"][1] != Status.EXCLUDED
    with Session(Project.open_copy(session.project.path), Hardware(), Mode.COMMAND) as again:
        assert labels(again)["Oak-05.jpg"][1] != Status.EXCLUDED


def test_relinking_to_an_unrelated_folder_is_refused(session, examples):
    with pytest.raises(FslError, match="images are not in"):
        edits.relink_folder(session.project, 1, examples)


def test_a_lone_class_shows_likeness_and_not_certainty(photos, examples):
    project = Project.new()
    project.apply(edits.add_folder(project, photos))
    project.apply(edits.add_examples(project, {"Oak": sorted((examples / "Oak").iterdir())}))
    project.apply(settings.choose_strictness(0))
    with Session(project, Hardware(), Mode.COMMAND) as session:
        session.finish()
        rows = sorted(Results(session).rows(), key=lambda row: -row.confidence)
        assert {kind_of(row.file_name) for row in rows[:7]} == {"Oak"}
        assert rows[-1].confidence < 0.5 < rows[0].confidence < 1
        assert 0 < len(session.spot_checker.candidates(rows[6].confidence, None)) <= 7
