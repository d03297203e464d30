"""The loop of a count from saved fields.

Fields are searched first and cells recorded later, since a better picture of a cell may be still to come.
A stop does not hurry that: a cell recorded from a worse picture would stay so when the run is resumed.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing

from smearscan.analysis.errors import InputError
from smearscan.analysis.images.page import Page
from smearscan.analysis.images.pixels import Image
from smearscan.analysis.record.events import FieldKept
from smearscan.analysis.results.sitting import Sitting
from smearscan.analysis.saved_fields.distinct_cells import DistinctCell, DistinctCells
from smearscan.analysis.saved_fields.distinct_film import DistinctFilm
from smearscan.analysis.saved_fields.earlier_cells import EarlierCells, EarlierFilm
from smearscan.analysis.saved_fields.film_check import read_film, working_pixel_size
from smearscan.analysis.saved_fields.job import Job
from smearscan.analysis.saved_fields.reading import map_pages
from smearscan.analysis.saved_fields.remarks import Remarks
from smearscan.analysis.saved_fields.searching import Field
from smearscan.analysis.saved_fields.watching import Progress, Watcher

SPARE_SHARE = 0.05
LEAST_SPARES = 3
LOOK_AHEAD_FIELDS = 30  # a deep focus stack, or a row of a raster


class FieldCount:
    def __init__(
        self,
        job: Job,
        sitting: Sitting,
        earlier: EarlierCells,
        earlier_film: EarlierFilm,
        watcher: Watcher,
        clock: Callable[[], float],
    ) -> None:
        self._job, self._sitting, self._earlier = job, sitting, earlier
        self._watcher, self._clock = watcher, clock
        self._cells = DistinctCells()
        self._film, self._earlier_film = DistinctFilm(sitting.recorder), earlier_film
        self._remarks = Remarks(job, sitting.recorder, watcher.say, clock)
        self._pages_read = 0
        self._at_hand: dict[Page, Image] = {}  # the latest picture: a mosaic is slow to decode again
        target = sitting.run.target_count
        self._wanted = target + max(LEAST_SPARES, math.floor(SPARE_SHARE * target)) if target else math.inf

    def run(self) -> bool:
        """False if it was stopped."""
        self._watcher.on_start()
        self._remarks.on_start()
        finished = self._search() and self._record_the_rest()
        self._remarks.on_end(self._cells)
        return finished

    def _lacking(self) -> float:
        return max(self._wanted - self._sitting.recorder.counted, 0)

    def _search(self) -> bool:
        for field in self._job.fields:
            self._pages_read += 1
            if isinstance(field, str):
                self._remarks.on_left_out(field)
            else:
                self._note(field)
            self._show_progress()
            if self._watcher.stop.is_set():
                return False
            if self._pages_read >= self._earlier.pages_to_read and self._has_enough_settled():
                if not self._record(self._cells.first_waiting(self._lacking())):
                    return False
                if self._is_full():
                    break
        return True

    def _note(self, field: Field) -> None:
        self._at_hand = {field.page: field.image}
        for cell, (sighting, _) in zip(self._cells.add(field), field.sightings, strict=True):
            if cell_id := self._earlier.id_of(sighting):
                self._cells.mark_recorded(cell, cell_id)
        self._remarks.on_field(field)
        if field.film:
            self._film.add(field.film, field.page.name, self._clock())
        elif recorded := self._earlier_film.of(field.page):
            working = working_pixel_size(field.um_per_px, self._job.pixel_sizes.red_cell_um)
            self._film.note_recorded(recorded, working)
        if self._cells.field_count > len(self._sitting.run.of(FieldKept)):
            height_um, width_um = (side_px * field.um_per_px for side_px in field.image.shape[:2])
            self._sitting.recorder.keep_field(
                field.image,
                field.um_per_px,
                t_s=self._clock(),
                x_um=width_um / 2,
                y_um=height_um / 2,
                found_px=[(sighting.cell.x_px, sighting.cell.y_px) for sighting, _ in field.sightings],
            )

    def _has_enough_settled(self) -> bool:
        """Whether the cells that would fill the count have stopped turning up in new fields."""
        if (lacking := self._lacking()) > len(self._cells):
            return False
        waiting = self._cells.first_waiting(lacking)
        settled_before = self._cells.field_count - LOOK_AHEAD_FIELDS
        return len(waiting) == lacking and all(cell.last_field <= settled_before for cell in waiting)

    def _is_full(self) -> bool:
        """Labelling the cells again, now that the slide's stain is known, may take some out of the count."""
        return not self._lacking() and self._sitting.counter.relabel(self._clock()) >= self._wanted

    def _record_the_rest(self) -> bool:
        while not self._is_full() and (cells := self._cells.first_waiting(self._lacking())):
            if not self._record(cells):
                return False
        return True

    def _record(self, cells: list[DistinctCell]) -> bool:
        """Picture by picture, so that each is decoded once. False if it was stopped."""
        cells_of: dict[Page, list[DistinctCell]] = defaultdict(list)
        for cell in cells:
            cells_of[cell.best.page].append(cell)
        at_hand = self._at_hand
        with closing(
            map_pages(lambda page: at_hand[page] if page in at_hand else read_film(page), cells_of)
        ) as images:
            for page, image in zip(cells_of, images, strict=True):
                if isinstance(image, str):
                    raise InputError(
                        f"{image} It could be read a moment ago. Put it back, then resume the run."
                    )
                self._at_hand = {page: image}
                for cell in cells_of[page]:
                    if self._watcher.stop.is_set():
                        return False
                    self._cells.mark_recorded(cell, self._add_cell(cell, image))
                    self._show_progress()
        return True

    def _add_cell(self, distinct: DistinctCell, image: Image) -> int:
        best, cell = distinct.best, distinct.best.cell
        doubts = {"cut by the edge": cell.cut, "touches another cell": cell.touching}
        return self._sitting.counter.add_cell(
            image,
            cell.x_px,
            cell.y_px,
            best.um_per_px,
            t_s=self._clock(),
            x_um=best.place_um[0],
            y_um=best.place_um[1],
            z_um=None,
            source=best.page.name,
            radius_um=cell.radius_um,
            working_um_per_px=best.working_um_per_px,
            review_reasons=[reason for reason, holds in doubts.items() if holds],
        ).id

    def _show_progress(self) -> None:
        counted = self._sitting.run.leukocyte_count
        self._watcher.on_progress(Progress(self._pages_read, len(self._job.pages), len(self._cells), counted))
