"""Where the tiles of a grid lie. Pure arithmetic, so that 100,000 cost no more than ten."""

from collections.abc import Iterator, Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF

GAP = 8
HEADER = 34


class GridGeometry:
    """Coordinates are from the top of the whole grid. Positions count tiles across all sections."""

    def __init__(
        self,
        count: int,
        sections: Sequence[int],
        width: int,
        tile: int,
        caption: int,
        aspect: float = 1,
    ) -> None:
        self.columns = max(1, round((width - GAP) / (tile + GAP)))
        self.tile_width = max(16, (width - GAP) // self.columns - GAP)
        self.tile_height = round(aspect * self.tile_width) + caption
        self.pitch = self.tile_height + GAP
        self.header = HEADER if sections else 0
        self.sizes = np.array(sections or [count], int)
        self.firsts = np.cumsum(self.sizes) - self.sizes
        heights = self.header + -(-self.sizes // self.columns) * self.pitch
        self.tops = (0 if sections else GAP) + np.cumsum(heights) - heights
        self.height = int(self.tops[-1] + heights[-1])

    def section_of(self, position: int) -> int:
        return int(np.searchsorted(self.firsts, position, "right")) - 1

    def span(self, section: int) -> slice:
        return slice(self.firsts[section], self.firsts[section] + self.sizes[section])

    def rect(self, position: int) -> QRectF:
        section = self.section_of(position)
        row, column = divmod(position - int(self.firsts[section]), self.columns)
        top = int(self.tops[section]) + self.header + row * self.pitch
        return QRectF(
            GAP + column * (self.tile_width + GAP), top, self.tile_width, self.tile_height
        )

    def header_rect(self, section: int) -> QRectF:
        return QRectF(
            GAP, int(self.tops[section]), self.columns * (self.tile_width + GAP) - GAP, self.header
        )

    def sections_between(self, top: float, bottom: float) -> range:
        first, last = np.searchsorted(self.tops, [top, bottom], "right")
        return range(max(0, first - 1), last)

    def between(self, top: float, bottom: float) -> Iterator[int]:
        for section in self.sections_between(top, bottom):
            start = self.tops[section] + self.header
            rows = max(0, int((top - start) // self.pitch)), int((bottom - start) // self.pitch) + 1
            end = min(rows[1] * self.columns, self.sizes[section])
            yield from range(
                self.firsts[section] + rows[0] * self.columns, self.firsts[section] + end
            )

    def at(self, point: QPointF) -> int | None:
        return next(
            (p for p in self.between(point.y(), point.y()) if self.rect(p).contains(point)), None
        )

    def below(self, position: int, rows: int) -> int:
        """The tile that many rows down, or up if negative, keeping to the column where it can."""
        for _ in range(abs(rows)):
            section = self.section_of(position)
            row, column = divmod(position - self.firsts[section], self.columns)
            row += 1 if rows > 0 else -1
            if row < 0 and section > 0:
                section -= 1
                row = (self.sizes[section] - 1) // self.columns
            elif row * self.columns >= self.sizes[section] and section + 1 < len(self.sizes):
                section, row = section + 1, 0
            if not 0 <= row * self.columns < self.sizes[section]:
                break
            position = int(
                self.firsts[section] + min(row * self.columns + column, self.sizes[section] - 1)
            )
        return position
