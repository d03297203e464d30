"""The cells that a run had before it was resumed, known again as its fields are read once more."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from pydantic import TypeAdapter

from smearscan.analysis.errors import InputError
from smearscan.analysis.images.page import Page
from smearscan.analysis.record.events import CellRecorded, Text
from smearscan.analysis.record.film_record import FilmField
from smearscan.analysis.saved_fields.searching import Sighting

SAME_PLACE_UM = 4  # less than lies between the centres of two cells

as_recorded = TypeAdapter[str](Text).validate_python


class EarlierCells:
    def __init__(self, cells: Sequence[CellRecorded], pages: Sequence[Page], working_folder: Path) -> None:
        """Relative sources start at `working_folder`. Raises InputError if one is not among the pages."""
        page_named = {as_recorded(working_folder / page.name): page for page in pages} if cells else {}
        self._cells_of: dict[Page, list[CellRecorded]] = defaultdict(list)
        for cell in cells:
            name = as_recorded(working_folder / cell.source)
            if name not in page_named:
                raise InputError(
                    f"{name}: no longer there, so its cells could be counted twice. "
                    "Put it back, or analyze the fields into a new folder."
                )
            self._cells_of[page_named[name]].append(cell)
        # A cell first seen early may have been recorded from the last of these pages.
        self.pages_to_read = max(
            (at for at, page in enumerate(pages, 1) if page in self._cells_of), default=0
        )

    def id_of(self, sighting: Sighting) -> int | None:
        for cell in self._cells_of.get(sighting.page, []):
            # By the pixel, since added fields may have changed the measured pixel size.
            place_um = (sighting.cell.x_px * cell.um_per_px, sighting.cell.y_px * cell.um_per_px)
            if math.dist(place_um, (cell.x_um, cell.y_um)) < SAME_PLACE_UM:
                return cell.id
        return None


class EarlierFilm:
    """The fields whose red cells and platelets a run had before it was resumed."""

    def __init__(self, fields: Sequence[FilmField], working_folder: Path) -> None:
        self._working_folder = working_folder
        self._named = {as_recorded(working_folder / field.event.source): field for field in fields}

    def of(self, page: Page) -> FilmField | None:
        return self._named.get(as_recorded(self._working_folder / page.name)) if self._named else None
