"""A brief look at the film's tail, where platelet clumps gather.

It only takes frames at the predicted focus. It never searches in Z, so a tail that lies off that
prediction, or outside the oil, goes unseen, and the result says how many fields were looked at.
"""

import numpy as np

from smearscan.analysis.film.findings import Platelet
from smearscan.analysis.locating.film import locate_film
from smearscan.analysis.record.events import AreaChosen
from smearscan.analysis.record.film_keeper import AssessedField
from smearscan.analysis.record.film_rows import platelet_rows, red_cell_rows
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.scan.film_frames import FilmFrames

TAIL_FIELDS = 4
MOST_FRAMES = 7
STEP_ON_UM, STEP_BACK_UM = 2000, 1000  # from film that is still a monolayer, and from bare glass
TAIL_THICKNESS = 0.75  # in monolayers: where red cells part into islands
HEAD_THICKNESS = 1.6  # then the tail lies the other way, too far off for a brief look
MOST_FOCUS_ERROR_UM = 10  # of the prediction. The objective has at least ten times that to spare


class TailLook:
    def __init__(self, rig: Rig, autofocus: Autofocus, frames: FilmFrames) -> None:
        self._rig, self._autofocus, self._frames = rig, autofocus, frames

    def look(self, area: AreaChosen) -> None:
        """Ends at the first clump."""
        if (tail_x_um := area.tail_x_um) is None:
            return
        standard, tailward = self._autofocus.standard, float(np.sign(tail_x_um - area.start_x_um))
        # A film is longest along its middle, which is also where its focus was measured furthest.
        x_um, y_um = tail_x_um, float(np.mean(area.y_um))
        fields = 0
        for _ in range(MOST_FRAMES):
            if not (shot := self._look_at(x_um, y_um)):
                return
            thickness = 0 if standard.is_glass(shot) else standard.thickness(shot)
            if thickness > HEAD_THICKNESS:
                return
            if not fields and not 0 < thickness < TAIL_THICKNESS:
                x_um += tailward * (STEP_ON_UM if thickness else -STEP_BACK_UM)
                continue
            fields += 1
            if self._shows_a_clump(shot) or fields == TAIL_FIELDS:
                return
            y_um += 1.2 * self._rig.optics.field_um[1]

    def _look_at(self, x_um: float, y_um: float) -> Shot | None:
        """None where the stage or the objective should not go."""
        rig, film = self._rig, self._autofocus.surface.predict(x_um, y_um)
        is_known = film.error_um < MOST_FOCUS_ERROR_UM and film.z_um < rig.envelope.ceiling_um(x_um, y_um)
        if not (is_known and rig.motion.can_reach(x_um, y_um)):
            return None
        self._autofocus.start_toward(x_um, y_um)
        self._frames.work_while_moving(rig.motion)
        return rig.look()

    def _shows_a_clump(self, shot: Shot) -> bool:
        """Records the frame, unless it is too blurred to show one."""
        if self._autofocus.standard.coarse_blur(shot) > self._rig.profile.thresholds.unsearchable_blur:
            return False
        image, um_per_px = shot.shading.correct(shot.image), shot.optics.um_per_px
        found = locate_film(image, um_per_px, shot.cells).clumps
        spots = np.column_stack([found.x_px, found.y_px, found.diameter_um]).tolist()
        clumps = platelet_rows([Platelet(x, y, diameter_um, clump=True) for x, y, diameter_um in spots])
        field = AssessedField(image, um_per_px, red_cell_rows([]), clumps, "the tail")
        self._frames.keep(shot, field, at_tail=True, clumps_only=True)
        return bool(spots)
