"""Other tools' boxes, as their files are really saved."""

import json
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.readers.boxes import imported
from fsl_desktop.exchange.readers.named import Importing
from fsl_desktop.project import edits
from fsl_desktop.project.objects.records import BoxState
from fsl_desktop.project.project import Project
from fsl_desktop.support.progress import SILENT

# One box of the class "no", from (20, 10) to (60, 90), in a picture of 200 × 100.
EDGES = (0.1, 0.1, 0.3, 0.9)
HEADER = "file_name,label,left,top,right,bottom\n"
VOC = """<annotation><filename>{}</filename><size><width>200</width><height>100</height></size>
<object><name>no</name><part><name>leg</name><bndbox><xmin>1</xmin></bndbox></part>
<bndbox><xmin>20</xmin><ymin>10.0</ymin><xmax>60</xmax><ymax>90</ymax></bndbox></object>
</annotation>"""


def coco(size=(200, 100), **changes):
    image = {"id": 0, "file_name": "a.1.png", "width": size[0], "height": size[1]}
    box = {"id": 7, "image_id": 0, "category_id": 3, "bbox": [20, 10, 40, 80]} | changes
    crowd = box | {"iscrowd": 1}
    categories = [{"id": 3, "name": "no"}]
    return json.dumps({"images": [image], "annotations": [box, crowd], "categories": categories})


@pytest.fixture
def project(tmp_path):
    (tmp_path / "images").mkdir()
    Image.new("RGB", (200, 100)).save(tmp_path / "images" / "a.1.png")
    with closing(Project.new()) as made:
        made.apply(edits.add_folder(made, tmp_path / "images"))
        yield made


def take(project, root, files, source=None):
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    reading = Importing([*project.regions()], lambda: None)
    pictures = imported.read(
        root / (next(iter(files)) if source is None else source), reading, SILENT
    )
    project.apply(imported.import_edit(project, pictures, are_complete=False))
    return reading.problems


@pytest.mark.parametrize(
    ("files", "source"),
    [
        ({"b.csv": f"{HEADER}a.1.png,no,20,10,60,90\n\n"}, None),
        ({"b.csv": "\ufeffFile;Class;X1;Y1;X2;Y2\r\nA.1.PNG;no;20,0;10;60;90\r\n"}, None),
        (
            {"b.csv": "file,width,height,class,xmin,ymin,xmax,ymax\na.1,200,100,no,20,10,60,90"},
            None,
        ),
        ({"b.csv": "image,label,left,top,width,height\nimages\\a.1.png,no,20,10,40,80"}, None),
        ({"b.json": coco()}, None),
        ({"b.json": coco(bbox=["20", "10", "40", "80"], image_id="0").encode("utf-16")}, None),
        ({"voc/a.1.xml": VOC.format("renamed.jpg"), "voc/train.txt": "a.1"}, "voc"),
        ({"other.xml": VOC.format("a.1.png")}, None),
        ({"labels/a.1.txt": "1 0.2 0.5 0.2 0.8\r\n", "data.yaml": "names: [yes, no]"}, ""),
        ({"data.yaml": "names:\n  0: no", "labels/a.1.txt": "0 .1 .1 .3 .1 .3 .9 .1 .9"}, None),
        ({"images/a.1.txt": "0 0.2 0.5 0.2 0.8", "images/classes.txt": "\ufeffno\n"}, "images"),
    ],
)
def test_every_format_gives_the_same_box_and_a_second_import_adds_nothing(
    project, tmp_path, files, source
):
    for _ in range(2):
        take(project, tmp_path, files, source)
    [(item, picture)] = project.boxes.items()
    [box] = picture.boxes
    assert project.file_of(item).path == "a.1.png"
    assert not picture.is_complete
    assert box.edges == pytest.approx(EDGES)
    assert project.classes[box.class_id].name == "no"


def test_a_detectors_boxes_come_without_names_and_replace_its_earlier_ones(project, tmp_path):
    found = [{"category": "1", "conf": e, "bbox": [0.1, 0.1, 0.2, 0.8]} for e in (0.7, 0.01)]
    images = [{"file": "a.1.png", "detections": found}, {"file": "b.png", "failure": "unreadable"}]
    take(project, tmp_path, {"b.json": coco(score=0.4)})
    notes = take(project, tmp_path, {"md.json": json.dumps({"images": images})})
    [picture] = project.boxes.values()
    assert [(e.state, e.score) for e in picture.boxes] == [(BoxState.DETECTED, 0.7)]
    assert np.allclose(picture.boxes[0].edges, EDGES)
    assert picture.is_detected
    assert not project.classes
    assert "could not read" in notes[0]


def test_guesses_and_pictures_that_are_not_here_are_left_out_with_a_note(project, tmp_path):
    lines = (
        "a.1.png,no,20,10,60,90,confirmed",
        "a.1.png,no,1,1,9,9,predicted",
        "a.1.png,,101,1,109,9,unknown",
        "b.png,no,1,1,9,9,",
    )
    notes = take(project, tmp_path, {"b.csv": "\n".join([f"{HEADER[:-1]},status", *lines])})
    assert project.boxed_classes.total() == 1
    assert not any(each.is_detected for each in project.boxes.values())
    assert "model's answer were left out: 2" in notes[0]
    assert "“b.png” matches no image" in notes[1]


@pytest.mark.parametrize(
    ("files", "source", "cause"),
    [
        ({"b.csv": f"{HEADER}a.1.png,no,1,1,9,9\na.1.png,no,60,10,40,80"}, None, "Line 3.*empty"),
        ({"b.csv": f"{HEADER}a.1.png,no,20,10,260,90"}, None, "picture of 200 × 100"),
        ({"b.csv": f"{HEADER}a.1.png,no,0.1,0.1,0.3,0.9"}, None, "in fractions"),
        ({"b.csv": f"{HEADER}a.1.png,no,20,ten,60,90"}, None, "Line 2.*4 numbers"),
        ({"b.csv": HEADER + "a.1.png,no,1,1,9,9\n" * 5001}, None, "5,000 boxes"),
        ({"b.csv": "file_name,label,x,y,w,h\na.1.png,no,1,1,9,9"}, None, "no header row"),
        ({"b.json": coco((100, 200))}, None, "turned"),
        ({"b.json": coco((400, 200))}, None, "of another size"),
        ({"b.json": coco(category_id=4)}, None, "Annotation 7 names"),
        ({"b.json": coco()[:-9]}, None, "not valid JSON"),
        ({"b.json": '{"images": [3], "annotations": [], "categories": []}'}, None, "laid out"),
        ({"b.xml": "<annotations/>"}, None, "only Pascal VOC"),
        ({"labels/a.1.txt": "0 40 50 40 80", "data.yaml": "names: [no]"}, "", "takes fractions"),
        ({"labels/a.1.txt": "0 0.2 0.5 0.2 0.8"}, "", "the class 0 has no name"),
        ({"labels/a.1.txt": "0 .2 .5 .2 .8", "classes.txt": "é".encode("cp1252")}, "", "UTF-8"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_whole(project, tmp_path, files, source, cause):
    with pytest.raises(FslError, match=f"No box was taken.*{cause}"):
        take(project, tmp_path, files, source)
    assert not (project.boxes)
    assert not (project.classes)
