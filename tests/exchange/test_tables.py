"""What the cells of a table mean."""

import json
import shutil

import openpyxl
import pytest
from conftest import rows, run

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.readers import any_source
from fsl_desktop.exchange.readers.named import Importing
from fsl_desktop.support.choices import Ambiguous, Choices


@pytest.fixture
def photos(leaves, tmp_path):
    for station in ("north", "south"):
        (tmp_path / "photos" / station).mkdir(parents=True)
    for number, path in enumerate(leaves["Oak"][:6], 1):
        shutil.copy(path, tmp_path / "photos" / "north" / f"{number}.jpg")
    return tmp_path / "photos"


def read(photos, content, *ways, several=False, name="t.csv"):
    """The labels in order, each marked if it is not confirmed, and the notes."""
    table = photos.parent / "tables" / name
    table.parent.mkdir(exist_ok=True)
    if isinstance(content, str):
        table.write_text(content, "utf-8")
    else:
        content.save(table)
    choices = Choices(frozenset(ways))
    found = any_source.read(
        table, Importing([photos], lambda: None, choices=choices, allows_several=several)
    )
    assert found.turns_on_several == ("several" in ways and not several)
    marks = {"confirmed": "", "accepted": "?"}
    labels = [
        f"{each.source.stem}={each.name}{marks.get(each.status, each.status)}"
        for each in found.labels
    ]
    return " ".join(labels), " ".join(found.problems)


def table(header, *lines):
    return "\n".join([f"file,{header}", *(f"{n}.jpg,{e}" for n, e in enumerate(lines, 1))])


@pytest.mark.parametrize(
    ("content", "labels", "note"),
    [
        (table("fox,deer", "2,0", "0,14.0", ",3+", "0,0"), "1=fox 2=deer 3=deer", "no label"),
        (table("n_fox,n_deer,Temp", "2,NA,4", "NA,1,0"), "1=fox 2=deer", "“Temp”"),
        (table("fox,deer,Dark,cam", "x,,true,1", ",yes,false,2"), "1=fox 2=deer", "“Dark”, “cam”"),
        (table("a,b", "1,-1", "-1,1"), "1=a 2=b", ""),
        ('"file"\t"label"\n"1"\t"2.jpg"\t"a"', "2=a", ""),
        ("id,img,label\n1,2.jpg,a", "2=a", ""),
        (table("Species1,Species2", "fox,none", "#REF!,-"), "1=fox", "#REF!"),
        (table("species,present", "fox,1", "deer,0"), "1=fox", "absent"),
        (table("label,status", "a,rejected", "b,needs review"), "2=b?", "reject"),
        (table("label,reviewed", "a,JS", "b,"), "1=a 2=b?", "Unverified"),
        (
            table("label,confidence,status", "a,51.2,ok", "b,,", "c,93,confirmed"),
            "1=a? 2=b 3=c",
            "a model",
        ),
        (table("label,identified_by", "a,MegaDetector v5", "b,Kim"), "1=a? 2=b", "Unverified"),
        (
            table("label1,score1,label2,score2", "a,0.8,b,0.1", "b,0.7,a,0.2"),
            "1=a? 2=b?",
            "“label2”",
        ),
        (table("label", "fox", "fox;boar", "deer;"), "1=fox 3=deer", "several labels"),
        (
            table("label", '"Deer, red"', '"Fox, red"', '"Deer, roe"'),
            "1=Deer, red 2=Fox, red 3=Deer, roe",
            "one class",
        ),
        (table("fox,deer", "1,0", *["0,0"] * 4, "0,1"), "1=fox 6=deer", "left out: 4"),
        (table("species,DeleteFlag", "fox,false", "fox,true"), "1=fox 2=excluded", "deletion"),
        (table("species", '"fox"', "NA", '"NA"'), "1=fox 3=NA", "Rows with NA"),
        ('"file","label"\n"1.jpg","fox"\n"2.jpg","NA"', "1=fox", "Rows with NA"),
        (table("label,status,confidence", "NA,confirmed,"), "1=NA", ""),
        (table("species,also", "fox,deer", "deer,"), "1=fox 2=deer", "not read: “also”"),
        (
            table("species,species2", "fox,deer", "deer,NA"),
            "2=deer",
            "several labels (“fox”, “deer”)",
        ),
        (table("label", "a|b", "a", "b"), "2=a 3=b", "has several labels"),
        (table("label", "a|b", "c"), "1=a|b 2=c", "taken for one class"),
        (table("label", '"Deer, red"', "red fox", "fox"), "1=Deer, red 2=red fox 3=fox", ""),
        (table("label,confidence,verified", "a,high,no", "a,9,yes"), "1=a? 2=a", "without it: 1"),
        (table("label,classificationMethod", "a,machine", "b,human"), "1=a? 2=b", "Unverified"),
        (table("label,status", "a,unverified", "b,done"), "1=a? 2=b", "Unverified"),
        (table("label,score", "a,0.61", "b,0.99"), "1=a? 2=b?", "a model gave"),
        (
            table(
                "classification_label,observation_type,is_verified", ",blank,TRUE", ",animal,TRUE"
            ),
            "1=blank",
            "no label",
        ),
    ],
)
def test_cells(photos, content, labels, note):
    found, notes = read(photos, content)
    assert found == labels
    assert note in notes if note else not notes


@pytest.mark.parametrize(
    "cell",
    [
        "a|b",
        "a;b",
        '"a, b"',
        "a + b",
        "a/b",
        "a b",
        "a and b",
        "['a' 'b']",
        '"a\nb"',
        "\"['a', 'b']\"",
        '"c(""a"", ""b"")"',
    ],
)
def test_lists_with_any_usual_separator(photos, cell):
    content = table("labels", cell, "a", "b")
    assert read(photos, content, several=True)[0] == "1=a|b 2=a 3=b"
    assert read(photos, content, "several")[0] == "1=a|b 2=a 3=b"


def test_further_label_columns(photos):
    content = table("Species 1,Count 1,Species 2,third species", "a,1,b,c", "b,2,,")
    assert read(photos, content, several=True) == ("1=a|b|c 2=b", "")


@pytest.mark.parametrize(
    ("content", "several", "outcomes"),
    [
        (
            table("label", '"Deer, red"', "fox"),
            True,
            {"several": "1=Deer|red", "names": "1=Deer, red"},
        ),
        (
            table("a,b,snow", "1,0,1", "0,1,1", "1,0,0"),
            False,
            {"flags": "1=a", "several": "1=a|snow"},
        ),
    ],
)
def test_what_can_be_read_in_two_ways_is_asked(photos, content, several, outcomes):
    with pytest.raises(Ambiguous) as asked:
        read(photos, content, several=several)
    assert [*asked.value.ways] == [*outcomes]
    for way, first in outcomes.items():
        assert read(photos, content, way, several=several)[0].startswith(f"{first} 2=")


def test_a_command_stops_at_a_question_and_takes_its_answer(photos, tmp_path, capsys):
    (source := tmp_path / "t.csv").write_text(table("a,b,snow", "1,0,1", "0,1,1", "1,0,0"))
    command = ("label", photos, "--examples", source, "--out", out := tmp_path / "o.csv")
    assert run(*command) == 1
    assert "“snow” is marked together" in (said := capsys.readouterr().err)
    assert "--read-as flags" in said
    assert run(*command, "--read-as", "flags", "--look", "quick") == 0
    assert rows(out)["north/2.jpg"]["label"] == "b"


@pytest.mark.parametrize(
    "content",
    [
        "Directory,FileName,Species\nD:/x/photos/south,1.jpg,a\nD:/x/photos/north,2.jpg,b",
        "Directory,FileName,Species\nD:\\raw\\south,1.jpg,a\nD:\\raw\\north,2.jpg,b",
        "Station,FileName,Species\nsouth,1.jpg,a\nnorth,2.jpg,b",
        "filePath,fileName,label\nmedia/south/1.jpg,1.jpg,a\nmedia/north/2.jpg,2.jpg,b",
        "relative_path,absolute_path,label\nsouth/1.jpg,/x/y/south/1.jpg,a\n"
        "north/2.jpg,/x/y/north/2.jpg,b",
    ],
)
def test_a_column_says_which_stations_picture_is_meant(photos, content):
    for name in ("1.jpg", "2.jpg"):
        (photos / "south" / name).write_bytes((photos / "north" / "6.jpg").read_bytes())
    (source := photos.parent / "t.csv").write_text(content)
    labels = any_source.read(source, Importing([photos], lambda: None)).labels
    assert [(e.source.parent.name, e.name) for e in labels] == [("south", "a"), ("north", "b")]


def test_a_directory_never_labels_another_stations_picture(photos):
    content = "Directory,FileName,Species\nD:/raw/north,1.jpg,a\nD:/raw/west,2.jpg,b"
    labels, notes = read(photos, content)
    assert (labels, "“2.jpg” names another folder" in notes) == ("1=a", True)


def test_a_space_before_a_name_may_be_a_part_of_it(photos):
    shutil.copy(photos / "north" / "5.jpg", photos / "north" / " 1.jpg")
    assert read(photos, "label,file\na, 1.jpg\nb,1.jpg\nc, 2.jpg")[0] == " 1=a 1=b 2=c"


def test_every_sheet_with_a_header_is_read_and_the_others_are_named(photos):
    shutil.copy(photos / "north" / "5.jpg", photos / "south" / "1.jpg")
    book = openpyxl.Workbook()
    for title, lines in {
        "south": [("file", "label"), ("1.jpg", "a")],
        "north": [("Survey",), ("label", "file"), ("b", "1.jpg"), ("c", "gone.jpg")],
        "extra": [("Bild", "Art"), ("2.jpg", "c")],
    }.items():
        sheet = book.create_sheet(title)
        for line in lines:
            sheet.append(line)
    labels, notes = read(photos, book, name="t.xlsx")
    assert labels == "1=a 1=b"
    assert "not read: “extra”. Sheet “north”, line 4: “gone.jpg” matches no image" in notes


def tasks(*answers, **more):
    return json.dumps(
        [
            {
                "data": {"photo": f"{n}.jpg"},
                "annotations": [
                    {"result": [{"from_name": k, "value": v} for k, v in each.items()], **more}
                ],
            }
            for n, each in enumerate(answers, 1)
        ]
    )


def test_label_studios_taxonomies_and_questions(photos):
    def labels(content, *ways, name="t.json"):
        return read(photos, content, *ways, name=name)[0]

    ways = [[["Cats"], ["Cats", "lynx"]], [["Cats", "other"]], [["Dogs", "other"]]]
    content = tasks(*({"q": {"taxonomy": each}} for each in ways))
    assert labels(content) == "1=lynx 2=Cats / other 3=Dogs / other"
    content = tasks({"animal": {"choices": ["fox"]}, "light": {"choices": ["dark"]}})
    with pytest.raises(Ambiguous, match="“animal”, “light”"):
        labels(content)
    assert [labels(content, way) for way in ("question-2", "several")] == ["1=dark", "1=fox|dark"]
    assert labels(tasks({"q": {"choices": ["fox"]}}, parent_prediction=3)) == "1=fox?"
    flat = {"img": "1.jpg", "id": 4, "lead_time": 2.5, "tier": [{"taxonomy": [["Cats", "lynx"]]}]}
    assert labels(json.dumps([flat])) == "1=lynx"
    assert labels("annotator,id,image,lead_time,tier\n1,4,1.jpg,2.5,lynx", name="t.csv") == "1=lynx"
    with pytest.raises(FslError, match="boxes, shapes or text"):
        labels(tasks({"q": {"x": 1, "rectanglelabels": ["fox"]}}))
