"""Neighbours in a raster, whose overlap may be too narrow to hold a triangle of red cells."""

from collections import deque
from collections.abc import Iterator
from itertools import product

import numpy as np

REMEMBERED_FIELDS = 100  # two rows of a wide raster
SEAM_UM = 18  # wider overlaps hold triangles
MOST_SIDEWAYS_UM = 12  # by which a stage steps off its row
MOST_SEAM_CELLS = 40
BIN_UM = 1.4
LEAST_VOTES = 5
MOST_SHIFTS = 4
_SIDES = (1, 1j, -1, -1j)  # outward


def _seam(places: np.ndarray, side: complex) -> np.ndarray:
    """The cells along one side, turned so that it faces right."""
    turned = places / side
    return turned[turned.real > turned.real.max(initial=-np.inf) - SEAM_UM][:MOST_SEAM_CELLS]


class Seams:
    def __init__(self) -> None:
        self._fields: deque[tuple[int, list[np.ndarray]]] = deque(maxlen=REMEMBERED_FIELDS)

    def remember(self, number: int, places: np.ndarray) -> None:
        self._fields.append((number, [_seam(places, side) for side in _SIDES]))

    def shifts(self, places: np.ndarray) -> list[tuple[int, complex]]:
        """The likeliest earlier neighbours, each with what must be added to a place to find it there."""
        found = [each for index in range(len(_SIDES)) for each in self._votes(places, index)]
        found.sort(key=lambda each: -each[0])
        return [(number, shift) for _, number, shift in found[:MOST_SHIFTS]]

    def _votes(self, places: np.ndarray, index: int) -> Iterator[tuple[int, int, complex]]:
        """Each pair of cells from two facing sides votes for the shift that would make them one."""
        side, ours = _SIDES[index], -_seam(places, -_SIDES[index])
        seams = [sides[index] for _, sides in self._fields]
        if not (len(ours) and any(map(len, seams))):
            return
        shifts = np.concatenate(seams)[:, None] - ours
        fields = np.repeat(np.arange(len(seams)), [len(seam) for seam in seams])
        in_row = np.abs(shifts.imag) < MOST_SIDEWAYS_UM
        shifts, fields = shifts[in_row], fields[np.nonzero(in_row)[0]]
        best: dict[int, tuple[int, complex]] = {}
        for across, along in product((0, 0.5), repeat=2):  # so that no peak is split between bins
            columns = np.floor(shifts.real / BIN_UM + across).astype(np.int64)
            rows = np.floor((shifts.imag + MOST_SIDEWAYS_UM) / BIN_UM + along).astype(np.int64)
            bins = (columns * 32 + rows) * REMEMBERED_FIELDS + fields
            peaks, votes = np.unique(bins, return_counts=True)
            for peak, count in zip(
                peaks[votes >= LEAST_VOTES], votes[votes >= LEAST_VOTES].tolist(), strict=True
            ):
                if count > best.get(field := int(peak % REMEMBERED_FIELDS), (0, 0))[0]:
                    best[field] = count, complex(shifts[bins == peak].mean() * side)
        for field, (count, shift) in best.items():
            yield count, self._fields[field][0], shift
