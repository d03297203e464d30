"""Captured cells wait here until the stage is travelling, and are then recognised and recorded in order."""

import math
import statistics
from collections import deque
from dataclasses import dataclass

import numpy as np

from smearscan.analysis.locating.nuclei import Detection
from smearscan.analysis.record.cell_counter import CellCounter
from smearscan.analysis.record.events import StretchSearched
from smearscan.instrument.devices.motion import Motion
from smearscan.instrument.focus.cell_focus import CellFocus
from smearscan.instrument.scan.film_frames import FilmFrames

SPARES_PER_CELL = 0.03
MOST_SPARES = 10
CELL_S = 0.04  # to recognise and record one; a shorter wait is not worth filling
LONGER = 1.15  # than the usual cell, which few take
MOST_WAITING = 6  # each holds a frame, and would be lost in a power cut
LONGEST_JOINED_UM = 2000  # of track in one event, which a killed run would search again


@dataclass(frozen=True)
class Capture:
    focus: CellFocus
    cell: Detection
    place_um: np.ndarray


class CellQueue:
    """Holds the one figure for how far the count has come."""

    def __init__(self, counter: CellCounter, target: int, film: FilmFrames) -> None:
        self._film = film
        self._counter, self._recorder = counter, counter.recorder
        self.target = target
        self._spares = min(math.floor(SPARES_PER_CELL * target), MOST_SPARES)
        # A stretch queues behind its cells, so that a resumed run never takes it for done too soon.
        self._waiting: deque[Capture | StretchSearched] = deque()
        self._cell_times_s = deque([CELL_S], maxlen=9)

    @property
    def so_far(self) -> int:
        """Leukocytes, taking each capture that is still waiting for one."""
        return self._recorder.counted + sum(isinstance(each, Capture) for each in self._waiting)

    def wanted(self) -> int:
        """Leukocytes still to capture, spares included."""
        return self._lacking(self.target + self._spares)

    def needed(self) -> int:
        """The same without the spares, which are not worth more searching."""
        return self._lacking(self.target)

    def add_cell(self, capture: Capture) -> None:
        self._waiting.append(capture)
        while len(self._waiting) > MOST_WAITING:
            self._record_next()

    def add_stretch(self, stretch: StretchSearched) -> None:
        last = self._waiting[-1] if self._waiting else None
        if isinstance(last, StretchSearched) and _continues(last, stretch):
            joined = {"from_y_um": last.from_y_um, "pending_um": last.pending_um + stretch.pending_um}
            self._waiting[-1] = stretch.model_copy(update=joined)
        else:
            self._waiting.append(stretch)

    def work_while_moving(self, motion: Motion, early_s: float = 0.0) -> None:
        """Stops `early_s` before the stage is still, unless work is piling up or that moment is missed."""
        between_cells = any(isinstance(each, Capture) for each in self._waiting)  # a sweep cannot wait
        self._work_until(motion, early_s, between_cells)
        is_behind = len(self._waiting) >= MOST_WAITING - 1 or self._film.is_behind
        if early_s and (is_behind or motion.seconds_until_still < early_s):
            self._work_until(motion, 0.0, between_cells)

    def finish(self) -> None:
        while self._waiting:
            self._record_next()

    def _work_until(self, motion: Motion, early_s: float, on_film_too: bool) -> None:
        cell_s = max(LONGER * statistics.median(self._cell_times_s), CELL_S) if early_s else CELL_S
        while self._waiting and motion.seconds_until_still - early_s > cell_s:
            if len(self._waiting) == 1 and isinstance(self._waiting[0], StretchSearched):
                break  # the next field may continue it
            before_s = motion.seconds_until_still
            if isinstance(self._record_next(), Capture):
                self._cell_times_s.append(before_s - motion.seconds_until_still)
        if on_film_too:
            self._film.work_while_moving(motion, early_s)

    def _lacking(self, total: int) -> int:
        if self.so_far >= total:
            self.finish()  # the last captures may turn out not to be leukocytes
        if self.so_far >= total:
            self._counter.relabel(self._recorder.run.last_t_s)  # so may earlier ones, now that all are seen
        return max(total - self.so_far, 0)

    def _record_next(self) -> Capture | StretchSearched:
        try:
            if isinstance(first := self._waiting.popleft(), Capture):
                self._record(first)
            else:
                self._recorder.append(first)
        except BaseException:
            self._waiting.clear()  # a later stretch would hide the lost cell from a resumed run
            raise
        return first

    def _record(self, capture: Capture) -> None:
        shot, cell = capture.focus.shot, capture.cell
        doubts = {"out of focus": not capture.focus.sharp, "touches another cell": cell.touching}
        corrected = shot.shading.correct(shot.image)
        recorded = self._counter.add_cell(
            corrected,
            cell.x_px,
            cell.y_px,
            shot.optics.um_per_px,
            t_s=shot.t_s,
            x_um=float(capture.place_um[0]),
            y_um=float(capture.place_um[1]),
            z_um=shot.z_um,
            radius_um=cell.radius_um,
            review_reasons=[doubt for doubt, holds in doubts.items() if holds],
        )
        if capture.focus.sharp:
            self._film.offer(shot, corrected, cell, recorded)


def _continues(last: StretchSearched, stretch: StretchSearched) -> bool:
    adjoins = (last.x_um, last.to_y_um, last.skipped) == (stretch.x_um, stretch.from_y_um, stretch.skipped)
    return adjoins and abs(last.to_y_um - last.from_y_um) < LONGEST_JOINED_UM
