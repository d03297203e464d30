"""Which pictures of the film a run keeps. There is a bound on them, however many fields are assessed."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from smearscan.analysis.images.pixels import Image, reduce_image, square_on_glass
from smearscan.analysis.record.events import FilmPicture
from smearscan.analysis.record.film_record import FilmField, FilmRecord
from smearscan.analysis.record.film_rows import STORED_SHAPES, centres_px
from smearscan.analysis.record.pictures import encode_jpeg, save_encoded

MOST_MONOLAYER_BYTES = 8_000_000
MOST_PICTURED_RED_CELLS = 2500  # well over the 1,000 in which schistocytes are counted
PIECE_PX = 2048  # the longest side of one picture
MONOLAYER_QUALITY, CLOSE_UP_QUALITY = 85, 92
CLOSE_UP_UM = 16
CLUMP_CLOSE_UP_UM = 32
FINEST_CLOSE_UP_UM_PER_PX = 0.1
CLOSE_UPS_OF_A_KIND = 24
CLOSE_UPS_OF_SCHISTOCYTES = 100  # their grade turns on a few dozen cells, so a reviewer checks each
CLOSE_UPS_OF_CANDIDATES = 150
CANDIDATE = "candidate"


class FilmPictures:
    def __init__(self, folder: Path, film: FilmRecord) -> None:
        self._folder, self._film = folder, film
        self._monolayer_bytes = self._pictured_red_cells = 0
        # By kind, a heap of the close-ups' merits and names. Those of a shape have equal merit.
        self._close_ups: dict[str, list[tuple[float, str]]] = defaultdict(list)
        self.take_stock()

    def take_stock(self) -> None:
        """Frees the room of what no longer counts, because a better picture of it has come."""
        self._monolayer_bytes = self._pictured_red_cells = 0
        self._close_ups.clear()
        for field in self._film.fields:
            if field.has_pictures:
                self._take_stock_of(field)

    def keep_monolayer(self, number: int, image: Image, red_cells: np.ndarray) -> tuple[FilmPicture, ...]:
        """Of a large field, the pieces with the most cells that have a shape."""
        kept: list[FilmPicture] = []
        if self._has_enough_monolayer:
            return ()
        shaped_px = centres_px(red_cells[red_cells["counted"] & (red_cells["shape"] > 0)])
        for corner_px, size_px in sorted(_pieces(image), key=lambda piece: -_count_in(shaped_px, *piece)):
            if self._has_enough_monolayer or not (count := _count_in(shaped_px, corner_px, size_px)):
                break
            (left, top), (width, height) = corner_px, size_px
            encoded = encode_jpeg(image[top : top + height, left : left + width], MONOLAYER_QUALITY)
            name = f"film/field-{number:05}-{len(kept) + 1}.jpg"
            save_encoded(self._folder / name, encoded)
            self._monolayer_bytes += len(encoded)
            self._pictured_red_cells += count
            kept.append(FilmPicture(image=name, corner_px=corner_px, size_px=size_px))
        return tuple(kept)

    def keep_close_ups(
        self, image: Image, um_per_px: float, rows: np.ndarray, first_id: int, monolayer: bool
    ) -> dict[int, str]:
        """Of a field's red cells, or of its platelets. Returns the pictures' names by id."""
        names = {}
        for index, kind, merit in _worth_a_close_up(rows, monolayer):
            kept = self._close_ups[kind]
            if len(kept) >= _most_close_ups(kind) and merit <= kept[0][0]:
                continue
            name = f"film/{'platelet' if _are_platelets(rows) else 'red-cell'}-{first_id + index:07}.jpg"
            side_px = round((CLUMP_CLOSE_UP_UM if kind == "clump" else CLOSE_UP_UM) / um_per_px)
            left, top = (round(float(rows[axis][index]) - side_px / 2) for axis in ("x_px", "y_px"))
            close_up = square_on_glass(image, left, top, side_px)
            close_up = reduce_image(close_up, um_per_px, max(um_per_px, FINEST_CLOSE_UP_UM_PER_PX))
            save_encoded(self._folder / name, encode_jpeg(close_up, CLOSE_UP_QUALITY, full_colour=True))
            self._note_close_up(kind, merit, name)
            names[first_id + index] = name
        return names

    @property
    def _has_enough_monolayer(self) -> bool:
        return (
            self._monolayer_bytes >= MOST_MONOLAYER_BYTES
            or self._pictured_red_cells >= MOST_PICTURED_RED_CELLS
        )

    def _note_close_up(self, kind: str, merit: float, name: str) -> None:
        """One that a likelier one pushes out stays on the disk. Their number grows as a logarithm does."""
        kept = self._close_ups[kind]
        (heapq.heappush if len(kept) < _most_close_ups(kind) else heapq.heappushpop)(kept, (merit, name))

    def _take_stock_of(self, field: FilmField) -> None:
        event, red_cells = field.event, field.red_cell_rows
        shaped_px = centres_px(red_cells[red_cells["counted"] & (red_cells["shape"] > 0)])
        for picture in event.pictures:
            path = self._folder / picture.image
            if field.replaced:
                path.unlink(missing_ok=True)
            elif path.is_file():
                self._monolayer_bytes += path.stat().st_size
                self._pictured_red_cells += _count_in(shaped_px, picture.corner_px, picture.size_px)
        for rows, first_id, images in (
            (red_cells, field.first_red_cell_id, event.red_cell_images),
            (field.platelet_rows, field.first_platelet_id, event.platelet_images),
        ):
            for each_id, name in images.items():
                if not rows["counted"][each_id - first_id]:
                    (self._folder / name).unlink(missing_ok=True)
            for index, kind, merit in _worth_a_close_up(rows, field.monolayer):
                if first_id + index in images:
                    self._note_close_up(kind, merit, images[first_id + index])


def _most_close_ups(kind: str) -> int:
    most = {CANDIDATE: CLOSE_UPS_OF_CANDIDATES, "schistocyte": CLOSE_UPS_OF_SCHISTOCYTES}
    return most.get(kind, CLOSE_UPS_OF_A_KIND)


def _are_platelets(rows: np.ndarray) -> bool:
    return "clump" in (rows.dtype.names or ())


def _worth_a_close_up(rows: np.ndarray, monolayer: bool) -> Iterator[tuple[int, str, float]]:
    """Each one's row, kind and merit."""
    counted = rows["counted"]
    if _are_platelets(rows):
        for index in np.flatnonzero(counted & (rows["clump"] | rows["large"] & monolayer)).tolist():
            yield index, "clump" if rows["clump"][index] else "large platelet", 0
        return
    candidates = np.flatnonzero(counted & rows["inclusion"])
    for index in candidates[np.argsort(-rows["inclusion_chance"][candidates])].tolist():
        yield index, CANDIDATE, float(rows["inclusion_chance"][index])
    shaped = np.flatnonzero(counted & ~rows["inclusion"] & (rows["shape"] > 0) & monolayer)
    for index, shape in zip(shaped.tolist(), rows["shape"][shaped].tolist(), strict=True):
        yield index, str(STORED_SHAPES[shape]), 0


def _pieces(image: Image) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """The corners and sizes of equal pieces."""
    columns, rows = (
        np.linspace(0, side, -(-side // PIECE_PX) + 1).round().astype(int).tolist()
        for side in image.shape[1::-1]
    )
    for top, bottom in pairwise(rows):
        for left, right in pairwise(columns):
            yield (left, top), (right - left, bottom - top)


def _count_in(places_px: np.ndarray, corner_px: tuple[int, int], size_px: tuple[int, int]) -> int:
    within_px = places_px - corner_px
    return int(((within_px >= 0) & (within_px < size_px)).all(axis=1).sum())
