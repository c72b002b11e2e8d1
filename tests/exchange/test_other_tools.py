"""Labels as other tools write them, and rows that must not label the wrong picture."""

import io
import json
import shutil
import zipfile

import openpyxl
import pytest
from conftest import TAUGHT, rows, run
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.readers import any_source
from fsl_desktop.exchange.readers.named import Importing
from fsl_desktop.project.records import Status


@pytest.fixture
def survey(leaves, tmp_path):
    """Two sites whose cameras number their files alike."""
    for site, kind in (("siteA", "Oak"), ("siteB", "Birch")):
        (tmp_path / "survey" / site).mkdir(parents=True)
        for number in (0, 1):
            shutil.copy(leaves[kind][number], tmp_path / "survey" / site / f"{number}.jpg")
    return tmp_path / "survey"


def read(source, content, *folders):
    source.write_bytes(content if isinstance(content, bytes) else content.encode())
    found = any_source.read(source, Importing(folders, lambda: None))
    return {f"{e.source.parent.name}/{e.source.name}": e.name for e in found.labels}, found.problems


def workbook(*cells):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the survey"])
    sheet = book.create_sheet()
    for row in cells:
        sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def task(image, *choices):
    return {
        "data": {"image": image},
        "annotations": [{"result": [{"value": {"choices": choices}}]}],
    }


UPLOAD = "/data/upload/3/1a2b3c4d-"
FILES = {
    "tasks.json": json.dumps(
        [task(f"{UPLOAD}0.jpg", "a"), task("/data/local-files/?d=siteA%2F1.jpg", "b")]
    ),
    "min.json": json.dumps([{"image": "0.jpg", "choice": "a"}, {"image": "1.jpg", "choice": "b"}]),
    "studio.csv": f"id,image,choice\n7,{UPLOAD}0.jpg,a\n8,{UPLOAD}1.jpg,b\n",
    "cvat.xml": '<annotations><image name="0.jpg"><tag label="a"/></image>'
    '<image name="1.jpg"><tag label="b" source="manual"/></image></annotations>',
    "one-hot.csv": "filename, a, b\n0.jpg, 1, 0\n1.jpg, 0, 1\n",
    "dummies.csv": "image;site;a;b\n0;north;True;0,0\n1;south;False;1e0\n",
    "ids.csv": "id,label\n0,a\n1,b\n",
    "timelapse.csv": "RootFolder,File,RelativePath,Species\nsurvey,0.jpg,siteA,a\n"
    "survey,1.jpg,siteA,b\n",
    "addax.csv": "absolute_path,relative_path,label,confidence,human_verified\n"
    "D:\\survey,siteA\\0.jpg,a,0.9,True\nD:\\survey,siteA\\1.jpg,b,1,True\n"
    "D:\\survey,siteA\\1.jpg,c,0.2,False",
    "book.xlsx": workbook(["File", "Class"], [0.0, "a"], [], ["1.jpg", "b"]),
}


@pytest.mark.parametrize("name", FILES)
def test_other_tools_files_are_read(name, survey, tmp_path):
    (elsewhere := tmp_path / "downloads").mkdir()
    labels, _ = read(elsewhere / name, FILES[name], survey / "siteA")
    assert labels == {"siteA/0.jpg": "a", "siteA/1.jpg": "b"}


@pytest.mark.parametrize(
    "content",
    [
        "file_name,label\nsiteB/0.jpg,a\n",
        "RootFolder,File,RelativePath,label\nsurvey,0.jpg,siteB,a\n",
        "file_name,label,folder\n0.jpg,a,{survey}/siteB\n",
    ],
)
def test_a_row_labels_only_the_folder_that_it_names(content, survey, tmp_path):
    content = content.format(survey=survey)
    assert read(tmp_path / "t.csv", content, survey / "siteA")[0] == {"siteB/0.jpg": "a"}
    shutil.rmtree(survey / "siteB")
    with pytest.raises(FslError, match="names another folder"):
        read(tmp_path / "t.csv", content, survey / "siteA")


def test_a_bare_name_that_fits_two_pictures_is_reported_unless_the_table_says_which(survey):
    content = "filename,label\n0.jpg,a\n"
    with pytest.raises(FslError, match=r"could be .*siteA.* or .*siteB"):
        read(survey / "labels.csv", content, survey / "siteA")
    assert read(survey / "SiteB_set.csv", content, survey / "siteA")[0] == {"siteB/0.jpg": "a"}
    shutil.copy(survey / "siteA" / "0.jpg", survey / "siteB")
    assert read(survey / "labels.csv", content, survey / "siteA")[0] == {"siteA/0.jpg": "a"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", 'image,label\n0.jpg,"{""choices"": [""a"", ""b""]}"', "several labels"),
        ("t.csv", "image,a,b\n0.jpg,1,1", "several labels"),
        ("t.csv", "Foto;Art\n0.jpg;a", "It has “Foto”, “Art”"),
        (
            "t.json",
            json.dumps([{"data": {"image": "0.jpg"}, "predictions": [{}]}]),
            "model's answer",
        ),
        ("t.json", '{"images": [], "categories": []}', "a COCO file"),
        ("t.json", "[" * 100_000, "not valid JSON"),
        ("t.xml", "<annotation/>", "Pascal VOC"),
        ("t.xml", '<!DOCTYPE a [<!ENTITY x "y">]><annotations>&x;</annotations>', "not valid XML"),
        ("t.xlsx", "hello", "cannot be read as a workbook"),
        ("t.ddb", "", "Timelapse database"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_not_read_is_named(name, content, message, survey):
    with pytest.raises(FslError, match=message):
        read(survey / "siteA" / name, content, survey / "siteA")


def test_any_table_is_read_once_its_columns_are_named(survey, tmp_path, capsys):
    (table := survey / "t.csv").write_text("label;Foto;Art\nx;siteA/0.jpg;a\nx;siteB/0.jpg;b\n")
    command = ("label", survey, "--examples", table, "--out", tmp_path / "o.csv")
    assert run(*command) == 1
    assert "--file-column" in capsys.readouterr().err
    assert run(*command, "--file-column", "foto", "--label-column", "Art") == 0
    assert rows(tmp_path / "o.csv")["siteB/0.jpg"]["label"] == "b"


def test_an_unverified_detection_is_only_accepted(survey):
    (table := survey / "t.csv").write_text(
        "relative_path,label,confidence,human_verified\nsiteA/0.jpg,fox,0.8,False\n"
    )
    [label] = any_source.read(table, Importing([survey], lambda: None)).labels
    assert (label.status, label.confidence) == (Status.ACCEPTED, 0.8)


def test_zips_of_samples_are_classes(leaves, tmp_path):
    for name in ("red oak-samples.zip", "Birch-samples (1).zip"):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.write(leaves["Oak"][0], "0.jpg")
    found = any_source.read(tmp_path, Importing([], lambda: None))
    assert [each.name for each in found.labels] == ["Birch", "red oak"]


def test_splits_and_unlabelled_folders_are_not_classes(examples, tmp_path):
    for split in ("train", "valid"):
        shutil.copytree(examples, tmp_path / "set" / split)
    shutil.copytree(examples / "Oak", tmp_path / "set" / "test")
    shutil.copytree(examples / "Oak", tmp_path / "set" / "train" / "_unlabeled")
    (tmp_path / "set" / "train" / "Elm").mkdir()
    (tmp_path / "set" / "train" / "Elm" / "scan.pdf").touch()
    found = any_source.read(tmp_path / "set", Importing([], lambda: None))
    assert sorted(each.name for each in found.labels) == sorted(TAUGHT * 10)
    for words in ("Left out 5 images", "unlabelled images", "“Elm” was left out", "1 .pdf"):
        assert words in " ".join(found.problems)
    (examples / "Oak").rename(examples / "train")
    assert "train" in {
        each.name for each in any_source.read(examples, Importing([], lambda: None)).labels
    }


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(sorted(FILES)),
    st.lists(
        st.tuples(
            st.integers(0, 5000),
            st.integers(0, 9),
            st.binary(max_size=2) | st.sampled_from([b"null", b"[", b'"', b"../", b"\0", b"{}"]),
        ),
        max_size=4,
    ),
)
def test_a_damaged_file_gives_labels_or_a_cause(survey, name, changes):
    data = FILES[name] if isinstance(FILES[name], bytes) else FILES[name].encode()
    for at, cut, new in changes:
        data = data[: (at := at % (len(data) + 1))] + new + data[at + cut :]
    try:
        outcome = read(survey / "siteA" / name, data, survey / "siteA")[0]
    except FslError as error:
        outcome = str(error)
    assert outcome
