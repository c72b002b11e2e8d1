"""Reading the labels of a Camtrap DP package, and what it says of its study."""

import json
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from fsl_desktop.errors import FslError, cause
from fsl_desktop.exchange.camera_traps import deployments
from fsl_desktop.exchange.camera_traps.deployments import ID, MEANS_NOTHING
from fsl_desktop.exchange.camera_traps.study import DESIGNS, KINDS, TRIGGERS, Study, Taxon
from fsl_desktop.exchange.readers.cells import share
from fsl_desktop.exchange.readers.columns import word_of
from fsl_desktop.exchange.readers.imported import ImportedLabels
from fsl_desktop.exchange.readers.named import Importing, NamedLabel, matched
from fsl_desktop.exchange.readers.sheets import refuse_too_large, sheets_of
from fsl_desktop.exchange.readers.table import BY_MACHINE
from fsl_desktop.exchange.writers.csv_table import unescaped
from fsl_desktop.project.classes import MAX_NAME, class_name
from fsl_desktop.project.records import Status
from fsl_desktop.support.formatting import quoted
from fsl_desktop.support.progress import checked

Line = defaultdict[str, str]
_NEEDED = {
    "media": ("mediaID", ID, "filePath"),
    "observations": (ID, "mediaID", "observationType"),
}
_READ = """fileName timestamp eventStart eventEnd scientificName classificationMethod
classifiedBy classificationProbability observationTags eventID observationID"""


def read(descriptor: Path, reading: Importing) -> ImportedLabels:
    described, paths = _described(descriptor)
    media, observations = ([*_lines(paths[name], name, reading)] for name in _NEEDED)
    observations = [(line, each) for line, each in observations if _says_something(each)]
    names = Counter(_file_name(each) for _, each in media)
    pictures, rows = _Pictures(media), list[tuple[tuple[bool, bool], NamedLabel]]()
    for line, each in checked(observations, reading.check):
        status, label = _status(each), _label(each)
        confidence = share(each["classificationProbability"]) if status is Status.ACCEPTED else None
        if not (own := pictures.of(each)):
            reading.problems.append(f"Line {line}: the observation fits none of the media.")
        for picture in own:
            name = _path(picture, descriptor.parent, is_unique=names[_file_name(picture)] == 1)
            row = NamedLabel("Line", line, name, [label] * bool(label), "", status, confidence)
            rank = status in (Status.CONFIRMED, Status.NONE), bool(each["mediaID"])
            rows.append((rank, row._replace(hints=(picture[ID],))))
    best = {row.file_name: rank for rank, row in sorted(rows, key=lambda each: each[0])}
    rows = [(rank, row) for rank, row in rows if rank == best[row.file_name]]
    if count := len({row.file_name for rank, row in rows if rank == (True, False)}):
        reading.problems.append(
            f"Pictures that have the label of their whole event: {count:,}. Group the bursts "
            "(--burst-gap), so that empty frames among them do not teach."
        )
    if count := sum(row.status is Status.ACCEPTED for _, row in rows):
        reading.problems.append(
            f"A machine's observations come in as accepted, and do not teach: {count:,}."
        )
    found = matched((row for _, row in rows), descriptor, reading)
    found.study = _study(described, paths, [each for _, each in observations], found)
    return found


class _Pictures:
    """Those that an observation is of: its own, or all within its event."""

    def __init__(self, media: list[tuple[int, Line]]) -> None:
        self._by_id = {each["mediaID"]: each for _, each in media}
        self._timed = defaultdict[str, list[tuple[float, str]]](list)
        for key, each in self._by_id.items():
            with suppress(ValueError):
                self._timed[each[ID]].append((_seconds(each["timestamp"]), key))
        for times in self._timed.values():
            times.sort()

    def of(self, observation: Line) -> list[Line]:
        keys = [observation["mediaID"]]
        if not keys[0]:
            times = self._timed[observation[ID]]
            with suppress(ValueError):
                start = bisect_left(times, _seconds(observation["eventStart"]), key=lambda e: e[0])
                end = bisect_right(times, _seconds(observation["eventEnd"]), key=lambda e: e[0])
                keys = [key for _, key in times[start:end]]
        return [self._by_id[key] for key in keys if key in self._by_id]


def _seconds(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def _described(descriptor: Path) -> tuple[dict[str, Any], dict[str, Path]]:
    """Only tables that lie within the package are read."""
    refuse_too_large(descriptor)
    try:
        described = json.loads(descriptor.read_bytes())
        listed = {each["name"]: each.get("path") for each in described["resources"]}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise FslError(
            f"{descriptor} does not describe a data package ({cause(error)})."
        ) from error
    root, paths = descriptor.parent.resolve(), {}
    for name in ("deployments", *_NEEDED):
        paths[name] = path = (root / str(listed.get(name)).replace("\0", "")).resolve()
        if not (path.is_relative_to(root) and path.is_file()):
            raise FslError(
                f"{descriptor} is no whole Camtrap DP package: it has no table of {name}."
            )
    return described, paths


def _lines(path: Path, table: str, reading: Importing) -> Iterator[tuple[int, Line]]:
    spelled = {word_of(name): name for name in (*_NEEDED[table], *_READ.split())}
    missing = [*_NEEDED[table]]
    refuse_too_large(path)
    for sheet in sheets_of(path):
        rows = (each for each in checked(sheet.rows(), reading.check) if "".join(each[1]).strip())
        header = [spelled.get(word_of(each)) for each in next(rows, (0, []))[1]]
        missing = min(missing, [e for e in _NEEDED[table] if e not in header], key=len)
        if not missing:
            for line, cells in rows:
                given = zip(header, map(str.strip, cells), strict=False)
                own = {name: unescaped(e) for name, e in given if name and e not in MEANS_NOTHING}
                yield line, defaultdict(str, own)
            return
    raise FslError(f"{path} has no column {quoted(missing)}.")


def _tags(observation: Line) -> dict[str, str]:
    pairs = (each.partition(":") for each in observation["observationTags"].split("|"))
    return {key.strip(): unquote(value.strip()) for key, _, value in pairs}


def _label(observation: Line) -> str:
    kind = observation["observationType"].lower()
    plain = "" if kind in ("unknown", "unclassified") else kind
    return _tags(observation).get("label") or observation["scientificName"] or plain


def _says_something(observation: Line) -> bool:
    """An event that was written here only sums up its pictures' observations."""
    tags = _tags(observation)
    is_ours = observation["eventID"] == observation["observationID"] and tags.get("status") in {
        *Status
    }
    return not (is_ours and not observation["mediaID"]) and bool(
        _label(observation) or tags.get("status") == Status.NONE
    )


def _status(observation: Line) -> Status:
    method, stated = observation["classificationMethod"].lower(), _tags(observation).get("status")
    if not _label(observation):
        return Status.NONE
    is_models = BY_MACHINE.fullmatch(word_of(observation["classifiedBy"]))
    if method == "human" or not (method or is_models or observation["classificationProbability"]):
        return Status.CONFIRMED
    return Status.PREDICTED if stated == Status.PREDICTED else Status.ACCEPTED


def _file_name(picture: Line) -> str:
    return picture["fileName"] or PurePosixPath(picture["filePath"]).name


def _path(picture: Line, root: Path, is_unique: bool) -> str:
    """Cameras all use the same names, so one that is not unique needs its deployment's folder."""
    for path in (picture["filePath"], unquote(picture["filePath"])):
        is_ours = picture[ID] in path and path.endswith(f"/{_file_name(picture)}")
        with suppress(OSError, ValueError):
            if (is_ours and "://" not in path) or (root / path).is_file():
                return path
    return _file_name(picture) if is_unique else f"{picture[ID]}/{_file_name(picture)}"


def _study(
    described: Mapping[str, Any],
    paths: Mapping[str, Path],
    observations: list[Line],
    found: ImportedLabels,
) -> Study:
    """What is amiss in it is no reason to refuse the labels."""
    kinds = ((_label(e), Taxon(e["observationType"], e["scientificName"])) for e in observations)
    taxa = {class_name(n): e for n, e in kinds if e.kind in KINDS and 0 < len(n) <= MAX_NAME}
    try:
        places = tuple(deployments.read(paths["deployments"], lambda _: None))
    except FslError as error:
        places = ()
        found.problems.append(f"The deployments were left out. {error}")
    with suppress(KeyError, TypeError, AttributeError):
        project, people = described["project"], described["contributors"]
        design, triggers = project["samplingDesign"], project["captureMethod"]
        return Study(
            places,
            taxa,
            str(project["title"]),
            tuple(str(each["title"]) for each in people),
            design if design in DESIGNS else "",
            next((each for each in TRIGGERS if triggers == [each]), ""),
        )
    return Study(places, taxa)
