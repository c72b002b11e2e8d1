"""Summaries, one folder's export, the list of changes, and starting from another project."""

import csv
import io
import re
import shutil
from base64 import b64decode
from contextlib import closing

import numpy as np
import openpyxl
import pytest
from conftest import TAUGHT, image_id, rows, run, timed
from PIL import Image
from trays import SIZE, trays, write_table

from fsl_desktop import Labeler
from fsl_desktop.project import edits
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Origin, Status

RISKY = "=<b>&1"


@pytest.fixture
def project(session, photos, leaves):
    (photos / "@cam").mkdir()
    for kind, time in (("Oak", "05-01 06"), ("Oak", "05-01 23"), ("Birch", "06-02 06")):
        timed(leaves[kind][13], photos / "@cam" / f"{time}.jpg", f"2024-{time}:00:00")
    (photos / "@cam" / "broken.jpg").write_bytes(b"no picture")
    session.apply(edits.rename_class(session.project, session.project.class_named("Oak"), RISKY))
    session.apply(edits.add_examples(session.project, {"Birch": [photos / "Birch-05.jpg"]}))
    session.look_again()
    session.finish()
    return session.project.path


def lines(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_the_counts_add_up_to_the_folder(project, tmp_path):
    assert run("summary", project, "--by", "subfolder,day", "--out", out := tmp_path / "s.csv") == 0
    header, *body = lines(out)
    assert header == ["subfolder", "day", "label", "images", "confirmed"]
    assert [line for line in body if line[0] == "./@cam"] == [
        ["./@cam", "2024-05-01", f"'{RISKY}", "2", "0"],
        ["./@cam", "2024-06-02", "Birch", "1", "0"],
        ["./@cam", "", "unreadable", "1", "0"],
    ]
    assert [sum(int(line[at]) for line in body) for at in (3, 4)] == [31, 1]
    assert run("summary", project, "--by", "month,hour", "--folder", "@cam", "--out", out) == 0
    assert [line[:2] for line in lines(out)[1:4]] == [
        ["2024-05", "06"],
        ["2024-05", "23"],
        ["2024-06", "06"],
    ]


def test_text_stays_text_in_the_workbook_and_the_page(project, tmp_path):
    for name in ("s.xlsx", "s.html") * 2:
        assert run("summary", project, "--by", "subfolder", "--out", tmp_path / name) == 0
    book = openpyxl.load_workbook(tmp_path / "s.xlsx")
    assert book["Images"].max_row == 32
    cells = [cell for sheet in book for row in sheet.rows for cell in row if cell.value == RISKY]
    assert {cell.data_type for cell in cells} == {"s"}
    page = (tmp_path / "s.html").read_text("utf-8")
    assert RISKY not in page
    assert "http://" not in page
    for part in ("=&lt;b&gt;&amp;1", "data:image/jpeg", "Images by day", "no guarantee"):
        assert part in page


def test_a_summary_is_refused_with_the_reason(project, tmp_path, capsys):
    (own := tmp_path / "labels.csv").write_text("file_name,label\n")
    for flags, reason in (
        (("--by", "week", "--out", tmp_path / "s.csv"), "Cannot group by “week”"),
        (("--out", tmp_path / "s.pdf"), "must end in"),
        (("--out", own), "exists already"),
        (("--folder", tmp_path, "--out", tmp_path / "s.csv"), "not in the project"),
    ):
        assert run("summary", project, *flags) == 1
        assert reason in capsys.readouterr().err
    assert own.read_text() == "file_name,label\n"


def test_an_export_can_be_limited_to_one_folder(session, leaves, tmp_path):
    session.apply(edits.add_folder(session.project, batch := leaves["Maple"][0].parent))
    flags = ("--format", "csv", "--folder", batch, "--out", tmp_path / "e.csv")
    assert run("export", session.project.path, *flags) == 0
    assert set(rows(tmp_path / "e.csv")) == {path.name for path in leaves["Maple"]}


def test_a_new_project_starts_from_anothers_examples(session, examples, leaves, tmp_path):
    old = session.project
    session.apply(edits.set_background(old, old.class_named("Willow")))
    session.apply(edits.give_status([image_id(old, "Oak-06.jpg")], Status.EXCLUDED))
    shutil.rmtree(examples)
    assert run("import", new := tmp_path / "new.fsl", old.path) == 0
    with closing(Project.open_copy(new)) as started:
        assert list(started.classes.values()) == list(old.classes.values())
        assert [each.origin for each in started.decisions.values()] == [Origin.DROPPED] * 15
        assert not started.folders
    assert [each.label for each in Labeler.open(new).predict(leaves[k][9] for k in TAUGHT)] == [
        *TAUGHT
    ]


def test_the_chart_by_day_keeps_the_empty_days(project, photos, leaves, tmp_path):
    timed(leaves["Oak"][12], photos / "late.jpg", "2024-08-20 12:00:00")
    assert run("summary", project, "--out", out := tmp_path / "report.html") == 0
    chart = out.read_text("utf-8").partition("by day")[2].partition("</svg>")[0]
    places = {
        day: float(x) for x, day in re.findall(r'<rect x="([\d.]+)"[^>]*><title>([\d-]+)', chart)
    }
    first, second, last = (places[f"2024-{day}"] for day in ("05-01", "06-02", "08-20"))
    assert (second - first) / (last - first) == pytest.approx(32 / 111, abs=0.002)
    named = re.findall('<svg [^>]*aria-label="([^"]*)"', out.read_text("utf-8"))
    assert named == ["Images by day", "Images by hour of the day"]


def figures_under(page, label):
    """Each figure's caption, and its pictures."""
    section = (
        page.partition("<h2>Pictures")[2].partition(f"{label}</h3>")[2].partition("</section>")[0]
    )
    return [
        (
            caption,
            [Image.open(io.BytesIO(b64decode(e))) for e in re.findall('base64,([^"]+)', images)],
        )
        for images, caption in re.findall("<figure>(.*?)<figcaption>(.*?)</figcaption>", section)
    ]


def test_the_report_enlarges_each_defect(parts, tmp_path):
    for name, paths in parts[0].items():
        for number, path in enumerate(paths):
            (folder := tmp_path / (f"given/{name}" if number < 5 else "line")).mkdir(
                parents=True, exist_ok=True
            )
            shutil.copy(path, folder)
    flags = ("--background", "good", "--out", tmp_path / "l.csv", "--save", tmp_path / "p.fsl")
    assert run("label", tmp_path / "line", "--examples", tmp_path / "given", *flags) == 0
    assert run("summary", tmp_path / "p.fsl", "--out", out := tmp_path / "r.html") == 0
    page = out.read_text("utf-8")
    assert {len(pictures) for _, pictures in figures_under(page, "good")} == {1}
    assert len(stained := figures_under(page, "stained")) == 7
    for _, (_, zoom) in stained:  # in the whole picture, the stain covers 0.4%
        assert (np.asarray(zoom.convert("L")) < 75).mean() > 0.015


def test_the_report_draws_each_classs_boxes(tmp_path):
    truth = trays(tmp_path / "trays", 3)
    flags = ("--examples", write_table(tmp_path / "b.csv", truth), "--complete", "--out")
    assert (
        run("find", tmp_path / "trays", *flags, tmp_path / "o.csv", "--save", tmp_path / "p.fsl")
        == 0
    )
    assert run("summary", tmp_path / "p.fsl", "--out", out := tmp_path / "r.html") == 0
    assert len(figures := figures_under(out.read_text("utf-8"), "bead")) == 3
    for caption, [picture] in figures:
        boxes = [e for e in truth[tmp_path / "trays" / caption[-10:]] if e.label == "bead"]
        assert caption.startswith(f"{len(boxes)} objects, confirmed")
        for box in boxes:  # a bead leaves its box's corner grey
            corner = np.array([box.left, box.top]) * picture.width / SIZE[0] + 1
            red, _, blue = picture.getpixel(tuple(corner.astype(int).tolist()))
            assert blue > red + 30
