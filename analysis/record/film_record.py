"""The red cells and platelets that a run holds, field by field."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from smearscan.analysis.record.events import CellsMoved, FilmAssessed
from smearscan.analysis.record.film_rows import (
    PLATELET_ROW,
    RED_CELL_ROW,
    STORED_SHAPES,
    centres_px,
    unpacked,
)


@dataclass(frozen=True, slots=True)
class StoredSpot:
    id: int
    field: int  # its number
    x_px: float  # in the field
    y_px: float
    diameter_um: float
    counted: bool  # False where another field counts it, or a platelet touches the frame's leukocyte
    image: str | None  # a close-up, which only some have


@dataclass(frozen=True, slots=True)
class StoredRedCell(StoredSpot):
    cut: bool
    inclusion: bool
    shape: str | None  # None where it is cut or overlapped
    shape_chance: float
    pallor: float | None
    inclusion_chance: float


@dataclass(frozen=True, slots=True)
class StoredPlatelet(StoredSpot):
    clump: bool
    large: bool


class FilmField:
    """Sums go by the rows, which are arrays. `red_cells` and `platelets` make objects of them."""

    def __init__(self, number: int, event: FilmAssessed, first_ids: tuple[int, int]) -> None:
        self.number, self.event = number, event
        self.first_red_cell_id, self.first_platelet_id = first_ids
        self.red_cell_rows = unpacked(event.red_cells, RED_CELL_ROW)
        self.platelet_rows = unpacked(event.platelets, PLATELET_ROW)
        self.first_pixel_um = np.array(event.first_pixel_um)

    @property
    def monolayer(self) -> bool:
        """Whether it counts toward shapes, sizes and the platelet estimate."""
        return not (self.event.not_monolayer or self.event.clumps_only)

    @property
    def counts_nothing(self) -> bool:
        return not (self.red_cell_rows["counted"].any() or self.platelet_rows["counted"].any())

    @property
    def replaced(self) -> bool:
        """Whether better pictures of the same place have left it nothing to show.

        One red cell in a hundred may stay: at the limit of being cut or overlapped, any picture can win.
        """
        left = self.red_cell_rows[self.red_cell_rows["counted"]]
        few = 100 * len(left) <= len(self.red_cell_rows) and not left["inclusion"].any()
        return few and not self.platelet_rows["counted"].any()

    @property
    def has_pictures(self) -> bool:
        return bool(self.event.pictures or self.event.red_cell_images or self.event.platelet_images)

    @property
    def counted_area_um2(self) -> float:
        """Without the part that other fields count, which is judged by its share of the red cells."""
        (width_px, height_px), counted = self.event.size_px, self.red_cell_rows["counted"]
        return width_px * height_px * self.event.um_per_px**2 * int(counted.sum()) / max(len(counted), 1)

    def places_um(self, places_px: np.ndarray) -> np.ndarray:
        """For rows of x and y. As in `cells.csv`: on the slide, or from the image's top left corner."""
        return self.first_pixel_um + places_px @ self.event.pixel_steps_um

    def row_places_um(self, rows: np.ndarray) -> np.ndarray:
        return self.places_um(centres_px(rows))

    def red_cells(self, which: np.ndarray | slice = slice(None)) -> list[StoredRedCell]:
        """`which` picks rows, as a mask does."""
        ids = self.first_red_cell_id + np.arange(len(self.red_cell_rows))[which]
        images, cells = self.event.red_cell_images, []
        for cell_id, row in zip(ids.tolist(), self.red_cell_rows[which].tolist(), strict=True):
            x, y, diameter, counted, cut, inclusion, shape, shape_percent, pallor_percent, chance = row
            pallor = pallor_percent / 100 if shape else None
            spot = (cell_id, self.number, x, y, diameter, counted, images.get(cell_id))
            cells.append(
                StoredRedCell(
                    *spot, cut, inclusion, STORED_SHAPES[shape], shape_percent / 100, pallor, chance
                )
            )
        return cells

    def platelets(self) -> list[StoredPlatelet]:
        """Clumps too."""
        images = self.event.platelet_images
        return [
            StoredPlatelet(each_id, self.number, x, y, diameter, counted, images.get(each_id), clump, large)
            for each_id, (x, y, diameter, counted, clump, large) in enumerate(
                self.platelet_rows.tolist(), self.first_platelet_id
            )
        ]


class FilmRecord:
    """Field numbers and ids run from 1, and never change."""

    def __init__(self) -> None:
        self.fields: list[FilmField] = []
        self.next_red_cell_id = self.next_platelet_id = 1

    def add(self, event: FilmAssessed) -> None:
        """Raises ValueError or IndexError for a damaged event."""
        field = FilmField(len(self.fields) + 1, event, (self.next_red_cell_id, self.next_platelet_id))
        for cell_id in event.replaced_red_cells:
            earlier = self.field_of_red_cell(cell_id)
            earlier.red_cell_rows["counted"][cell_id - earlier.first_red_cell_id] = False
        for platelet_id in event.replaced_platelets:
            earlier = self.field_of_platelet(platelet_id)
            earlier.platelet_rows["counted"][platelet_id - earlier.first_platelet_id] = False
        self.fields.append(field)
        self.next_red_cell_id += len(field.red_cell_rows)
        self.next_platelet_id += len(field.platelet_rows)

    def move(self, moved: CellsMoved) -> None:
        for field in self.fields:
            if field.event.cell_id in moved.ids:
                field.first_pixel_um += (moved.dx_um, moved.dy_um)

    def field_of_red_cell(self, cell_id: int) -> FilmField:
        return self.fields[bisect_right(self.fields, cell_id, key=lambda each: each.first_red_cell_id) - 1]

    def field_of_platelet(self, platelet_id: int) -> FilmField:
        return self.fields[
            bisect_right(self.fields, platelet_id, key=lambda each: each.first_platelet_id) - 1
        ]

    @property
    def pictured_fields(self) -> list[FilmField]:
        """Monolayer that is kept at full resolution."""
        return [field for field in self.fields if field.event.pictures and not field.replaced]

    def counted_red_cell_rows(self, monolayer_only: bool = False) -> np.ndarray:
        rows = [field.red_cell_rows for field in self.fields if field.monolayer or not monolayer_only]
        return _counted(rows, RED_CELL_ROW)

    def counted_platelet_rows(self, monolayer_only: bool = False) -> np.ndarray:
        rows = [field.platelet_rows for field in self.fields if field.monolayer or not monolayer_only]
        return _counted(rows, PLATELET_ROW)

    def candidates(self) -> list[StoredRedCell]:
        """Red cells that may hold a parasite or another body, likeliest first."""
        return sorted(self._candidates(), key=lambda cell: -cell.inclusion_chance)

    def _candidates(self) -> Iterator[StoredRedCell]:
        for field in self.fields:
            yield from field.red_cells(field.red_cell_rows["counted"] & field.red_cell_rows["inclusion"])


def _counted(rows: list[np.ndarray], row: np.dtype) -> np.ndarray:
    joined = np.frombuffer(b"".join(each.tobytes() for each in rows), row)  # `concatenate` is slow on rows
    return joined[joined["counted"]]
