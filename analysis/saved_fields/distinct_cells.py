"""Gathers the pictures of each cell from copies, overlapping fields and focal planes."""

import math
from collections import OrderedDict
from dataclasses import dataclass
from itertools import islice

from smearscan.analysis.images.page import Page
from smearscan.analysis.record.tables import csv_text
from smearscan.analysis.saved_fields.repeats import KnownCells
from smearscan.analysis.saved_fields.searching import Field, Sighting

REPEATS_FILE = "repeats.csv"
SAME_FRAMING_UM = 3
OUT_OF_FOCUS_MERIT = 1.0  # below a cell's best picture: about three planes of a real stack


@dataclass(eq=False)
class DistinctCell:
    sightings: list[Sighting]
    best: Sighting  # stays as it is once the cell is recorded
    last_field: int  # the number of the latest field that showed it
    id: int | None = None  # in the run


class DistinctCells:
    def __init__(self) -> None:
        self._cells: list[DistinctCell] = []
        self._known = KnownCells()
        # In the order of their best pictures, so that ids do not depend on where a run was stopped.
        self._waiting: OrderedDict[DistinctCell, None] = OrderedDict()
        self.blurred_planes: set[Page] = set()  # of fields that are sharp in another picture
        self.field_count = 0

    def __len__(self) -> int:
        return len(self._cells)

    def add(self, field: Field) -> list[DistinctCell]:
        """The cell that each of the field's sightings shows."""
        self.field_count += 1
        # All are looked up first: two cells of one picture are never the same cell.
        numbers = [self._known.number_of(surroundings) for _, surroundings in field.sightings]
        cells = []
        for number, (sighting, surroundings) in zip(numbers, field.sightings, strict=True):
            if number is None:
                number = len(self._cells)
                self._cells.append(DistinctCell([], sighting, self.field_count))
                self._waiting[self._cells[number]] = None
            cell = self._cells[number]
            cell.sightings.append(sighting)
            cell.last_field = self.field_count
            if cell.id is None and sighting.merit > cell.best.merit:
                cell.best = sighting
                self._waiting.move_to_end(cell)
            if cell.best is sighting:
                self._known.remember(number, surroundings)
            changed = cell.sightings if cell.best is sighting else [sighting]
            self.blurred_planes.update(each.page for each in changed if _is_blurred_plane(each, cell.best))
            cells.append(cell)
        return cells

    def first_waiting(self, most: float) -> list[DistinctCell]:
        """Of those not yet recorded. What shows only in blurred planes is a trick of the focus."""
        real = (
            cell
            for cell in self._waiting
            if any(sighting.page not in self.blurred_planes for sighting in cell.sightings)
        )
        return list(islice(real, int(min(most, len(self._waiting)))))

    def mark_recorded(self, cell: DistinctCell, cell_id: int) -> None:
        cell.id = cell_id
        self._waiting.pop(cell, None)

    def repeated(self) -> list[DistinctCell]:
        """The recorded cells that were seen more than once."""
        return [cell for cell in self._cells if cell.id is not None and len(cell.sightings) > 1]

    def repeats_table(self) -> str:
        """The other places at which each recorded cell was seen."""
        rows = [
            (cell.id, sighting.page.name, *(round(um, 2) for um in sighting.place_um))
            for cell in self.repeated()
            for sighting in cell.sightings
            if sighting is not cell.best
        ]
        return csv_text(("id", "source", "x_um", "y_um"), sorted(rows))


def _is_blurred_plane(sighting: Sighting, best: Sighting) -> bool:
    return (
        sighting.merit < best.merit - OUT_OF_FOCUS_MERIT
        and sighting.page.size_px == best.page.size_px
        and math.dist(sighting.place_um, best.place_um) < SAME_FRAMING_UM
    )
