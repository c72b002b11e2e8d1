"""Classes from their names, and search by words."""

import shutil

import pytest
from conftest import rows, run
from fakes import FakeImageText, swatches

from fsl_desktop import FslError, Labeler
from fsl_desktop.project.classes import class_text


def everything(colours):
    return [path for paths in colours.values() for path in paths]


def labels(labeler, colours):
    return {
        name: {each.label for each in labeler.predict(paths)} for name, paths in colours.items()
    }


@pytest.mark.parametrize("with_folder", [True, False])
@pytest.mark.parametrize("taught", [(), ("red",), ("red", "lime", "blue")])
def test_names_label_with_examples_for_none_some_or_all(colours, taught, with_folder):
    examples = {name: paths[: name in taught] for name, paths in colours.items()}
    labeler = Labeler(words=True).fit(examples, everything(colours) * with_folder)
    assert labels(labeler, colours) == {name: {name} for name in colours}


def test_a_description_says_more_than_the_name(colours):
    described = {"Class 1": "a red thing", "Class 2": "blue", "Class 3": "lime"}
    labeler = Labeler(words=True)
    labeler.fit({name: [] for name in described}, everything(colours), descriptions=described)
    assert labels(labeler, colours) == {
        "red": {"Class 1"},
        "blue": {"Class 2"},
        "lime": {"Class 3"},
    }


@pytest.mark.parametrize("names", [("Class 1", "type B", "x"), ("blue", "red", "lime")])
def test_examples_overrule_names_that_say_nothing_or_lie(colours, names):
    examples = {name: paths[:1] for name, paths in zip(names, colours.values(), strict=True)}
    labeler = Labeler(words=True).fit(examples, everything(colours))
    assert list(labels(labeler, colours).values()) == [{name} for name in names]


def test_the_close_look_works_with_words(colours, fake_models):
    examples = {"red": colours["red"][:3], "lime": colours["lime"][:3], "blue": []}
    labeler = Labeler(look="close", words=True)
    labeler.fit(examples, everything(colours), background="lime")
    assert labels(labeler, colours) == {name: {name} for name in colours}
    heat = {name: labeler.explain(paths[5], "red").max() for name, paths in colours.items()}
    assert heat["red"] > 0.5 > heat["lime"]
    assert sorted(labeler.search("blue", 8)) == colours["blue"]
    with pytest.raises(FslError, match="needs examples"):
        labeler.fit({"red": [], "blue": []}).explain(colours["red"][0])


def test_a_search_finds_a_clip_or_a_burst_by_any_of_its_frames(colour_card, tmp_path):
    (root, given, _), path = colour_card, tmp_path / "p.fsl"
    flags = ("--words", "--videos", "--burst-gap", "--out", tmp_path / "o.csv", "--save", path)
    assert run("label", root, "--examples", given, *flags) == 0
    found = {each.name for each in Labeler.open(path).search("blue", 4)}
    assert found == {"clip-blue.avi", "1-1.jpg", "3-1.jpg", "5-1.jpg"}


def test_one_name_alone_calls_the_rest_unknown(colours):
    said = Labeler(words=True).fit({"red": []}, everything(colours)).predict(everything(colours))
    assert [each.path for each in said if not each.unknown] == colours["red"]


def test_search_gives_the_unlabeled_that_fit(colours):
    labeler = Labeler(words=True).fit({"blue": colours["blue"][:2]}, everything(colours))
    assert sorted(labeler.search("something blue", 6)) == colours["blue"][2:]
    assert len(labeler.search("red", 100)) == 22


def test_what_needs_words_or_cannot_have_them_says_so(colours, labeler):
    for call, reason in (
        (lambda: labeler.search("red", 3), "needs words"),
        (lambda: Labeler().fit({"red": [], "blue": colours["blue"][:1]}), "no readable example"),
        (lambda: Labeler(words=True).fit({"red": [], "Class 2": []}), "name says nothing"),
        (lambda: Labeler(words=True).fit({"red": []}, descriptions={"rd": "x"}), "not one of"),
        (lambda: Labeler(words=True, backbone="pixels"), "does not understand words"),
        (lambda: Labeler(words=True, method="matching"), "Turn words off"),
    ):
        with pytest.raises(FslError, match=reason):
            call()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Class 12", ""),
        ("type B", ""),
        ("group_3", ""),
        ("seta", "seta"),
        ("RedFox_cub", "Red Fox cub"),
    ],
)
def test_a_placeholder_is_not_asked_about(name, text):
    assert class_text(name, "") == text


def test_a_project_from_names_answers_without_its_folder_or_the_text_tower(
    colours, tmp_path, capsys
):
    folder, out, project = colours["red"][0].parent, tmp_path / "out.csv", tmp_path / "p.fsl"
    assert run("label", folder, "--classes", "red,blue", "--out", out) == 1
    assert (
        run(
            "label",
            folder,
            "--words",
            "--classes",
            "red, blue,lime",
            "--out",
            out,
            "--save",
            project,
        )
        == 0
    )
    assert "confidence is rough" in capsys.readouterr().err
    assert [rows(out)[paths[0].name]["label"] for paths in colours.values()] == list(colours)
    shutil.rmtree(folder)
    asked = FakeImageText.asked
    assert labels(Labeler.open(project), swatches(tmp_path / "new")) == {n: {n} for n in colours}
    assert FakeImageText.asked == asked


def test_the_real_model_knows_names_in_other_languages(leaves, tmp_path, empty_cache):
    empty_cache()
    found = swatches(tmp_path, ("red", "blue"), 2) | {"leaf": leaves["Maple"][:2]}
    names = {"rouge": [], "blau": [], "hoja de arce": []}
    labeler = Labeler(words=True).fit(names, everything(found))
    assert list(labels(labeler, found).values()) == [{name} for name in names]
    assert sorted(labeler.search("楓の葉", 2)) == found["leaf"]


@pytest.mark.parametrize("shots", [1, 5])
def test_two_names_that_the_model_confuses_do_not_overrule_the_examples(colours, tmp_path, shots):
    """The other names are right, and so earn all of them trust."""
    found = swatches(tmp_path / "more", ("red", "lime", "blue", "yellow", "cyan", "magenta"))
    found["red"], found["blue"] = found["blue"], found["red"]
    examples = {name: paths[:shots] for name, paths in found.items()}
    labeler = Labeler(words=True).fit(examples, everything(found))
    assert labels(labeler, found) == {name: {name} for name in found}


def test_the_command_takes_descriptions(colours, tmp_path, capsys):
    line = ("label", colours["red"][0].parent, "--out", out := tmp_path / "out.csv")
    line += ("--classes", "A,B", "--describe", "A", "something red")
    assert run(*line, "--words", "--describe", "B", "blue, all over") == 0
    assert [rows(out)[colours[name][0].name]["label"] for name in ("red", "blue")] == ["A", "B"]
    assert run(*line, "--words", "--describe", "C", "lime") == 1
    assert "“C”" in capsys.readouterr().err


def test_a_class_with_only_a_name_gets_no_other_class_heat_map(colours, fake_models):
    examples = {"red": colours["red"][:3], "lime": colours["lime"][:3], "blue": []}
    with pytest.raises(FslError, match="no example"):
        Labeler(words=True).fit(examples).explain(colours["blue"][0], "blue")
