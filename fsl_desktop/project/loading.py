"""Reading a project's rows into memory, and refusing a file whose values make no sense.

SQLite takes any value in any column, and the file may be someone else's.
"""

import sqlite3
from collections import defaultdict

import numpy as np

from fsl_desktop.errors import FslError
from fsl_desktop.media.framing import Region
from fsl_desktop.media.tones import Tones
from fsl_desktop.methods.label_policy import LabelPolicy, label_policy
from fsl_desktop.project import clocks
from fsl_desktop.project.objects import rows as box_rows
from fsl_desktop.project.records import (
    Decision,
    FirstLabel,
    Folder,
    Label,
    LabelClass,
    Merge,
    Origin,
    Setting,
    Status,
)
from fsl_desktop.project.storage.store import Store
from fsl_desktop.project.tables import FileTable, ItemRecords
from fsl_desktop.support.arrays import ids

_MOST_IDS = 50_000_000  # they index arrays


class Contents:
    """A project's tables, less the large values that are read only when they are needed."""

    def __init__(self, store: Store) -> None:
        self.files, self.items = FileTable(), ItemRecords()
        try:
            self._read(store)
            if not self._values_make_sense():
                raise ValueError
        except (
            ValueError,
            TypeError,
            AttributeError,
            OverflowError,
            IndexError,
            FslError,
        ) as error:
            raise sqlite3.DatabaseError("a value is not of its kind") from error
        labels = {label.class_id for each in self.decisions.values() for label in each.labels}
        labels |= {box.class_id for e in self.boxes.values() for box in e.boxes if box.class_id}
        if not (all(key in self.items for key in self.worked_on) and labels <= self.classes.keys()):
            raise sqlite3.DatabaseError("a label has lost its image or class")

    @property
    def worked_on(self) -> set[int]:
        """The items that have a decision or boxes, which must stay with their pictures."""
        return self.decisions.keys() | self.boxes.keys()

    def setting(self, name: str, default: str = "") -> str:
        return self.settings.get(name, Setting(default)).value

    @property
    def policy(self) -> LabelPolicy:
        return label_policy(bool(self.setting("several labels")))

    @property
    def has_videos(self) -> bool:
        return bool(self.setting("videos"))

    @property
    def tones(self) -> Tones:
        return Tones.parse(self.setting("ranges"), self.setting("channels"))

    @property
    def clock_shifts(self) -> tuple[clocks.ClockShift, ...]:
        return clocks.parsed(self.setting("clock shifts"))

    def _read(self, store: Store) -> None:
        self.settings = {key: Setting(*row) for key, *row in store.rows("settings")}
        self.folders = {key: Folder(*row) for key, *row in store.rows("folders")}
        self.classes = {key: LabelClass(*row) for key, *row in store.rows("classes")}
        self.merges = {key: Merge(*row) for key, *row in store.rows("merges")}
        self.first_labels = {
            k: FirstLabel(*map(str, row)) for k, *row in store.rows("first_labels")
        }
        for name, table in (("files", self.files), ("items", self.items)):
            table.grow(1)
            for rows in store.batches(name):
                keys = ids(row[0] for row in rows)
                if keys.min() < 1 or keys.max() > _MOST_IDS:
                    raise ValueError("an id out of range")
                table.write(keys, [row[1:] for row in rows])
        labels = defaultdict(list)
        for item, _, *label in store.rows("labels"):
            labels[item].append(Label(*label))
        self.decisions = {
            item: Decision(Status(status), tuple(labels.pop(item, ())), Origin(origin), float(time))
            for item, status, origin, time in store.rows("decisions")
        }
        self.boxes = box_rows.read(store)
        highest = {
            "folders": max(self.folders, default=0),
            "classes": max(self.classes, default=0),
            "files": len(self.files) - 1,
            "items": len(self.items) - 1,
        }
        stored = {name: int(value) for name, value in store.rows("last_ids")}
        self._last_ids = {name: max(key, stored.get(name, 0)) for name, key in highest.items()}

    def _values_make_sense(self) -> bool:
        labels = [label for each in self.decisions.values() for label in each.labels]
        places = {label.place for label in labels}
        for region in {each.region for each in self.folders.values()} | places:
            Region.parse(region)
        Region.parse(self.setting("camera region"))
        clocks.parsed(self.setting("clock shifts"))
        years = self.items.taken[~np.isnat(self.items.taken)].astype("datetime64[Y]").astype(int)
        return bool(
            self.tones
            and 0 <= float(self.setting("strictness", "0")) <= 1
            and 0 <= float(self.setting("object strictness", "0")) <= 1
            and all(each.makes_sense() for each in self.boxes.values())
            and int(self.setting("detail") or 0) >= 0
            and 0 <= float(self.setting("burst gap") or 0) < np.inf
            and all(isinstance(each.value, str) for each in self.settings.values())
            and all(isinstance(text, str) for each in self.classes.values() for text in each[:3])
            and all(0 <= (label.confidence or 0) <= 1 for label in labels)
            and min([*self.folders, *self.classes], default=1) > 0
            and max(self._last_ids.values()) <= _MOST_IDS
            and np.isin(self.files.folder, [0, *self.folders]).all()
            and self.files.exists[self.items.file[self.items.exists]].all()
            and ((years > -1970) & (years < 8030)).all()
        )
