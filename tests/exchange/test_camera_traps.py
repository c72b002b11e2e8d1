"""Events, days at work, Camtrap DP and camtrapR's record table."""

import json
import shutil
import tarfile
from contextlib import closing

import frictionless
import jsonschema
import openpyxl
import pytest
from conftest import SHARED, image_id, lines, run, timed, video
from trays import counts, trays, write_table

from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.errors import FslError
from fsl_desktop.exchange.camera_traps import deployments
from fsl_desktop.exchange.camera_traps.events import cameras_of
from fsl_desktop.exchange.camera_traps.study import Study, Taxon
from fsl_desktop.exchange.readers import any_source
from fsl_desktop.exchange.readers.named import Importing
from fsl_desktop.exchange.rows import Row
from fsl_desktop.project import edits
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Status

RISKY = "=a|<b>%20"
HEADER = "deploymentID,latitude,longitude,deploymentStart,deploymentEnd"
NORTH = "north,51.5,-4.25,2024-05-01T00:00:00+02:00,2024-05-11T00:00:00+02:00"
SOUTH = "@south,-33,151,2024-05-01T00:00:00Z,2024-05-03T12:00:00Z"
# Exactly half an hour does not part two records, and a second more does.
PICTURES = {
    "north/2024/1.jpg": ("Oak", "05-01 23:40:00"),
    "north/2024/2.jpg": ("Oak", "05-02 00:10:00"),
    "north/2024/3.jpg": ("Birch", "05-02 00:20:00"),
    "north/2024/4.jpg": ("Oak", "05-02 00:35:00"),
    "north/2024/5..jpg": ("Oak", "05-02 01:05:01"),
    "@south/1.jpg": ("Oak", "05-02 00:11:00"),
}


@pytest.fixture
def project(leaves, examples, tmp_path):
    for number, (name, (kind, time)) in enumerate(PICTURES.items()):
        timed(leaves[kind][5 + number], tmp_path / "card" / name, f"2024-{time}")
    shutil.copy(leaves["Oak"][12], tmp_path / "card" / "north" / "untimed.jpg")
    project = Project.new(tmp_path / "card.fsl")
    project.apply(edits.add_folder(project, tmp_path / "card"))
    taught = {kind: sorted((examples / kind).iterdir()) for kind in ("Oak", "Birch")}
    project.apply(edits.add_examples(project, taught))
    with Session(project, Hardware(), Mode.COMMAND) as session:
        session.finish()
        session.apply(edits.add_examples(project, {"Birch": [image_id(project, "3.jpg")]}))
        session.apply(edits.accept(project, [(image_id(project, "4.jpg"), 1, 0.75)]))
        session.apply(edits.rename_class(project, 2, RISKY))
        session.finish()
        yield project


def table(path, *lines):
    path.write_text("\n".join(lines), "utf-8")
    return path


def export(project, out, *flags):
    return run("export", project.path, "--format", "camtrap-dp", "--out", out, *flags)


@pytest.fixture
def places(tmp_path):
    return table(tmp_path / "places.csv", HEADER, NORTH, SOUTH)


def test_a_record_more_than_so_long_after_the_last_starts_an_event(project, tmp_path, capsys):
    flags = ("--independent", 30, "--by", "subfolder,day", "--out", out := tmp_path / "s.csv")
    assert run("summary", project.path, *flags) == 0
    assert "in no event: 1" in capsys.readouterr().err
    assert [(e["subfolder"], e["day"], e["images"], e["events"]) for e in lines(out)] == [
        ("./@south", "2024-05-02", "1", "1"),
        ("north", "", "1", "0"),
        ("north/2024", "2024-05-01", "1", "1"),
        ("north/2024", "2024-05-02", "3", "1"),
        ("north/2024", "2024-05-02", "1", "1"),
    ]


def test_rates_are_for_the_days_at_work(project, places, tmp_path):
    def rates(*flags):
        out = tmp_path / "s.xlsx"
        assert run("summary", project.path, "--independent", 30, "--out", out, *flags) == 0
        return [e for e in openpyxl.load_workbook(out)["Cameras"].values if e[3] == "Oak"]

    assert rates() == [
        ("@south", 1, "pictures", "Oak", 1, 100),
        ("north/2024", 2, "pictures", "Oak", 2, 100),
    ]
    assert rates("--deployments", places) == [
        ("@south", 2.5, "deployment", "Oak", 1, 40),
        ("north", 10, "deployment", "Oak", 2, 20),
    ]
    flags = ("--independent", 30, "--deployments", places, "--out", out := tmp_path / "s.html")
    assert run("summary", project.path, *flags) == 0
    page = out.read_text("utf-8")
    assert "<td>12.5</td><td>24.0 <small>(3)</small></td>" in page
    assert "23: 1 Oak" in page.partition("Activity by hour")[2]
    assert "<b>%20" not in page


def test_a_cameras_numbered_folders_are_one_unless_they_overlap():
    def names(*pictures):
        rows = [Row(name, (), None, Status.NONE, "/card", time) for name, time in pictures]
        return sorted({*cameras_of(rows).values()})

    first = ("a/DCIM/100RECNX/1.jpg", "2024-01"), ("a/DCIM/100RECNX/2.jpg", "2024-03")
    assert names(*first, ("a/DCIM/101RECNX/1.jpg", "2024-04"), ("1.jpg", "")) == ["a", "card"]
    assert names(*first, ("a/DCIM/101RECNX/1.jpg", "2024-02")) == [
        "a/DCIM/100RECNX",
        "a/DCIM/101RECNX",
    ]


def test_the_record_table_has_a_row_for_each_event(project, places, tmp_path):
    flags = ("--independent", 30, "--deployments", places, "--out", out := tmp_path / "r.csv")
    assert run("export", project.path, "--format", "camtrapr", *flags) == 0
    shown = ("Station", "Species", "DateTimeOriginal", "delta.time.secs", "n_images", "status")
    assert [[each[name] for name in shown] for each in lines(out)] == [
        ["'@south", "Oak", "2024-05-02 00:11:00", "0", "1", "predicted"],
        ["north", f"'{RISKY}", "2024-05-02 00:20:00", "0", "1", "confirmed"],
        ["north", "Oak", "2024-05-01 23:40:00", "0", "3", "predicted"],
        ["north", "Oak", "2024-05-02 01:05:01", "5101", "1", "predicted"],
    ]


def test_a_package_says_who_made_each_observation_and_invents_nothing(
    project, places, tmp_path, capsys
):
    assert export(project, out := tmp_path / "out", "--deployments", places) == 0
    said = capsys.readouterr().err
    for warning in ("scientific name is left blank", "contributors", "1 picture with no time"):
        assert warning in said
    media = {each["mediaID"]: each for each in lines(out / "media.csv")}
    found = {media[e["mediaID"]]["filePath"]: e for e in lines(out / "observations.csv")}
    assert len(found) == len(PICTURES)
    assert found["%40south/1.jpg"]["eventStart"] == "2024-05-02T00:11:00+00:00"
    assert found["north/2024/1.jpg"]["eventStart"] == "2024-05-01T23:40:00+02:00"
    makers = ("classificationMethod", "classificationProbability")
    assert [found["north/2024/3.jpg"][name] for name in makers] == ["human", ""]
    assert [found["north/2024/4.jpg"][name] for name in makers] == ["machine", "0.75"]
    assert {each["scientificName"] + each["count"] for each in found.values()} == {""}
    described = json.loads((out / "datapackage.json").read_text())
    assert described["contributors"] == described["taxonomic"] == []


def test_a_package_passes_the_standards_schemas(project, places, tmp_path, monkeypatch):
    if not (archive := SHARED / "data" / "camtrap-dp.tar.gz").exists():
        pytest.skip("the standard's schemas are not beside this checkout")
    with tarfile.open(archive) as packed:
        schemas = {
            e.name.rpartition("/")[2]: packed.extractfile(e).read() for e in packed if e.isfile()
        }
    study = Study(taxa={"Oak": Taxon("animal", "Quercus robur")}, contributors=("A lab",))
    project.apply(study.edit(project.class_named))
    assert (
        export(project, out := tmp_path / "out", "--deployments", places, "--independent", 30) == 0
    )
    described = json.loads((out / "datapackage.json").read_text())
    profile = json.loads(schemas["camtrap-dp-profile.json"])
    del profile["allOf"][0], profile["allOf"][0]["properties"]["spatial"]  # which are on the web
    jsonschema.validate(described, profile)
    for each in described["resources"]:
        each["schema"] = json.loads(schemas[each["schema"].rpartition("/")[2]])
    monkeypatch.chdir(out)
    report = frictionless.validate({"resources": described["resources"]}, type="package")
    assert report.flatten(["note"]) == []
    assert [each.stats["rows"] for each in report.tasks] == [2, 6, 6 + 4]
    assert described["taxonomic"] == [{"scientificName": "Quercus robur"}]


def test_a_package_comes_back_with_its_study(project, places, tmp_path):
    study = Study(taxa={RISKY: Taxon("animal", "Betula")}, title="Woods", design="targeted")
    project.apply(study.edit(project.class_named))
    assert (
        export(project, out := tmp_path / "out", "--deployments", places, "--independent", 30) == 0
    )
    with closing(Project.new(new := tmp_path / "new.fsl")) as fresh:
        fresh.apply(edits.add_folder(fresh, tmp_path / "card"))
    assert run("import", new, out) == 0
    with closing(Project.open_copy(new)) as fresh:
        decided = {
            fresh.file_of(item).path: (fresh.classes[e.label].name, e.status, e.confidence)
            for item, e in fresh.decisions.items()
        }
        kept = Study.of(fresh)
    assert decided == {
        "north/2024/3.jpg": (RISKY, Status.CONFIRMED, None),
        "north/2024/4.jpg": ("Oak", Status.ACCEPTED, 0.75),
    }
    assert (kept.title, kept.design, kept.taxa[RISKY]) == (
        "Woods",
        "targeted",
        ("animal", "Betula"),
    )
    assert [each["deploymentID"] for each in kept.deployments] == ["north", "@south"]
    assert run("export", new, "--format", "camtrap-dp", "--out", tmp_path / "again") == 0


def test_another_tools_package_gives_an_events_label_to_its_pictures(project, places, tmp_path):
    (root := tmp_path / "far" / "package").mkdir(parents=True)
    shutil.copy(places, root / "deployments.csv")
    media = (
        f"{n},{name.partition('/')[0]},2024-{time.replace(' ', 'T')}Z,https://example.org/{n},"
        + name.rpartition("/")[2]
        for n, (name, (_, time)) in enumerate(PICTURES.items())
    )
    table(root / "media.csv", "mediaID,deploymentID,timestamp,filePath,fileName", *media)
    table(
        root / "observations.csv",
        "deploymentID,mediaID,eventStart,eventEnd,observationType,scientificName,"
        "classificationMethod,classifiedBy,observationTags",
        "north,,2024-05-02T02:10:00+02:00,2024-05-02T00:20:00Z,animal,Vulpes vulpes,human,,"
        "status:verified",
        "north,1,,,animal,Meles meles,machine",
        "north,3,,,blank,NA,",
        "north,4,,,unclassified,,",
        "@south,5,,,animal,Meles meles,,MegaDetector v5",
    )
    resources = [{"name": e, "path": f"{e}.csv"} for e in ("deployments", "media", "observations")]
    (root / "datapackage.json").write_text(json.dumps({"resources": resources}))
    found = any_source.read(root, Importing([tmp_path / "card"], lambda: None))
    assert {e.source.parts[-2:]: (e.name, e.status) for e in found.labels} == {
        ("2024", "2.jpg"): ("Vulpes vulpes", Status.CONFIRMED),
        ("2024", "3.jpg"): ("Vulpes vulpes", Status.CONFIRMED),
        ("2024", "4.jpg"): ("blank", Status.CONFIRMED),
        ("@south", "1.jpg"): ("Meles meles", Status.ACCEPTED),
    }
    resources[1]["path"] = "../../places.csv"
    (root / "datapackage.json").write_text(json.dumps({"resources": resources}))
    with pytest.raises(FslError, match="no table of media"):
        any_source.read(root, Importing([], lambda: None))


def test_what_is_left_out_is_never_taken_for_an_absence(project, places, tmp_path, capsys):
    assert (
        export(project, out := tmp_path / "out", "--deployments", places, "--folder", "north") == 0
    )
    assert [each["deploymentID"] for each in lines(out / "deployments.csv")] == ["north"]
    late = table(places, HEADER, NORTH.replace("05-01", "05-02"), SOUTH)
    flags = ("--independent", 30, "--deployments", late, "--out", tmp_path / "s.csv")
    assert run("summary", project.path, *flags) == 0
    assert "and so in no rate: 1." in capsys.readouterr().err


def test_two_folders_of_one_name_and_a_clip_with_no_time(project, places, leaves, tmp_path, capsys):
    timed(leaves["Oak"][13], tmp_path / "b" / "card" / "north/2024/1.jpg", "2024-05-03 10:00:00")
    video(tmp_path / "b" / "card" / "north" / "clip.avi", leaves["Oak"][:1])
    project.apply(edits.add_folder(project, tmp_path / "b" / "card"))
    assert export(project, out := tmp_path / "out", "--deployments", places, "--videos") == 0
    paths = {each["filePath"] for each in lines(out / "media.csv")}
    assert {"b/card/north/2024/1.jpg", f"{tmp_path.name}/card/north/2024/1.jpg"} < paths
    assert "own time stands for that of 1 clip" in capsys.readouterr().err


def test_what_does_not_fit_is_refused_before_anything_is_written(project, tmp_path, capsys):
    out, path = tmp_path / "out", tmp_path / "places.csv"
    assert export(project, out) == 1
    assert "where and when each camera stood" in capsys.readouterr().err
    for given, reason in (
        ((HEADER, NORTH), "no deployment for the pictures in “@south”"),
        ((HEADER, NORTH, SOUTH, "ea" + NORTH[3:]), "no subfolder for the deployment “eath”"),
    ):
        assert export(project, out, "--deployments", table(path, *given)) == 1
        assert reason in capsys.readouterr().err
    assert not out.exists()


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ((HEADER.replace("longitude", "x"), NORTH), "no column “longitude”"),
        ((HEADER, NORTH.replace("+02:00", "")), "line 2: The deploymentStart .* offset from UTC"),
        ((HEADER, NORTH.replace("51.5", "151.5")), "number from -90 to 90"),
        ((HEADER, NORTH.replace("51.5", "NA")), "has no latitude"),
        ((HEADER, NORTH.replace("51.5", "51,5")), "more cells than the header"),
        ((HEADER, NORTH.replace("05-11", "04-11")), "ends before it starts"),
        ((HEADER, NORTH, NORTH.upper()), "Two deployments"),
        ((f"{HEADER},featureType", f"{NORTH},lawn"), "not one of roadPaved"),
        ((HEADER,), "no deployment under its header"),
    ],
)
def test_a_table_of_deployments_is_checked(given, reason, tmp_path):
    with pytest.raises(FslError, match=reason):
        deployments.read(table(tmp_path / "places.csv", *given), print)


def test_a_table_of_deployments_is_read_as_a_spreadsheet_saves_it(tmp_path):
    saved = table(
        tmp_path / "places.csv",
        "\ufeffSpring survey",
        "Deployment ID;Latitude;Longitude;deployment_start;deployment_end;baitUse;Notes",
        "north ;51,5;-4,25;2024-05-01 00:00+0200;2024-05-11 00:00:00 +02:00;WAHR;wet",
        ";;;;;;",
    )
    [found] = deployments.Deployments(deployments.read(saved, (notes := []).append)).all
    assert [each for each in found.cells.values() if each] == [*NORTH.split(","), "true"]
    assert "“Notes”" in notes[0]


def test_a_package_gives_the_counts_of_objects(tmp_path):
    truth = {}
    for number, (path, boxes) in enumerate(trays(tmp_path / "drawn", 4).items()):
        truth[
            timed(
                path, tmp_path / "card" / "north" / f"{number}.jpg", f"2024-05-02 0{number}:00:00"
            )
        ] = boxes
    given = write_table(tmp_path / "boxes.csv", dict([*truth.items()][:2]))
    flags = ("--complete", "--out", tmp_path / "o.csv", "--save", project := tmp_path / "p.fsl")
    assert run("find", tmp_path / "card", "--examples", given, *flags) == 0
    flags = ("--deployments", table(tmp_path / "places.csv", HEADER, NORTH), "--out")
    assert run("export", project, "--format", "camtrap-dp", *flags, out := tmp_path / "out") == 0
    found = {
        (int(e["eventStart"][11:13]), e["observationTags"][6:10]): (
            int(e["count"]),
            e["classificationMethod"],
        )
        for e in lines(out / "observations.csv")
    }
    assert found == {
        (number, label): (count, "human" if number < 2 else "machine")
        for number, boxes in enumerate(truth.values())
        for label, count in counts(boxes).items()
    }


def test_a_kind_that_a_person_chose_is_kept_even_for_the_background(project):
    project.apply(edits.name_background(project, "Oak"))
    chosen = {"Oak": Taxon("animal"), RISKY: Taxon("human")}
    project.apply(Study(taxa=chosen).edit(project.class_named, project.background))
    merged = Study.of(project).filled_from(Study(taxa={RISKY: Taxon("animal")}))
    assert {name: merged.taxa[name] for name in chosen} == chosen
