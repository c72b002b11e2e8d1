import itertools
import sqlite3
import sys
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.combination import Combination
from fsl_desktop.errors import FslError, ProjectError
from fsl_desktop.media.framing import Region
from fsl_desktop.project import edits, model_choice, tracking
from fsl_desktop.project.project import Edit, Project
from fsl_desktop.project.records import File, Label, Origin, Status

NAMES = ["Oak", "oak", "a/b", "=1+1", "<b>", "'); DROP TABLE classes;--", "참나무"]
STEPS = ["add", "rename", "merge", "delete", "exclude", "clear", "accept", "undo", "redo"]


def state(project):
    return dict(project.classes), dict(project.decisions), dict(project.folders)


@pytest.fixture
def project(tmp_path):
    with closing(Project.new(tmp_path / "p.fsl")) as made:
        yield made


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.sampled_from(STEPS), st.sampled_from(NAMES), st.integers(1, 6)), max_size=30
    )
)
def test_any_edits_are_saved_and_can_be_undone(tmp_path_factory, steps):
    path = tmp_path_factory.mktemp("edits") / "p.fsl"
    with closing(Project.new(path)) as project:
        project.add_files([File(None, f"{n}.jpg") for n in range(6)])
        for step, name, image in steps:
            classes = sorted(project.classes)
            one, other = (classes[image % len(classes)], classes[0]) if classes else (0, 0)
            if step in ("undo", "redo"):
                getattr(project, step)()
            elif step == "add" or not classes:
                project.apply(edits.add_examples(project, {name: [image]}))
            elif step == "rename" and not project.class_named(name):
                project.apply(edits.rename_class(project, one, name))
            elif step == "merge" and one != other:
                project.apply(edits.merge_class(project, one, other))
            elif step == "delete":
                project.apply(edits.delete_class(project, one))
            elif step == "exclude":
                project.apply(edits.give_status([image], Status.EXCLUDED))
            elif step == "accept":
                project.apply(edits.accept(project, [(image, one, 0.9)]))
            else:
                project.apply(edits.clear(project, [image]))
            with closing(Project.open_copy(path)) as on_disk:
                assert state(on_disk) == state(project)
        final, count = state(project), len(project.done)
        for _ in range(count):
            project.undo()
        assert state(project) == ({}, {}, {})
        for _ in range(count):
            project.redo()
        assert state(project) == final


def test_accepting_never_overwrites_a_person(project):
    project.apply(edits.add_examples(project, {"a": [b"one"], "b": []}))
    [image] = project.decisions
    project.apply(edits.accept(project, [(image, project.class_named("b"), 0.99)]))
    assert project.decisions[image].says(Status.CONFIRMED, project.class_named("a"))


def test_confirming_again_keeps_the_origin(project):
    project.apply(edits.add_examples(project, {"a": [b"one"]}))
    [image] = project.decisions
    project.apply(edits.confirm(project, {image: (1, Origin.REVIEWED)}))
    assert project.decisions[image].origin == Origin.DROPPED
    assert len(project.done) == 1


def test_class_names_are_tidied_and_checked(project):
    project.apply(edits.add_examples(project, {" Cafe\u0301\n": [], "Café": [], "b": []}))
    assert [each.name for each in project.classes.values()] == ["Café", "b"]
    assert len({each.colour for each in project.classes.values()}) == 2
    for name, message in (("Café", "already"), ("  ", "needs a name"), ("x" * 256, "at most")):
        with pytest.raises(FslError, match=message):
            edits.rename_class(project, 2, name)


def test_a_background_that_is_merged_hands_its_role_on(project):
    project.apply(edits.add_examples(project, {"empty": [], "nothing": [], "fox": []}))
    project.apply(edits.name_background(project, "empty"))
    project.apply(edits.merge_class(project, 1, into=2))
    assert project.background == 2
    project.undo()
    assert project.background == 1


@pytest.mark.parametrize(
    "order", [*itertools.permutations([{"method": "nearest"}, {"look": "close"}])]
)
def test_choices_that_clash_are_refused_in_either_order(project, order):
    project.apply(model_choice.choose(project, **order[0]))
    with pytest.raises(FslError, match="“nearest” works on whole pictures"):
        model_choice.choose(project, **order[1])


def test_a_file_name_that_is_not_text_is_kept(project):
    project.add_files([File(None, "caf\udce9.jpg")])
    project.flush()
    with closing(Project.open_copy(project.path)) as again:
        assert again.file_of(1).path == "caf\udce9.jpg"


def test_save_as_moves_the_file_and_keeps_the_history(project, tmp_path):
    project.apply(edits.add_examples(project, {"a": []}))
    name = "50% #1.fsl" if sys.platform == "win32" else "50% #1?.fsl"  # Windows forbids the "?"
    project.move_to(target := tmp_path / name)
    project.move_to(target)
    project.undo()
    assert [path.name for path in tmp_path.iterdir()] == [target.name]
    with closing(Project.open_copy(target)) as again:
        assert not again.classes


def test_a_second_opener_is_refused_and_an_outside_change_is_noticed(project):
    with pytest.raises(ProjectError, match="another window"):
        Project.open(project.path)
    with closing(sqlite3.connect(project.path)) as other, other:
        other.execute("INSERT INTO classes VALUES (1, 'theirs', '#000000', '', 0)")
    with pytest.raises(ProjectError, match="Another program"):
        project.apply(edits.add_examples(project, {"ours": []}))


def test_a_failed_write_changes_nothing(project):
    project.store._database.execute("PRAGMA max_page_count = 1")
    with pytest.raises(ProjectError, match="full"):
        project.apply(edits.add_examples(project, {"a": [bytes(100_000)]}))
    assert (project.classes, project.done) == ({}, [])
    project.apply(edits.add_examples(project, {"b": []}))
    with closing(Project.open_copy(project.path)) as again:
        assert [each.name for each in again.classes.values()] == ["b"]


def spoil(path, how):
    if isinstance(how, str):
        with closing(sqlite3.connect(path)) as database:
            database.executescript(how)
    else:
        path.write_bytes(how(path.read_bytes()))


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("PRAGMA user_version = 99", "newer"),
        ("PRAGMA application_id = 1", "not an fsl-desktop project"),
        ("DROP TABLE classes", "damaged"),
        ("DROP TABLE embeddings", "damaged"),
        ("INSERT INTO decisions VALUES (7, 'confirmed', 'dropped', 0)", "damaged"),
        ("INSERT INTO folders VALUES (1, x'61', '0,0,nan,1', 1)", "damaged"),
        ("INSERT INTO settings VALUES ('strictness', 'very')", "damaged"),
        ("INSERT INTO classes VALUES (1e15, 'a', '#000000', '', 0)", "damaged"),
        ("CREATE TRIGGER t AFTER INSERT ON classes BEGIN DELETE FROM decisions; END", "damaged"),
        (lambda data: data[:9000], "damaged"),
        (lambda data: b"file_name,label\n" * 50, "not an fsl-desktop project"),
        (lambda data: b"", "not an fsl-desktop project"),
    ],
)
def test_other_files_are_refused_untouched(tmp_path, how, message):
    Project.new(path := tmp_path / "p.fsl").close()
    spoil(path, how)
    before = path.read_bytes()
    for opener in (Project.open, Project.open_copy):
        with pytest.raises(ProjectError, match=message):
            opener(path)
    assert path.read_bytes() == before


def test_no_id_is_given_twice(tmp_path):
    given, path = [], tmp_path / "p.fsl"
    Project.new(path).close()
    for _ in range(3):
        with closing(Project.open(path)) as project:
            tracking.forget_unused(project)
            assert not len(project.items.ids)
            project.apply(edits.add_examples(project, {"a": [b"one"]}))
            given.append((*project.classes, *project.decisions, int(project.items.file.max())))
            project.apply(edits.delete_class(project, *project.classes))
    assert given == [(1, 1, 1), (2, 2, 2), (3, 3, 3)]


def test_a_decision_keeps_several_labels_with_their_places(project):
    project.apply(edits.add_examples(project, {"a": [b"one"], "b": [], "c": []}))
    labels = (Label(1), Label(2, 0.5, str(Region(0, 0, 0.5, 0.5))), Label(3))
    project.apply(Edit("", {"decisions": {1: project.decisions[1]._replace(labels=labels)}}))
    project.apply(edits.delete_class(project, 1))
    with closing(Project.open_copy(project.path)) as again:
        assert again.decisions[1].labels == labels[1:]


@pytest.mark.parametrize(
    ("name", "look"),
    [*itertools.product(["dinov2-small", "dinov2-base"], backbones.LOOKS), ("conv4", "full")],
)
def test_a_project_gives_back_the_model_that_it_was_given(name, look):
    chosen = backbones.resolve(name, look)
    with closing(Project.new()) as project:
        project.apply(model_choice.use(Combination(chosen)))
        assert model_choice.backbone(project) == chosen
