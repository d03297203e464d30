"""From an assessed field to the record, alike for a scan and for saved fields."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from smearscan.analysis.film.findings import FieldFindings
from smearscan.analysis.images.pixels import Image
from smearscan.analysis.record.events import FilmAssessed
from smearscan.analysis.record.film_pictures import FilmPictures
from smearscan.analysis.record.film_record import FilmField
from smearscan.analysis.record.film_rows import packed, platelet_rows, red_cell_rows
from smearscan.analysis.record.recorder import RunRecorder


@dataclass
class AssessedField:
    """Before it is kept, clear `counted` in the rows of what is counted elsewhere."""

    image: Image
    um_per_px: float
    red_cell_rows: np.ndarray
    platelet_rows: np.ndarray
    not_monolayer: str
    replaced_red_cells: list[int] = field(default_factory=list)
    replaced_platelets: list[int] = field(default_factory=list)

    @classmethod
    def of(cls, image: Image, um_per_px: float, findings: FieldFindings) -> Self:
        rows = red_cell_rows(findings.red_cells), platelet_rows(findings.platelets)
        return cls(image, um_per_px, *rows, findings.not_monolayer or "")


class FilmKeeper:
    def __init__(self, recorder: RunRecorder) -> None:
        self._recorder, self._film = recorder, recorder.run.film
        self._pictures = FilmPictures(recorder.folder, self._film)

    def keep(
        self,
        assessed: AssessedField,
        *,
        t_s: float,
        first_pixel_um: Sequence[float] | None = None,
        pixel_steps_um: Sequence[Sequence[float]] | None = None,
        source: str = "",
        cell_id: int | None = None,
        at_tail: bool = False,
        clumps_only: bool = False,
    ) -> FilmField:
        """By default, places are measured from the image's top left corner."""
        film, pictures, image, um_per_px = self._film, self._pictures, assessed.image, assessed.um_per_px
        red_cells, platelets = assessed.red_cell_rows, assessed.platelet_rows
        if clumps_only:
            red_cells, platelets = red_cells[:0], platelets[platelets["clump"]]
        monolayer = not (assessed.not_monolayer or clumps_only)
        number, first_red_id, first_id = len(film.fields) + 1, film.next_red_cell_id, film.next_platelet_id
        event = FilmAssessed(
            t_s=t_s,
            source=source,
            cell_id=cell_id,
            at_tail=at_tail,
            clumps_only=clumps_only,
            not_monolayer=assessed.not_monolayer,
            um_per_px=um_per_px,
            size_px=image.shape[1::-1],
            first_pixel_um=first_pixel_um or (um_per_px / 2, um_per_px / 2),
            pixel_steps_um=pixel_steps_um or ((um_per_px, 0), (0, um_per_px)),
            red_cells=packed(red_cells),
            platelets=packed(platelets),
            pictures=pictures.keep_monolayer(number, image, red_cells) if monolayer else (),
            red_cell_images=pictures.keep_close_ups(image, um_per_px, red_cells, first_red_id, monolayer),
            platelet_images=pictures.keep_close_ups(image, um_per_px, platelets, first_id, monolayer),
            replaced_red_cells=assessed.replaced_red_cells,
            replaced_platelets=assessed.replaced_platelets,
        )
        self._recorder.append(event)
        if any(each.has_pictures for each in set(map(film.field_of_red_cell, event.replaced_red_cells))):
            pictures.take_stock()
        return film.fields[-1]
