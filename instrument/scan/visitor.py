"""Turning a sighting into a captured cell, once: centre, focus, capture."""

from collections import deque
from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from smearscan.analysis.images.landmarks import landmark_at
from smearscan.analysis.images.pixels import CELL_WINDOW_UM
from smearscan.analysis.locating.nuclei import EXPECTED_CELL_SCORE, SURE_SCORE, Detection
from smearscan.analysis.record.parts import is_outshone
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.focus.arrival import Arrivals
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.focus.cell_focus import CellFocuser
from smearscan.instrument.scan.cell_queue import Capture, CellQueue
from smearscan.instrument.search.seen import Sighting
from smearscan.instrument.search.track import Track
from smearscan.instrument.slide.places import KnownPlaces

SIGHTING_ERROR_UM = 36  # 10 ms of doubt in a frame's time, at a glide's speed
SAME_CELL_UM = 12  # two captures of one cell agree within this, on the worst stage
SAME_FRAME_UM = 4
NEIGHBOUR_UM = 22  # a cell this near a captured one could be taken for it on another visit
UNSURE_FOCUS_UM = 1.5  # of the surface; beyond it, a cell's own climb may not reach
RIM_UM = 18  # of the frame, kept clear so that the part of a landmark that is matched is whole
LEAST_RIM_UM = 14
RECENT_MISSES = 12

Outcome = Literal["captured", "known", "outside", "blurred", "red cells", "nothing"]


class Visitor:
    def __init__(self, rig: Rig, autofocus: Autofocus, places: KnownPlaces, queue: CellQueue) -> None:
        self._rig, self._autofocus, self._places, self._queue = rig, autofocus, places, queue
        self._focuser, self._arrivals = CellFocuser(rig, autofocus), Arrivals(rig)
        self._misses_um = deque([np.zeros(2)], maxlen=RECENT_MISSES)  # from sightings to their cells
        self._stack: list[Shot] = []  # from the last stop, which may serve the next cell too

    @property
    def slack_um(self) -> np.ndarray:
        """How far off centre a sighting may be put, along X and Y, for its cell to show whole."""
        rim_um = np.maximum(CELL_WINDOW_UM / 2 + np.max(self._misses_um, axis=0), RIM_UM)
        return np.maximum(np.divide(self._rig.optics.field_um, 2) - rim_um, 0)

    def visit(self, sighting: Sighting, track: Track, stand_um: np.ndarray | None = None) -> Outcome:
        """The stage goes to `stand_um` if given, and else centres the sighting."""
        aim_um, stack = np.array([sighting.x_um, sighting.y_um]), sighting.stack
        if self._places.has_cell_at(aim_um, SAME_CELL_UM):
            return "known"
        if not (stack and self._is_usable(stack[0])) and not (stack := self._find(aim_um, stand_um)):
            return "blurred"
        if not self._nearest(stack[0], stack[0].cells, aim_um, SIGHTING_ERROR_UM):
            return "nothing"
        # Neighbours are taken together, from the same frames, where no error of the stage can confuse them.
        aims_um = self._new_places_um(stack[0], aim_um, SIGHTING_ERROR_UM)
        outcomes: set[Outcome] = set()
        while aims_um:
            cell = self._nearest(stack[0], self._new_cells(stack[0]), aim_um := aims_um.pop(), SAME_CELL_UM)
            if not (cell and self._is_whole(cell)) and not self._places.has_cell_at(aim_um, SAME_FRAME_UM):
                if not (stack := self._arrive(aim_um)):
                    outcomes.add("blurred")
                    break
                cell = self._nearest(stack[0], self._new_cells(stack[0]), aim_um, SAME_CELL_UM)
            shot = stack[0]
            if not (cell and self._is_whole(cell)):
                continue
            if not track.holds(place_um := shot.place_um(cell.x_px, cell.y_px), cell.radius_um):
                outcomes.add("outside")
            elif self._autofocus.standard.is_red_cell(shot, cell) or is_outshone(
                cell, shot.cells, shot.optics.um_per_px
            ):
                outcomes.add("red cells")
            elif self._capture(stack, cell):
                outcomes.add("captured")
                aims_um += self._new_places_um(shot, place_um, NEIGHBOUR_UM)
        return next((outcome for outcome in get_args(Outcome) if outcome in outcomes), "known")

    def _is_usable(self, shot: Shot) -> bool:
        return (shot.x_um, shot.y_um) == self._rig.motion.position_um[:2] and not self._is_blurred(shot)

    def _find(self, aim_um: np.ndarray, stand_um: np.ndarray | None) -> list[Shot]:
        """Frames that show the sighting's cell, or else all the film in which it could lie."""
        if stand_um is None:
            return self._arrive(aim_um)
        stack = self._stack
        is_here = stack and self._is_usable(stack[0]) and self._will_serve(stack[0], aim_um, stand_um)
        if not is_here and not (stack := self._arrive(aim_um, stand_um)):
            return []
        cell = self._nearest(stack[0], stack[0].cells, aim_um, SIGHTING_ERROR_UM)
        if cell is None and not self._shows_all_around(stack[0], aim_um) and (stack := self._arrive(aim_um)):
            cell = self._nearest(stack[0], stack[0].cells, aim_um, SIGHTING_ERROR_UM)
        if cell:
            self._misses_um.append(np.abs(stack[0].place_um(cell.x_px, cell.y_px) - aim_um))
        return stack

    def _will_serve(self, shot: Shot, aim_um: np.ndarray, stand_um: np.ndarray) -> bool:
        """A stop is planned for a sighting, whose cell may turn out to be well inside the last frame."""
        cell = self._nearest(shot, self._new_cells(shot), aim_um, SAME_CELL_UM)
        is_inside = cell is not None and shot.optics.margin_um(cell.x_px, cell.y_px) >= LEAST_RIM_UM
        return is_inside or (shot.x_um, shot.y_um) == tuple(stand_um)

    def _shows_all_around(self, shot: Shot, aim_um: np.ndarray) -> bool:
        off_um = aim_um - (shot.x_um, shot.y_um)
        reach_um = 2 * np.max(self._misses_um) if len(self._misses_um) == RECENT_MISSES else np.inf
        is_in_view = shot.optics.margin_um(*shot.optics.pixel_at(off_um)) >= min(reach_um, SIGHTING_ERROR_UM)
        return shot.least_score == EXPECTED_CELL_SCORE and (is_in_view or np.hypot(*off_um) < SAME_FRAME_UM)

    def _is_blurred(self, shot: Shot) -> bool:
        standard = self._autofocus.standard
        return standard.coarse_blur(shot) > self._rig.profile.thresholds.heavy_blur and not standard.is_glass(
            shot
        )

    def _arrive(self, aim_um: np.ndarray, stand_um: np.ndarray | None = None) -> list[Shot]:
        """A first frame there, or none if the whole field will not come sharp."""
        rig, autofocus, focuser = self._rig, self._autofocus, self._focuser
        x_um, y_um = rig.motion.nearest_reachable_um(*(aim_um if stand_um is None else stand_um).tolist())
        self._stack = []
        if autofocus.surface.predict(x_um, y_um).error_um > UNSURE_FOCUS_UM:
            autofocus.focus_field(autofocus.look_at(x_um, y_um))
        z_um = min(focuser.first_height_um(*aim_um.tolist()), rig.envelope.ceiling_um(x_um, y_um))
        rig.motion.start_move(x_um, y_um, z_um)
        self._queue.work_while_moving(rig.motion, self._arrivals.early_s)
        shot = self._arrivals.look()
        if self._is_blurred(shot):
            if not autofocus.focus_field(shot):
                return []
            shot = autofocus.look_from(focuser.first_height_um(*aim_um.tolist()))
        if not self._nearest(shot, shot.cells, aim_um, SIGHTING_ERROR_UM):
            shot = replace(shot, least_score=EXPECTED_CELL_SCORE)  # a lost leukocyte biases the count
        self._stack = [shot]
        return self._stack

    def _new_places_um(self, shot: Shot, around_um: np.ndarray, reach_um: float) -> list[np.ndarray]:
        """Smallest first. They are taken from the end, so a cell is recorded before any loose lobe of it."""
        cells = sorted(self._new_cells(shot), key=lambda cell: cell.radius_um)
        places_um = (shot.place_um(cell.x_px, cell.y_px) for cell in cells)
        return [place_um for place_um in places_um if np.hypot(*(place_um - around_um)) <= reach_um]

    def _new_cells(self, shot: Shot) -> list[Detection]:
        """Each recorded cell claims the one detection nearest to it."""
        cells, recorded_um = list(shot.cells), self._places.cells_um
        in_view = np.abs(recorded_um - (shot.x_um, shot.y_um)).max(axis=1) < max(shot.optics.field_um)
        for place_um in recorded_um[in_view]:
            if claimed := self._nearest(shot, cells, place_um, SAME_CELL_UM):
                cells.remove(claimed)
        return cells

    @staticmethod
    def _nearest(shot: Shot, cells: list[Detection], aim_um: np.ndarray, reach_um: float) -> Detection | None:
        away_um = {cell: float(np.hypot(*(shot.place_um(cell.x_px, cell.y_px) - aim_um))) for cell in cells}
        return min(
            (cell for cell in cells if away_um[cell] <= reach_um), key=away_um.__getitem__, default=None
        )

    def _is_whole(self, cell: Detection) -> bool:
        return self._rig.optics.margin_um(cell.x_px, cell.y_px) >= CELL_WINDOW_UM / 2

    def _capture(self, stack: list[Shot], cell: Detection) -> bool:
        """False if its picture shows that it is a recorded cell after all."""
        first = stack[0]
        place_um = first.place_um(cell.x_px, cell.y_px)
        landmark = landmark_at(first.image, cell.x_px, cell.y_px, first.optics.um_per_px)
        if self._places.has_cell_like(landmark):
            return False
        focus = self._focuser.focus(stack, cell.x_px, cell.y_px, doubtful=cell.score < SURE_SCORE)
        self._places.add_cell(place_um, landmark)
        self._queue.add_cell(Capture(focus, cell, place_um))
        return True
