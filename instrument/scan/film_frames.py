"""Red cells and platelets, from the frames that were taken for leukocytes."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from smearscan.analysis.film.field import assess_field
from smearscan.analysis.film.summary import LEAST_PLATELETS
from smearscan.analysis.images.pixels import Image
from smearscan.analysis.labels import COUNTED_LABELS
from smearscan.analysis.locating.nuclei import Detection
from smearscan.analysis.record.events import CellRecorded
from smearscan.analysis.record.film_keeper import AssessedField, FilmKeeper
from smearscan.analysis.record.film_rows import centres_px
from smearscan.analysis.record.recorder import RunRecorder
from smearscan.instrument.clock import Clock
from smearscan.instrument.devices.motion import Motion
from smearscan.instrument.devices.shot import Shot

# Red cells in monolayer. A scan waits for the first number, and takes the second if that costs no time.
NEEDED_RED_CELLS, WANTED_RED_CELLS = 5000, 15_000
MOST_RED_CELLS = 50_000  # it goes on to this many while the platelets are too few for an estimate
MOST_FIELDS = 1000  # on a film with no monolayer
MOST_WAITING = 12  # frames in memory
MOST_WAITED_S = 0.5  # for more than the needed red cells, on a film with few platelets
PLACE_ERROR_UM = 12  # two frames agree about a place within this, on the worst stage
LEAST_NEW_SHARE = 0.3  # of a frame; with less it is not worth assessing
TOUCHING_UM = 2.0  # from a leukocyte's rim to a platelet's centre
_GRID = np.stack(np.meshgrid(*[np.linspace(0.05, 0.95, 10)] * 2), axis=-1).reshape(-1, 2)


@dataclass(frozen=True)
class _Waiting:
    shot: Shot
    corrected: Image
    cell: Detection
    recorded: CellRecorded


class FilmFrames:
    """Frames wait here, and are assessed while the stage travels."""

    def __init__(self, recorder: RunRecorder, clock: Clock) -> None:
        self._run, self._clock = recorder.run, clock
        self._keeper = FilmKeeper(recorder)
        self._waiting: deque[_Waiting] = deque()
        self._frame_s = self._waited_s = 0.0
        self.offered = 0  # frames, in this sitting
        film = self._run.film
        self._red_cells = len(film.counted_red_cell_rows(monolayer_only=True))
        self._platelets = len(film.counted_platelet_rows(monolayer_only=True))

    def offer(self, shot: Shot, corrected: Image, cell: Detection, recorded: CellRecorded) -> None:
        """A sharp frame of a recorded cell, and the same with its shading corrected."""
        self.offered += self._run.started.assesses_film
        if self._wants_more and recorded.label in (*COUNTED_LABELS, "platelet"):
            self._waiting.append(_Waiting(shot, corrected, cell, recorded))
        if len(self._waiting) > MOST_WAITING:
            self._assess_or_drop_next()

    def work_while_moving(self, motion: Motion) -> None:
        while self._waiting and motion.seconds_until_still > 0.8 * self._frame_s:
            self._assess_next()

    def finish(self) -> None:
        while self._waiting:
            self._assess_or_drop_next()

    def keep(self, shot: Shot, field: AssessedField, **kind: Any) -> None:
        """Records a frame. What lies where an earlier frame may have seen it is not counted again."""
        for rows in (field.red_cell_rows, field.platelet_rows):
            rows["counted"] &= ~self._were_seen(shot, centres_px(rows))
        kept = self._keeper.keep(
            field,
            t_s=shot.t_s,
            first_pixel_um=shot.place_um(0, 0).tolist(),
            pixel_steps_um=shot.optics.slide_um_per_px.T.tolist(),
            **kind,
        )
        if kept.monolayer:
            self._red_cells += int(kept.red_cell_rows["counted"].sum())
            self._platelets += int(kept.platelet_rows["counted"].sum())

    @property
    def _wants_more(self) -> bool:
        enough = WANTED_RED_CELLS if self._platelets >= LEAST_PLATELETS else MOST_RED_CELLS
        has_room = self._red_cells < enough and len(self._run.film.fields) < MOST_FIELDS
        return self._run.started.assesses_film and has_room

    def _assess_or_drop_next(self) -> None:
        """With the stage standing, so that the scan waits for it."""
        if self._red_cells < NEEDED_RED_CELLS:
            self._assess_next()
        elif self._platelets < LEAST_PLATELETS and self._waited_s < MOST_WAITED_S:
            self._assess_next()
            self._waited_s += self._frame_s
        else:
            self._waiting.popleft()

    def _assess_next(self) -> None:
        frame, began_s = self._waiting.popleft(), self._clock.now_s()
        shot, cell, um_per_px = frame.shot, frame.cell, frame.shot.optics.um_per_px
        seen_share = self._were_seen(shot, _GRID * shot.image.shape[1::-1]).mean()
        if seen_share > 1 - LEAST_NEW_SHARE or not self._wants_more:
            return
        # A frame that was centred on a platelet or a clump has more than its share of them.
        is_fair = frame.recorded.label != "platelet"
        others = [
            each
            for each in shot.cells
            if math.dist(_centre(each), _centre(cell)) * um_per_px > cell.radius_um
        ]
        findings = assess_field(
            frame.corrected, um_per_px, [*others, cell] if is_fair else others, calibrated=True
        )
        field = AssessedField.of(frame.corrected, um_per_px, findings)
        # Platelets stick to leukocytes, and granules spill from them. Every frame here has one.
        away_um = np.hypot(*(centres_px(field.platelet_rows) - _centre(cell)).T) * um_per_px
        field.platelet_rows["counted"] = field.platelet_rows["clump"] | (
            away_um > cell.radius_um + TOUCHING_UM
        )
        self.keep(shot, field, cell_id=frame.recorded.id, clumps_only=not is_fair)
        self._frame_s = (self._frame_s + self._clock.now_s() - began_s) / 2

    def _were_seen(self, shot: Shot, places_px: np.ndarray) -> np.ndarray:
        """For each place of the frame, whether a field in the record covers it, or comes close to."""
        optics, seen = shot.optics, np.zeros(len(places_px), bool)
        corner_um, size_px = shot.place_um(0, 0), np.array([optics.width_px, optics.height_px])
        margin_px = PLACE_ERROR_UM / optics.um_per_px
        reach_um = math.hypot(*(size_px + margin_px)) * optics.um_per_px
        for field in self._run.film.fields:
            if not field.event.clumps_only and math.dist(field.first_pixel_um, corner_um) < reach_um:
                there_px = places_px + np.linalg.solve(
                    optics.slide_um_per_px, corner_um - field.first_pixel_um
                )
                seen |= ((there_px > -margin_px) & (there_px < size_px + margin_px)).all(axis=1)
        return seen


def _centre(cell: Detection) -> tuple[float, float]:
    return cell.x_px, cell.y_px
