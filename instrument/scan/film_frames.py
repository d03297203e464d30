"""Red cells and platelets, from the frames that were taken for leukocytes."""

import math
from collections import deque
from dataclasses import dataclass, replace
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
MOST_WAITING = 16  # frames in memory; the trip to the tail has time for them
MOST_WAITED_S = 0.5  # for more than the needed red cells, on a film with few platelets
PLACE_ERROR_UM = 12  # two frames agree about a place within this, on the worst stage
LEAST_NEW_SHARE = 0.3  # of a frame; with less it is not worth assessing
TOUCHING_UM = 2.0  # from a leukocyte's rim to a platelet's centre
_GRID = np.stack(np.meshgrid(*[np.linspace(0.05, 0.95, 10)] * 2), axis=-1).reshape(-1, 2)


@dataclass(frozen=True)
class _Waiting:
    shot: Shot  # with its shading corrected
    cells: list[Detection]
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
            self._waiting.append(_Waiting(replace(shot, image=corrected), shot.cells, cell, recorded))
        if len(self._waiting) > MOST_WAITING:
            self._assess_or_drop_next(self._due_red_cells)

    @property
    def is_behind(self) -> bool:
        """Whether frames that are needed will soon be dropped, or hold the scan up."""
        lacks = self._red_cells < self._due_red_cells or self._platelets < LEAST_PLATELETS
        return lacks and len(self._waiting) >= MOST_WAITING - 2

    def work_while_moving(self, motion: Motion, early_s: float = 0.0) -> None:
        """To overrun `early_s` would cost the whole settling time, so it leaves a margin then."""
        while (
            self._waiting
            and motion.seconds_until_still - early_s > (1.15 if early_s else 0.8) * self._frame_s
        ):
            self._assess_next()

    def finish(self) -> None:
        while self._waiting:
            self._assess_or_drop_next(NEEDED_RED_CELLS)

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

    @property
    def _due_red_cells(self) -> float:
        """By now, for the needed number to be spread over the whole count, and so across the film."""
        done = len(self._run.cells) - len(self._waiting)
        return NEEDED_RED_CELLS * min(done / (self._run.target_count or 1), 1)

    def _assess_or_drop_next(self, needed_red_cells: float) -> None:
        """With the stage standing, so that the scan waits for it."""
        if self._red_cells < needed_red_cells:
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
            for each in frame.cells
            if math.dist(_centre(each), _centre(cell)) * um_per_px > cell.radius_um
        ]
        findings = assess_field(
            shot.image, um_per_px, [*others, cell] if is_fair else others, calibrated=True
        )
        field = AssessedField.of(shot.image, um_per_px, findings)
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
