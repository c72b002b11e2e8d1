"""The table that camtrapR's `recordTable` would have made."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from fsl_desktop.exchange.camera_traps.events import events_of, summed_up
from fsl_desktop.exchange.camera_traps.survey import TrapSurvey
from fsl_desktop.exchange.writers.csv_table import path_cell, text_cell

_COLUMNS = (
    *("Station", "Species", "DateTimeOriginal", "Date", "Time"),
    *(f"delta.time.{unit}" for unit in ("secs", "mins", "hours", "days")),
    *("Directory", "FileName", "n_images", "count", "status", "confidence"),
)


def lines_of(survey: TrapSurvey) -> Iterator[Sequence[object]]:
    """The header, and a row for each event, or else each record. Empty pictures have none."""
    yield _COLUMNS
    seen = (each for each in survey.records if each.label and survey.kind_of(each) != "blank")
    last: dict[tuple[str, str], datetime] = {}
    for event in events_of(seen, survey.cameras, -1 if survey.minutes is None else survey.minutes):
        record = summed_up(event)
        row, time = record.row, record.time
        key = survey.cameras[row.folder, row.subfolder], record.label
        seconds, last[key] = (time - last.get(key, time)).total_seconds(), time
        path = Path(row.folder, row.file_name)
        yield (
            *(text_cell(survey.station_of(row)), text_cell(record.label)),
            *(time.isoformat(" "), time.date(), time.time()),
            *(
                round(seconds),
                round(seconds / 60),
                round(seconds / 3600, 1),
                round(seconds / 86_400, 1),
            ),
            *(path.parent.as_posix(), path_cell(path.name), len(event), record.objects),
            *(record.status, record.confidence),
        )
