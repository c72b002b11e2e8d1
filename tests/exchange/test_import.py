import io
import json
import shutil
import zipfile
from contextlib import closing

import pytest
from conftest import TAUGHT, kind_of, rows, run

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.readers import any_source
from fsl_desktop.exchange.readers.imported import import_edit
from fsl_desktop.exchange.readers.named import Importing
from fsl_desktop.project import edits
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Origin, Status

CLEAN = 'file_name,label\nOak-05.jpg,Oak\nmás tarde/Birch-13.jpg,"Birch, silver"\n'
LABELS = {"Oak-05.jpg": "Oak", "más tarde/Birch-13.jpg": "Birch, silver"}


def read(photos, content):
    table = photos.parent / "labels.csv"
    table.write_bytes(content if isinstance(content, bytes) else content.encode())
    found = any_source.read(table, Importing([photos], lambda: None))
    return {e.source.relative_to(photos).as_posix(): e.name for e in found.labels}, found.problems


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\nfile_name;label\nOak-05.jpg;Oak\nmás tarde/Birch-13.jpg;Birch, silver\n",
        "Label\tFile Name\nOak\tOak-05.jpg\nBirch, silver\tmás tarde/Birch-13.jpg",
        "Survey, 2024;;\n;;\nFILE_NAME;LABEL;\n\nOak-05.jpg; Oak ;\n;;\n"
        "más tarde\\Birch-13.jpg;Birch, silver;\n;;\n",
        CLEAN.replace("Oak-05.jpg", "C:\\Users\\x\\photos\\OAK-05.JPG"),
        CLEAN.replace("más tarde/", ""),
        CLEAN.replace("á", "a\u0301").replace("05.jpg", "05"),
        CLEAN.replace("s t", "s\u00a0t").replace("05", "\uff10\uff15"),
        CLEAN + CLEAN,
    ],
)
def test_a_table_as_spreadsheets_save_it_reads_as_a_clean_one(photos, content):
    assert read(photos, content) == (LABELS, [])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("Oak-05.jpg,Oak\n", "no header row"),
        ("", "no header row"),
        ("file_name,label,Label\nOak-05.jpg,Oak,Birch\n", "two “label” columns"),
        ('file_name,label\nOak-05.jpg,"Oak\nOak-06.jpg,Oak\n', "line 2: a quotation mark"),
        ("file_name,label\nnowhere.jpg,Oak\n", "“nowhere.jpg” matches no image"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(photos, content, message):
    with pytest.raises(FslError, match=message):
        read(photos, content)


def test_doubtful_rows_are_reported_and_the_rest_come_in(photos):
    (photos / "other").mkdir()
    shutil.copy(photos / "más tarde" / "Oak-13.jpg", photos / "other")
    more = ["gone.jpg,Oak", "Oak-13.jpg,Oak", "Oak-06.jpg,Oak", "Oak-06.jpg,Birch"]
    labels, problems = read(photos, CLEAN + "\n".join([*more, "Oak-07.jpg,a,b", "Oak-08.jpg,"]))
    assert labels == LABELS
    expected = ["“Birch, silver” is taken for one class"]
    expected += [
        "Line 4: “gone.jpg” matches no",
        "Line 5: “Oak-13.jpg” could be",
        "Line 8 has more",
    ]
    expected += ["Lines 6 and 7 give", "Rows with no label were left out: 1."]
    assert [p[: len(e)] for p, e in zip(problems, expected, strict=True)] == expected


def test_a_models_answers_never_come_in_as_a_persons(photos):
    with closing(Project.new()) as project:
        project.apply(edits.add_folder(project, photos))
        mine = [photos / "Oak-05.jpg", photos / "Oak-06.jpg"]
        project.apply(edits.add_examples(project, {"Oak": mine}))
        before = dict(project.decisions)
        (table := photos / "t.csv").write_text(
            "file_name;label;confidence;status\nOak-05.jpg;Birch;0,9;accepted\nOak-06.jpg;Birch;;\n"
            "Oak-07.jpg;Oak;0,75;accepted\nOak-08.jpg;Oak;0,99;predicted\nOak-09.jpg;;;excluded\n"
        )
        edit, notes = import_edit(
            project, any_source.read(table, Importing([photos], lambda: None))
        )
        project.apply(edit)
        assert {
            project.file_of(k).path: (e.status, e.label, e.confidence, e.origin)
            for k, e in project.decisions.items()
        } == {
            "Oak-05.jpg": (Status.CONFIRMED, 1, None, Origin.DROPPED),
            "Oak-06.jpg": (Status.CONFIRMED, 2, None, Origin.IMPORTED),
            "Oak-07.jpg": (Status.ACCEPTED, 1, 0.75, Origin.IMPORTED),
            "Oak-09.jpg": (Status.EXCLUDED, None, None, Origin.IMPORTED),
        }
        assert "only a model's answer were left out: 1" in notes[0]
        assert notes[1].startswith("Oak-05.jpg stays “Oak”")
        assert notes[2] == "Oak-06.jpg was “Oak”, and is now “Birch”."
        project.undo()
        assert project.decisions == before


def teachable(path, pictures, kind="image", compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("manifest.json", json.dumps({"type": kind}))
        for name, data in pictures.items():
            archive.writestr(name, data)
    return path


def test_every_kind_of_source_labels_a_folder_alike(photos, examples, tmp_path):
    files = {kind: sorted((examples / kind).iterdir()) for kind in TAUGHT}
    lines = [f"{kind}/{path.name},{kind}" for kind in TAUGHT for path in files[kind]]
    (examples / "list.csv").write_text("\n".join(["file_name,label", *lines]))
    pictures = {f"{k}-!-{n}.jpg": p.read_bytes() for k in TAUGHT for n, p in enumerate(files[k])}
    results = []
    for source in (examples, examples / "list.csv", teachable(tmp_path / "p.tm", pictures)):
        assert run("label", photos, "--examples", source, "--out", tmp_path / "o.csv") == 0
        results.append({name: row["label"] for name, row in rows(tmp_path / "o.csv").items()})
    assert results[0] == results[1] == results[2]
    assert sum(label == kind_of(name) for name, label in results[0].items()) >= 25


def test_a_zip_writes_nothing_and_importing_twice_adds_nothing(leaves, tmp_path, capsys):
    (place := tmp_path / "place").mkdir()
    names = ["../../x-!-0.jpg", "/etc/y-!-0.jpg", "a-!-b-!-0.jpg"]
    pictures = {name: path.read_bytes() for name, path in zip(names, leaves["Oak"], strict=False)}
    source = teachable(place / "p.tm", pictures | {"z-!-0.jpg": b"not a picture"})
    for _ in range(2):
        assert run("import", place / "p.fsl", source) == 0
    assert "Cannot read z-!-0.jpg" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["p.fsl", "p.tm", "place"]
    with closing(Project.open_copy(place / "p.fsl")) as project:
        assert {each.name for each in project.classes.values()} == {"../../x", "/etc/y", "a-!-b"}
        assert len(project.decisions) == len(project.store.keys("copies")) == 3


def test_other_and_swollen_zips_are_refused(tmp_path, capsys):
    swollen = teachable(tmp_path / "big.tm", {"a-!-0.jpg": bytes(31_000_000)})
    with zipfile.ZipFile(lying := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", b" " * 31_000_000)
        archive.infolist()[0].file_size = 10
    (tmp_path / "lying.tm").write_bytes(lying.getvalue())
    (tmp_path / "text.tm").write_text("hello")
    for source, message in (
        (swollen, "too large"),
        (tmp_path / "lying.tm", "damaged"),
        (tmp_path / "text.tm", "not a Teachable Machine project"),
        (teachable(tmp_path / "audio.tm", {}, "audio"), "type “audio”"),
        (teachable(tmp_path / "bz.tm", {}, compression=zipfile.ZIP_BZIP2), "another way"),
    ):
        assert run("import", tmp_path / "p.fsl", source) == 1
        assert message in capsys.readouterr().err
        assert not (tmp_path / "p.fsl").exists()
