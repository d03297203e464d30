"""The film as a wedge, and which wedges fit the fields seen so far. No hardware here.

Toward its head a film's red cells lie on each other, and toward its tail they part into islands. Thickness
is counted in monolayers. How many cells one holds, how much they overlap there and how evenly they lie all
differ between patients, so each is tried at many values.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from smearscan.instrument.config.thresholds import Thresholds

THICK_RIM, THIN_RIM = 1.3, 0.75  # where a second layer begins, and where islands do
THICKEST = 4.5
# The wedges that are tried, in µm: hand-spread films have a monolayer of 2 to 8 mm, and machines spread more.
MIDDLE_SPACING_UM = 300
WIDTHS_UM = (2000, 3000, 4500, 7000, 11_000)
HEAD_LENGTHS_UM = (9000, 17_000, 32_000)
HEAD_POWER = 0.8  # a film thickens fastest next to its monolayer
TAIL_LENGTHS_UM = (1500, 3000, 6000)
HINT_ODDS = 3

# Scatter from field to field, as in simulated films of real and of drawn red cells.
AMOUNT_SCATTER, RAGGED_SCATTER, GAP_SCATTER, OVERLAP_SCATTER = 0.12, 0.45, 0.45, 0.07
HEAPED_SCATTER = 0.12
PATIENT_SCATTER = 0.4  # of the logarithm of a monolayer's red cells per mm²
FREAK = 0.025  # the likelihood left to any field, such as one at the rim of a hole
TRUST = 0.7  # no film is quite a wedge, so a field counts for less than its statistics say
HOLE_CHANCE, PAST_HEAD_CHANCE = 0.03, 0.5  # of bare glass where a wedge has film
LEAST_RED_CELLS = 8  # in a field; fewer show nothing of how they lie

_LEVELS = np.arange(0, THICKEST + 0.01, 0.05)[:, None]
_RAGGED = np.clip((THIN_RIM + 0.1 - _LEVELS) / 0.4, 0, 1)
_HEAPED = np.clip(_LEVELS / THICK_RIM - 1.2, 0, 1)  # no figure is to be trusted there
# Some films thicken steadily, and some fill a layer and then stay level.
_AMOUNTS = np.hstack([_LEVELS, np.interp(_LEVELS, [0, 0.7, THICK_RIM, THICKEST], [0, 0.9, 1.12, 3.5])]) + 0.05
_SCALES = np.arange(-1.8, 1.81, 0.15)  # logarithms
_OWN_OVERLAPS = np.array([0.02, 0.05, 0.09, 0.14, 0.21, 0.32, 0.5, 0.75, 0.95])  # the last is rouleaux
_OVERLAP_RATES = (0.35, 0.7, 1.3)  # a second layer covers less of a sparse film
_OWN_GAPS = np.array([0.015, 0.035, 0.06, 0.1, 0.19])
UNUSUAL_ODDS = 0.1
_GAP_FLOOR = 0.02


@dataclass(frozen=True)
class Field:
    red_cells: int
    area_mm2: float
    overlapped: float  # their share
    gap_share: float
    film_density: float


class Wedges:
    def __init__(self, span_um: tuple[float, float], thinner_toward: int, limits: Thresholds) -> None:
        middles_um = np.arange(span_um[0], span_um[1] + 1, MIDDLE_SPACING_UM)
        grids = np.meshgrid(middles_um, (-1, 1), WIDTHS_UM, HEAD_LENGTHS_UM, TAIL_LENGTHS_UM)
        self._shapes = np.array([grid.ravel() for grid in grids], np.float32)
        self._prior = math.log(HINT_ODDS) * (self._shapes[1] == thinner_toward)
        self._usual_per_mm2, self._usual_density = limits.usual_red_cells_per_mm2, 0.0
        self._film_um: list[float] = []
        self._glass_um: list[float] = []
        scales = np.tile(_SCALES, _AMOUNTS.shape[1])
        self._log_amounts = np.log(np.repeat(_AMOUNTS, len(_SCALES), axis=1)) + scales
        # Each kind of figure has a row for each wedge, and a column for each kind of patient.
        self._patients: dict[Callable[[Field], np.ndarray], np.ndarray] = {
            self._fit_count: -0.5 * (scales / PATIENT_SCATTER) ** 2,
            self._fit_density: 0 * scales,
            _fit_overlap: _log_odds(
                np.repeat(_OWN_OVERLAPS, len(_OVERLAP_RATES)), 2 * limits.monolayer_overlapped
            ),
            _fit_gaps: _log_odds(_OWN_GAPS, limits.gap_share),
        }
        self._fits = [
            np.tile(odds.astype(np.float32), (len(self._prior), 1)) for odds in self._patients.values()
        ]

    def add(self, x_um: float, fields: Sequence[Field]) -> None:
        """With no fields, there is only glass."""
        (self._film_um if fields else self._glass_um).append(x_um)
        if fields:
            self._usual_density = self._usual_density or fields[0].film_density
            levels = np.rint(_thickness(self._shapes, x_um) / _LEVELS[1, 0]).astype(int)
            for fits, fit in zip(self._fits, self._patients, strict=True):
                fits += (TRUST * sum(map(fit, fields), np.zeros(1))).astype(np.float32)[levels]

    def likeliest(self, x_um: np.ndarray, most: int = 1500) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each of the likeliest wedges: its chance, its thickness at each X, and which way it thins."""
        scores = self._prior + sum(np.log(np.exp(fits).sum(axis=1) + 1e-37) for fits in self._fits)
        tailward = self._shapes[1]
        head_um = np.where(tailward > 0, min(self._film_um, default=0), max(self._film_um, default=0))
        for glass_um in self._glass_um:
            chance = np.where(tailward * (glass_um - head_um) < 0, PAST_HEAD_CHANCE, HOLE_CHANCE)
            scores += np.log(np.maximum(chance, 1 - _thickness(self._shapes, glass_um) / 0.3))
        best = np.argpartition(-scores, min(most, len(scores) - 1))[:most]
        chances = np.exp(scores[best] - scores.max())
        return chances / chances.sum(), _thickness(self._shapes[:, best, None], x_um), tailward[best]

    def _fit_count(self, field: Field) -> np.ndarray:
        usual = self._usual_per_mm2 * field.area_mm2 * (1 - 0.25 * field.overlapped)  # heaps hide some cells
        return self._fit_amount((field.red_cells + 1) / usual, field)

    def _fit_density(self, field: Field) -> np.ndarray:
        return self._fit_amount(field.film_density / self._usual_density, field)

    def _fit_amount(self, amount: float, field: Field) -> np.ndarray:
        """The count and the density say much the same, so each is given half."""
        scatter = np.sqrt(
            AMOUNT_SCATTER**2
            + (RAGGED_SCATTER * _RAGGED + HEAPED_SCATTER * _HEAPED) ** 2
            + 0.3 / (field.red_cells + 1)
        )
        return _fit(math.log(amount) - self._log_amounts, scatter, AMOUNT_SCATTER) / 2


def _log_odds(values: np.ndarray, most_usual: float) -> np.ndarray:
    return np.log(1 / (1 + (values / most_usual) ** 4) + UNUSUAL_ODDS)


def _thickness(shapes: np.ndarray, x_um: float | np.ndarray) -> np.ndarray:
    middle_um, tailward, width_um, head_um, tail_um = shapes
    along_um = tailward * (x_um - middle_um)
    within = np.clip(along_um / width_um + 0.5, 0, 1)
    before_um, past_um = np.maximum(-along_um - width_um / 2, 0), np.maximum(along_um - width_um / 2, 0)
    thickness = (
        THICK_RIM
        + (THIN_RIM - THICK_RIM) * within
        + (THICKEST - THICK_RIM) * (before_um / head_um) ** HEAD_POWER
        - THIN_RIM * past_um / tail_um
    )
    return np.clip(thickness, 0, THICKEST)


def _fit_overlap(field: Field) -> np.ndarray:
    own, rate = np.transpose(list(product(_OWN_OVERLAPS, _OVERLAP_RATES)))
    second_layer = np.logaddexp(0, 10 * (_LEVELS - THICK_RIM + 0.1)) / 10
    expected = 1 - (1 - own * np.minimum(0.7 + _LEVELS / 3, 1)) * np.exp(-rate * second_layer)
    # The arcsine evens out a share's scatter. Cells overlap in pairs, so half of them are independent.
    miss = math.asin(math.sqrt(field.overlapped)) - np.arcsin(np.sqrt(expected))
    scatter = math.sqrt(OVERLAP_SCATTER**2 + 0.5 / max(field.red_cells, 1))
    return _fit(miss, scatter, scatter)


def _fit_gaps(field: Field) -> np.ndarray:
    expected = _OWN_GAPS * np.maximum(_LEVELS, 1) ** -0.5 + 0.13 * _RAGGED
    miss = math.log(field.gap_share + _GAP_FLOOR) - np.log(expected + _GAP_FLOOR)
    return _fit(miss, GAP_SCATTER * (1 + 0.3 * _RAGGED), GAP_SCATTER) * (field.red_cells >= LEAST_RED_CELLS)


def _fit(miss: np.ndarray, scatter: np.ndarray | float, least_scatter: float) -> np.ndarray:
    """The logarithm of a likelihood that is 1 at best."""
    return np.log(np.exp(-0.5 * (miss / scatter) ** 2) * least_scatter / scatter + FREAK)
