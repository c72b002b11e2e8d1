"""Writing a Camtrap DP package (camtrap-dp.tdwg.org): three tables and their description."""

import hashlib
import json
import mimetypes
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from fsl_desktop.exchange.camera_traps.deployments import COLUMNS, ID, Deployment
from fsl_desktop.exchange.camera_traps.events import Record, events_of, summed_up
from fsl_desktop.exchange.camera_traps.study import DESIGNS, TRIGGERS, Taxon
from fsl_desktop.exchange.camera_traps.survey import TrapSurvey
from fsl_desktop.exchange.formats import PACKAGE_DESCRIPTOR
from fsl_desktop.exchange.rows import Row
from fsl_desktop.exchange.writers import csv_table
from fsl_desktop.media.find import is_video
from fsl_desktop.support.formatting import counted, quoted, valid_text
from fsl_desktop.support.paths import short_names

_STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.2"
_MEDIA = """mediaID deploymentID captureMethod timestamp filePath filePublic fileName fileMediatype
exifData favorite mediaComments"""
_OBSERVATIONS = """observationID deploymentID mediaID eventID eventStart eventEnd observationLevel
observationType cameraSetupType scientificName count lifeStage sex behavior individualID
individualPositionRadius individualPositionAngle individualSpeed bboxX bboxY bboxWidth bboxHeight
classificationMethod classifiedBy classificationTimestamp classificationProbability observationTags
observationComments"""
# What the standard forbids in a path, and what a spreadsheet would take for a formula.
_ODD_IN_PATH = re.compile(r"^[.~=+@\s-]|\.(?=\.)|[\r\n]")

Line = Mapping[str, object]


def write(survey: TrapSurvey, folder: Path) -> None:
    """Every picture must have a deployment. The pictures are named, and not copied."""
    package = _Package(survey)
    tables: dict[str, tuple[Iterable[str], Iterable[Line]]] = {
        "deployments": (COLUMNS, (each.cells for each in survey.deployments.all)),
        "media": (_MEDIA.split(), package.media()),
        "observations": (_OBSERVATIONS.split(), package.observations()),
    }
    for name, (columns, lines) in tables.items():
        cells = ([line.get(column) for column in columns] for line in lines)
        csv_table.write([[*columns], *cells], folder / f"{name}.csv", may_replace=False)
    resources = [
        {"name": name, "path": f"{name}.csv", "profile": "tabular-data-resource"}
        | {"format": "csv", "mediatype": "text/csv", "encoding": "utf-8"}
        | {"schema": f"{_STANDARD}/{name}-table-schema.json"}
        for name in tables
    ]
    described = {"resources": resources, **package.description()}
    (folder / PACKAGE_DESCRIPTOR).write_text(json.dumps(described, indent=1), "ascii")
    package.warn()


class _Package:
    def __init__(self, survey: TrapSurvey) -> None:
        self._survey, self._study = survey, survey.study
        self._rows = {each.item: each.row for each in survey.records}
        self._folders = short_names(row.folder for row in self._rows.values())
        self._taxa = {e.label: self._study.taxa[e.label] for e in survey.records if e.label}

    def media(self) -> Iterator[Line]:
        types = mimetypes.MimeTypes()  # Python's own list, and not the computer's
        for row in self._rows.values():
            deployment, path = self._deployment(row), PurePosixPath(valid_text(row.file_name))
            whole = valid_text(self._folders[row.folder] * (len(self._folders) > 1)) / path
            kind = "video" if is_video(path.name) else "image"
            known = types.guess_type(f"a{path.suffix}")[0] or ""
            yield {
                "mediaID": _media_id(row),
                ID: deployment.cells[ID],
                "captureMethod": self._study.trigger,
                "timestamp": deployment.time_of(row).isoformat(),
                "filePath": _ODD_IN_PATH.sub(_escaped, str(whole)),
                "filePublic": "false",
                "fileName": csv_table.text_cell(path.name),
                "fileMediatype": known if kind in known else f"{kind}/x-{path.suffix[1:].lower()}",
            }

    def observations(self) -> Iterator[Line]:
        """One for each label of each picture and, with `minutes`, one for each event."""
        survey, event_ids = self._survey, dict[tuple[int, str], str]()
        if survey.minutes is not None:
            for event in events_of(survey.records, survey.cameras, survey.minutes):
                own = f"e{_observation_id(event[0])[1:]}"
                event_ids |= {(each.item, each.label): own for each in event}
                line = self._observation(summed_up(event), event[-1].row)
                yield {**line, "observationID": own, "eventID": own, "observationLevel": "event"}
        for each in survey.records:
            burst = f"burst-{each.row.burst}" if each.row.burst else ""
            yield {
                **self._observation(each, each.row),
                "observationID": _observation_id(each),
                "mediaID": _media_id(each.row),
                "eventID": event_ids.get((each.item, each.label), burst),
                "observationLevel": "media",
            }

    def description(self) -> dict[str, object]:
        study, deployments = self._study, self._survey.deployments.all
        (west, east), (south, north) = (
            [end(float(each.cells[column]) for each in deployments) for end in (min, max)]
            for column in ("longitude", "latitude")
        )
        corners = [[west, south], [east, south], [east, north], [west, north], [west, south]]
        names = sorted({each.scientific_name for each in self._taxa.values()} - {""})
        folder = Path(self._survey.records[0].row.folder).name
        return {
            "profile": f"{_STANDARD}/camtrap-dp-profile.json",
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "contributors": [{"title": each, "role": "contributor"} for each in study.contributors],
            "project": {
                "title": study.title or valid_text(folder),
                "samplingDesign": study.design or DESIGNS[0],
                "captureMethod": [study.trigger or TRIGGERS[0]],
                "individualAnimals": False,
                "observationLevel": ["media", *["event"] * (self._survey.minutes is not None)],
            },
            "spatial": {
                "type": "Polygon",
                "bbox": [west, south, east, north],
                "coordinates": [corners],
            },
            "temporal": {
                "start": str(min(each.start.date() for each in deployments)),
                "end": str(max(each.end.date() for each in deployments)),
            },
            "taxonomic": [{"scientificName": name} for name in names],
        }

    def warn(self) -> None:
        notify, study = self._survey.notify, self._study
        if unnamed := [name for name, each in self._taxa.items() if each == Taxon("animal")]:
            notify(
                f"The scientific name is left blank for {quoted(sorted(unnamed), 10)}. Each "
                "observation has its label as a tag."
            )
        if not study.contributors:
            notify("The contributors are left blank. A package needs one to be published.")
        if not (study.design and study.trigger):
            notify(
                "The standard requires a sampling design and a capture method, so the package says "
                f"“{study.design or DESIGNS[0]}” and “{study.trigger or TRIGGERS[0]}”. "
                "The window's form asks for all of these."
            )
        placed = ((row, self._deployment(row)) for row in self._rows.values())
        if outside := [r.file_name for r, e in placed if not e.start <= e.time_of(r) <= e.end]:
            notify(
                f"The times of {counted(len(outside), 'picture')} lie outside their deployment's: "
                f"{quoted(outside)}. Check its start and end, and the camera's clock."
            )

    def _observation(self, record: Record, last: Row) -> Line:
        deployment, taxon = self._deployment(record.row), self._taxa.get(record.label)
        tags = [f"label:{re.sub('[%|]', _escaped, record.label)}"] * bool(record.label)
        tags += ["countedBy:machine"] * bool(record.objects and record.is_count_guessed)
        return {
            ID: deployment.cells[ID],
            "eventStart": deployment.time_of(record.row).isoformat(),
            "eventEnd": deployment.time_of(last).isoformat(),
            "observationType": self._survey.kind_of(record),
            "scientificName": taxon and csv_table.text_cell(taxon.scientific_name),
            "count": record.objects,
            "classificationMethod": "human" if record.is_by_person else "machine",
            "classifiedBy": "" if record.is_by_person else self._survey.model,
            "classificationProbability": None if record.is_by_person else record.confidence,
            "observationTags": "|".join([*tags, f"status:{record.status}"]),
        }

    def _deployment(self, row: Row) -> Deployment:
        found = self._survey.deployments.find(row)
        assert found
        return found


def _escaped(found: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in found[0].encode())


def _digest(*parts: str) -> str:
    """The same in every export."""
    return hashlib.blake2s(
        "/".join(parts).encode(errors="surrogatepass"), digest_size=10
    ).hexdigest()


def _media_id(row: Row) -> str:
    return f"m{_digest(row.folder, row.file_name)}"


def _observation_id(record: Record) -> str:
    return f"o{_digest(record.row.folder, record.row.file_name, record.label)}"
