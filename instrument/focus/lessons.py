"""What this slide's cells have taught about focus, and where a new cell's frames then put its own.

No hardware here. Two things are learnt from cells that took several frames: how steeply sharpness falls to
either side of focus, and how sharp a cell will be at its best, judged from the bands of any one frame near
it. Where cells differ too much for either, its spread says so, and more frames are asked for.
"""

import math
import statistics
from collections import deque
from dataclasses import dataclass

import numpy as np

from smearscan.instrument.devices.envelope import FilmHeight
from smearscan.instrument.focus.one_frame import PeakFromOneFrame

IN_FOCUS_UM = 0.3  # a little over half the depth of field
SURE = 0.9  # the least chance that a kept frame is in focus; over a count, 99 in 100 are
REACH_UM = 2.5
CELL_TO_CELL_UM = 0.15
# Sharpness falls as log(1 + (defocus / this)²): a round top, and flanks that flatten. Simulated condensers
# of NA 0.3 to 1.0 give 0.25 to 0.55.
TOP_WIDTH_UM = 0.45
NOISE = 0.03  # of sharpness
SHAPE_ERROR = 0.12  # of the fall
STRAY_SHARE, STRAY_UM = 0.03, 1.2  # cells that the surface misses by far more than it says
BRACKETS_TO_LEARN_FROM = 4
CELLS_TO_JUDGE_BY_ONE_FRAME = 7
NEAR_FOCUS_UM = 0.6  # further off, noise takes over the finest band
MEMORY = 31  # cells

_OFFSETS_UM = np.linspace(-REACH_UM, REACH_UM, 126)
_SPREADS = np.linspace(-2.4, 2.4, 9)  # standard deviations of steepness
_FIRST_STEEPNESS, _FIRST_STEEPNESS_SPREAD = math.log(1.3), 0.8  # covers 0.2 to 9
_LEAST_STEEPNESS_SPREAD = 0.18


@dataclass(frozen=True)
class Glance:
    """One frame of a cell."""

    z_um: float
    bands: tuple[float, float, float]  # as `sharpness_bands` gives them

    @property
    def sharpness(self) -> float:
        return self.bands[1]


@dataclass(frozen=True)
class Belief:
    """The chance of each height being the cell's focus."""

    heights_um: np.ndarray
    chances: np.ndarray
    glances: list[Glance]
    log_steepness: float
    peak_sharpness: float

    @property
    def best(self) -> Glance:
        return max(self.glances, key=lambda glance: glance.sharpness)

    @property
    def is_sure(self) -> bool:
        return bool(self.chances[np.abs(self.heights_um - self.best.z_um) <= IN_FOCUS_UM].sum() >= SURE)

    @property
    def z_um(self) -> float:
        return float(self.chances @ self.heights_um)

    @property
    def error_um(self) -> float:
        return math.sqrt(self.chances @ (self.heights_um - self.z_um) ** 2)

    @property
    def is_bracketed(self) -> bool:
        heights_um = [glance.z_um for glance in self.glances]
        return min(heights_um) < self.best.z_um < max(heights_um)

    def next_height_um(self) -> float:
        """Where focus most likely is, if the best frame so far has missed it."""
        missed = self.chances * (np.abs(self.heights_um - self.best.z_um) > IN_FOCUS_UM)
        nearby = np.convolve(missed, np.ones(5), "same")
        for glance in self.glances:
            nearby[np.abs(self.heights_um - glance.z_um) < IN_FOCUS_UM / 2] = -1
        return float(self.heights_um[nearby.argmax()])


class FocusLessons:
    def __init__(self) -> None:
        self._log_steepnesses: deque[float] = deque(maxlen=MEMORY)
        self._surprises: deque[float] = deque([1.0] * 4, maxlen=MEMORY)  # squared, in the surface's errors
        self._cells: deque[tuple[np.ndarray, float]] = deque(maxlen=MEMORY)  # their bands, and their peak
        self._peaks: PeakFromOneFrame | None = None

    @property
    def knows_steepness(self) -> bool:
        return len(self._log_steepnesses) >= BRACKETS_TO_LEARN_FROM

    @property
    def one_frame_may_do(self) -> bool:
        """Whether a frame at focus could be told from one that is just out of it."""
        if self._peaks is None:
            return False
        return bool(2.5 * self._peaks.error < math.exp(self._steepness()[0]) * _fall(IN_FOCUS_UM))

    def believe(self, glances: list[Glance], film: FilmHeight) -> Belief:
        """`film` is the surface's prediction."""
        best = max(glances, key=lambda glance: glance.sharpness)
        heights_um = best.z_um + _OFFSETS_UM
        usual, spread = self._steepness()
        log_steepnesses = usual + spread * _SPREADS
        # By steepness, height of focus and frame. Each frame says how sharp the cell would be at its best.
        away_um = heights_um[:, None] - [glance.z_um for glance in glances]
        falls = np.exp(log_steepnesses)[:, None, None] * _fall(away_um)
        peaks = falls + [glance.sharpness for glance in glances]
        variances = NOISE**2 + (SHAPE_ERROR * falls) ** 2
        weights = (1 / variances).sum(axis=2)
        peak = (peaks / variances).sum(axis=2) / weights
        misfit = ((peaks - peak[..., None]) ** 2 / variances + np.log(variances)).sum(axis=2) + np.log(
            weights
        )
        misfit += _SPREADS[:, None] ** 2
        if self._peaks:
            expected, error = self._peaks.expect(best.bands)
            variance = error**2 + 1 / weights
            # Student's t with 8 degrees of freedom, as an odd cell is no rarity.
            misfit += 9 * np.log1p((peak - expected) ** 2 / variance / 8) + np.log(variance)
        chances = np.exp((misfit.min() - misfit) / 2) * self._prior(heights_um - film.z_um, film) + 1e-300
        chances /= chances.sum()
        log_steepness = float(chances.sum(axis=1) @ log_steepnesses)
        return Belief(heights_um, chances.sum(axis=0), glances, log_steepness, float((chances * peak).sum()))

    def learn(self, belief: Belief, film: FilmHeight) -> None:
        """From a cell that came into focus."""
        off_um2 = (belief.z_um - film.z_um) ** 2 + belief.error_um**2
        self._surprises.append(min(off_um2 / (film.error_um**2 + CELL_TO_CELL_UM**2), 16))
        if belief.is_bracketed:
            self._log_steepnesses.append(belief.log_steepness)
        if len(belief.glances) > 1:
            near = [each.bands for each in belief.glances if abs(each.z_um - belief.z_um) < NEAR_FOCUS_UM]
            self._cells.append((np.array(near or [belief.best.bands]), belief.peak_sharpness))
            if len(self._cells) >= CELLS_TO_JUDGE_BY_ONE_FRAME:
                self._peaks = PeakFromOneFrame(list(self._cells))

    def _steepness(self) -> tuple[float, float]:
        """Its logarithm's usual value, and spread from cell to cell."""
        if not self.knows_steepness:
            return _FIRST_STEEPNESS, _FIRST_STEEPNESS_SPREAD
        known = np.array(self._log_steepnesses)
        return float(np.median(known)), math.hypot(known.std(), _LEAST_STEEPNESS_SPREAD)

    def _prior(self, off_um: np.ndarray, film: FilmHeight) -> np.ndarray:
        usual_um = math.hypot(film.error_um, CELL_TO_CELL_UM) * math.sqrt(statistics.fmean(self._surprises))
        parts = (1 - STRAY_SHARE, max(usual_um, CELL_TO_CELL_UM)), (STRAY_SHARE, usual_um + STRAY_UM)
        return np.sum([share / um * np.exp(-((off_um / um) ** 2) / 2) for share, um in parts], axis=0)


def _fall(defocus_um: np.ndarray | float) -> np.ndarray:
    return np.log1p((np.asarray(defocus_um) / TOP_WIDTH_UM) ** 2)
