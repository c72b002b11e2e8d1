"""Keywords in and out. The packets here are laid out as each catalogue lays them out."""

import json
import shutil
import subprocess
from contextlib import closing
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import image_id, rows, run
from PIL import Image

from fsl_desktop.errors import FslError
from fsl_desktop.exchange.keywords.embedded import embedded_in
from fsl_desktop.exchange.keywords.xmp import Keywords, keywords_in, with_labels
from fsl_desktop.exchange.readers import any_source
from fsl_desktop.exchange.readers.named import Importing
from fsl_desktop.project import edits
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Status
from fsl_desktop.support.choices import Ambiguous, Choices

SPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "darktable": "http://darktable.sf.net/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
}
HISTORY = """<darktable:history><rdf:Seq><rdf:li darktable:operation="exposure"
darktable:params="00ff"/></rdf:Seq></darktable:history>"""
RISKY = "<b>&\"ø'|=1"


def packet(flat=(), tree=(), digikam=(), more=""):
    lists = (
        f"<{name}><rdf:{kind}>{''.join(f'<rdf:li>{e}</rdf:li>' for e in own)}</rdf:{kind}></{name}>"
        for name, kind, own in (
            ("dc:subject", "Bag", flat),
            ("lr:hierarchicalSubject", "Bag", tree),
            ("digiKam:TagsList", "Seq", digikam),
        )
        if own
    )
    spaces = " ".join(f'xmlns:{name}="{address}"' for name, address in SPACES.items())
    return (
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF {spaces}><rdf:Description rdf:about="" '
        f'xmp:Rating="4">{"".join(lists)}{more}</rdf:Description></rdf:RDF></x:xmpmeta>'
    ).encode()


def with_iptc(jpeg, *keywords):
    records = b"".join(b"\x1c\x02\x19" + len(each).to_bytes(2) + each for each in keywords)
    body = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + len(records).to_bytes(4) + records + b"\0"
    return jpeg[:2] + b"\xff\xed" + (len(body) + 2).to_bytes(2) + body + jpeg[2:]


def listed(xmp, name):
    return sorted(
        e.text for e in ElementTree.fromstring(xmp).iterfind(f".//{name}//rdf:li", SPACES)
    )


def read(folder, parent="", **settings):
    found = any_source.read(folder, Importing([], lambda: None, keywords=parent, **settings))
    return {each.source.name: each.names for each in found.labels}, found


@pytest.fixture
def tagged(leaves, tmp_path):
    (folder := tmp_path / "tagged").mkdir()
    pictures = (Image.open(path) for path in leaves["Oak"])
    lightroom = packet(["Species", "fox", "Wood"], ["Species|fox", "Place|Wood"])
    for name in ("inside.jpg", "inside.webp", "inside.heic", "overruled.jpg"):
        next(pictures).save(folder / name, xmp=lightroom)
    next(pictures).save(folder / "inside.tif", tiffinfo={700: lightroom})
    for name in ("digikam.jpg", "lightroom.png", "darktable.JPG", "plain.jpg", "old.jpg"):
        next(pictures).save(folder / name)
    (folder / "overruled.jpg.xmp").write_bytes(packet(tree=["Species|hare"]))
    (folder / "digikam.jpg.xmp").write_bytes(packet(["roe"], digikam=["Life/species/Deer/roe"]))
    (folder / "lightroom.XMP").write_bytes(b"\xef\xbb\xbf" + packet(tree=["Species|rød"]))
    own = packet(["darktable", "format", "jpg"], ["darktable|format|jpg"], more=HISTORY)
    (folder / "darktable.JPG.xmp").write_bytes(own)
    old = with_iptc((folder / "old.jpg").read_bytes(), "Species|rød".encode("cp1252"))
    (folder / "old.jpg").write_bytes(old)
    return folder


def test_keywords_under_a_parent_come_from_every_place(tagged):
    inside = dict.fromkeys((f"inside.{e}" for e in ("jpg", "webp", "heic", "tif")), ("fox",))
    assert read(tagged, "Species")[0] == inside | {
        "overruled.jpg": ("hare",),
        "digikam.jpg": ("roe",),
        "lightroom.png": ("rød",),
        "old.jpg": ("rød",),
    }
    with pytest.raises(FslError, match=r"under “Kind”. There are some under “Species”, “Place”"):
        read(tagged, "Kind")


def test_with_no_parent_each_last_step_is_a_label(tagged):
    labels, found = read(tagged, allows_several=True)
    assert labels["inside.jpg"] == ("Wood", "fox")
    assert "darktable.JPG" not in labels
    assert "--keywords PARENT" in found.problems[0]
    assert "inside.jpg" not in read(tagged)[0]
    with pytest.raises(Ambiguous) as asked:
        read(tagged, choices=Choices(can_ask=True))
    assert [*asked.value.ways][:2] == ["under Species", "under Place"]


def test_two_keywords_that_end_alike_stay_apart(leaves, tmp_path):
    for name in ("fox", "deer"):
        tree = [f"Species|{name}", f"Species|{name}|young"]
        Image.open(leaves["Oak"][0]).save(tmp_path / f"{name}.jpg", xmp=packet(tree=tree))
    assert read(tmp_path)[0] == {"deer.jpg": ("deer > young",), "fox.jpg": ("fox > young",)}


@pytest.mark.parametrize(
    "content",
    [
        packet(["fox"])[:-30],
        b"<html/>",
        b"\0\1",
        b'<!DOCTYPE x [<!ENTITY a SYSTEM "missing.txt">]><x>&a;</x>',
    ],
)
def test_a_sidecar_that_is_no_xmp_stops_all_before_anything_is_written(
    content, session, photos, capsys
):
    session.apply(edits.add_examples(session.project, {"Oak": sorted(photos.glob("Oak*"))}))
    (bad := photos / "Oak-12.jpg.xmp").write_bytes(content)
    assert run("export", session.project.path, "--format", "xmp-beside") == 1
    assert run("label", photos, "--keywords", "--out", photos.parent / "l.csv") == 1
    assert capsys.readouterr().err.count("Oak-12.jpg.xmp cannot be read as XMP") == 2
    assert [*photos.rglob("*.xmp")] == [bad]
    assert bad.read_bytes() == content


def test_a_folder_is_labelled_from_its_own_keywords_and_they_go_back(photos, tmp_path):
    for path in photos.glob("*-0[5-7].jpg"):
        kind = path.name.partition("-")[0]
        path.with_suffix(".jpg.xmp").write_bytes(packet([kind], [f"Species|{kind}", "Trip|May"]))
    flags = ("--out", out := tmp_path / "l.csv", "--save", project := tmp_path / "p.fsl")
    assert run("label", photos, "--keywords", "Species", *flags) == 0
    assert [row["status"] for row in rows(out).values()].count("confirmed") == 9
    assert rows(out)["más tarde/Oak-13.jpg"]["label"] == "Oak"
    flags = ("--format", "xmp", "--out")
    assert run("export", project, *flags, tmp_path / "decided") == 0
    assert len([*(tmp_path / "decided").rglob("*.*")]) == 9
    assert run("export", project, *flags, tmp_path / "all", "--include-predicted") == 0
    written = (tmp_path / "all" / "más tarde" / "Oak-13.jpg.xmp").read_bytes()
    assert listed(written, "dc:subject") == ["Oak"]
    assert listed(written, "lr:hierarchicalSubject") == ["Species|Oak"]
    assert run("export", project, *flags, photos) == 1


def test_a_sidecar_keeps_all_that_it_held_but_the_earlier_exports_label(session, photos):
    project, picture = session.project, photos / "Oak-05.jpg"
    before = packet(["Trip"], ["Trip"], ["Trip"], HISTORY)
    (sidecar := photos / "Oak-05.xmp").write_bytes(before)
    Image.open(photos / "Oak-06.jpg").save(photos / "Oak-06.jpg", xmp=packet(["May"], ["When|May"]))
    session.look_again()
    session.finish()
    pictures = {path: path.read_bytes() for path in photos.rglob("*.jpg")}
    for name in ("Birch", RISKY):
        session.apply(edits.add_examples(project, {name: [picture, photos / "Oak-06.jpg"]}))
        assert run("export", project.path, "--format", "xmp-beside") == 0
        assert listed(sidecar.read_bytes(), "dc:subject") == sorted([name, "Trip"])
    after = ElementTree.parse(sidecar)
    assert after.find(".//rdf:Description", SPACES).get(f"{{{SPACES['xmp']}}}Rating") == "4"
    [step] = after.iterfind(".//darktable:history//rdf:li", SPACES)
    assert sorted(step.attrib.values()) == ["00ff", "exposure"]
    assert listed(sidecar.read_bytes(), "digiKam:TagsList") == [RISKY, "Trip"]
    assert {path.name for path in photos.rglob("*.xmp")} == {"Oak-05.xmp", "Oak-06.jpg.xmp"}
    assert {path: path.read_bytes() for path in pictures} == pictures
    labels, _ = read(photos, allows_several=True)
    assert labels == {"Oak-05.jpg": (RISKY, "Trip"), "Oak-06.jpg": (RISKY, "May")}


@pytest.fixture
def copies(session, photos, tmp_path):
    project, oak = session.project, Image.open(photos / "Oak-05.jpg")
    oak.save(photos / "a.png")
    oak.rotate(9).save(photos / "b.tif")
    oak.rotate(18).save(photos / "c.jpg", xmp=packet(["May"]), exif=Image.Exif().tobytes())
    (photos / "d.jpg").write_bytes(with_iptc((photos / "Oak-07.jpg").read_bytes(), b"June"))
    session.look_again()
    session.finish()
    session.apply(edits.add_examples(project, {RISKY: sorted(photos.glob("?.*"))}))
    session.apply(edits.accept(project, [(image_id(project, "Birch-05.jpg"), 2, 0.9)]))
    assert run("export", project.path, "--format", "xmp-copies", "--out", tmp_path / "out") == 0
    return tmp_path / "out"


def test_copies_carry_their_keywords_and_the_same_pixels(copies, photos, tmp_path):
    assert [path.name for path in copies.glob("*.xmp")] == ["b.tif.xmp"]
    for name, others in {"a.png": [], "c.jpg": ["May"], "d.jpg": ["June"]}.items():
        assert listed(Image.open(copies / name).info["xmp"], "dc:subject") == [RISKY, *others]
        assert np.array_equal(Image.open(copies / name), Image.open(photos / name))
    assert b'Rating="4"' in embedded_in(copies / "c.jpg").xmp
    assert run("import", new := tmp_path / "new.fsl", copies, "--keywords", "--multi-label") == 0
    with closing(Project.open_copy(new)) as project:
        statuses = {project.file_of(k).path[-9:]: e.status for k, e in project.decisions.items()}
    assert statuses.pop("ch-05.jpg") is Status.ACCEPTED
    assert [*statuses.values()] == [Status.CONFIRMED] * 4


@pytest.mark.skipif(not shutil.which("exiftool"), reason="ExifTool is not installed")
def test_exiftool_reads_what_is_written(copies):
    files = [copies / name for name in ("a.png", "b.tif.xmp", "c.jpg")]
    told = json.loads(subprocess.check_output(["exiftool", "-j", "-Subject", "-Warning", *files]))
    assert [RISKY in each["Subject"] and "Warning" not in each for each in told] == [True] * 3


def test_an_export_takes_back_only_what_it_added():
    def labelled(given, name):
        return with_labels(given, Keywords(), [name], ("Species",), Status.PREDICTED)

    own = ["Places|vole", "Project|vole|survey"]
    first = labelled(packet(["vole"], own), "vole")
    assert listed(first, "lr:hierarchicalSubject") == [*own, "Species|vole"]
    assert keywords_in(first).paths - keywords_in(first).by_person == {("Species", "vole")}
    second = labelled(first.replace(b"Places|vole", b"Best of|vole"), "hare")
    assert listed(second, "lr:hierarchicalSubject") == ["Best of|vole", own[1], "Species|hare"]
    assert listed(second, "dc:subject") == ["hare", "vole"]
    for given in (packet(["young"], ["Species|vole|young"]), b""):
        whole = keywords_in(labelled(given, "vole > young"))
        assert whole.paths == {("Species", "vole", "young")}
        assert bool(whole.by_person) == bool(given)


def test_a_models_keyword_does_not_hide_a_persons(leaves, tmp_path):
    Image.open(leaves["Oak"][0]).save(tmp_path / "a.jpg", xmp=packet(["hare"]))
    guess = with_labels(b"", Keywords(), ["vole"], (), Status.PREDICTED)
    (tmp_path / "a.jpg.xmp").write_bytes(guess)
    assert read(tmp_path)[0] == {"a.jpg": ("hare",)}


def test_a_raw_file_gets_the_keywords_of_its_jpeg(session, photos, tmp_path):
    (photos / "Oak-05.dng").write_bytes(b"never decoded")
    (photos / "Oak-05.dng.xmp").write_bytes(packet(more=HISTORY))
    session.apply(edits.add_examples(session.project, {"Oak": [photos / "Oak-05.jpg"]}))
    flags = ("export", session.project.path, "--format")
    assert run(*flags, "xmp-copies", "--out", out := tmp_path / "out") == 0
    assert sorted(e.name[7:] for e in out.iterdir()) == ["dng", "dng.xmp", "jpg"]
    assert run(*flags, "xmp-beside") == 0
    for path in (photos / "Oak-05.jpg.xmp", photos / "Oak-05.dng.xmp", out / "Oak-05.dng.xmp"):
        assert listed(path.read_bytes(), "dc:subject") == ["Oak"]
        assert (b"exposure" in path.read_bytes()) == ("dng" in path.name)
