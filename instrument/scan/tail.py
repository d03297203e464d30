"""A brief look at the film's tail, where platelet clumps gather.

It focuses at most once, on film that is in sight. A tail that lies far off the predicted focus, or outside
the oil, goes unseen, and the result says how many fields were looked at.
"""

import math

import numpy as np

from smearscan.analysis.film.field import assess_field
from smearscan.analysis.record.events import AreaChosen
from smearscan.analysis.record.film_keeper import AssessedField
from smearscan.instrument.devices.kinematics import travel_s
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.scan.film_frames import FilmFrames

PLAINLY_CLUMPED = 5  # clumps, which make the look needless. A reviewer may dismiss fewer as stain deposit
TAIL_FIELDS = 4
MOST_FRAMES = 7
LONGEST_TRAVEL_UM = 19_000  # the look may take as long as this does: 2.8 s at 7 mm/s
# The tail's place is guessed from the monolayer's thick side, and on simulated films the guess falls short.
# A long guess means that no thinning was seen, and falls shorter.
FURTHER = ((3500, 5500), (1.6, 2.0))  # by the guess, in µm
# Steps, as shares of the way from the monolayer: on from film that is still whole, and back from bare glass.
STEP_ON = ((0.65, 0.9), (0.15, 0.45))  # by the thickness there
STEP_BACK = 0.25
TAIL_THICKNESS = 0.65  # in monolayers. One field of monolayer varies by about 0.14
HEAD_THICKNESS = 1.6  # then the tail lies the other way, too far off for a brief look
MIDDLE_SHARE = 1 / 3  # of the film's width; toward its sides it ends sooner
MOST_FOCUS_ERROR_UM = 10  # of the prediction. An oil objective has ten times that to spare


class TailLook:
    def __init__(self, rig: Rig, autofocus: Autofocus, frames: FilmFrames) -> None:
        self._rig, self._autofocus, self._frames = rig, autofocus, frames
        self._until_s = rig.clock.now_s() + travel_s(LONGEST_TRAVEL_UM, rig.profile.stage)

    def look(self, area: AreaChosen) -> None:
        """Ends at the first clump, and at the first frame that is too blurred to show one."""
        if area.tail_x_um is None:
            return
        rig, standard = self._rig, self._autofocus.standard
        along_um = area.tail_x_um - area.start_x_um
        along_um *= float(np.interp(abs(along_um), *FURTHER))
        middle_um, reach_um = np.mean(area.y_um), MIDDLE_SHARE * np.ptp(area.y_um) / 2
        y_um = float(np.clip(rig.motion.position_um[1], middle_um - reach_um, middle_um + reach_um))
        step_um = math.copysign(1.2 * rig.optics.field_um[1], middle_um - y_um)
        fields = 0
        for _ in range(MOST_FRAMES):
            if not (shot := self._look_at(area.start_x_um + along_um, y_um)):
                return
            thickness = 0 if standard.is_glass(shot) else standard.thickness(shot)
            if thickness > HEAD_THICKNESS:
                return
            if not fields and not 0 < thickness < TAIL_THICKNESS:
                along_um *= 1 + (float(np.interp(thickness, *STEP_ON)) if thickness else -STEP_BACK)
                continue
            if thickness:
                if not fields and standard.coarse_blur(shot) > rig.profile.thresholds.heavy_blur:
                    shot = self._autofocus.focus_roughly(shot)
                fields += 1
                # There the locator finds about half of the simulator's clumps.
                is_blurred = standard.coarse_blur(shot) > rig.profile.thresholds.unsearchable_blur
                if is_blurred or self._shows_a_clump(shot) or fields == TAIL_FIELDS:
                    return
            y_um += step_um

    def _look_at(self, x_um: float, y_um: float) -> Shot | None:
        """None where the stage or the objective should not go, or there is no time to."""
        rig, film = self._rig, self._autofocus.surface.predict(x_um, y_um)
        is_known = film.error_um < MOST_FOCUS_ERROR_UM and film.z_um < rig.envelope.ceiling_um(x_um, y_um)
        away_s = travel_s(math.dist((x_um, y_um), rig.motion.position_um[:2]), rig.profile.stage)
        is_in_time = rig.clock.now_s() + away_s + rig.still_frame_s < self._until_s
        if not (is_known and is_in_time and rig.motion.can_reach(x_um, y_um)):
            return None
        self._autofocus.start_toward(x_um, y_um)
        self._frames.work_while_moving(rig.motion)
        return rig.look()

    def _shows_a_clump(self, shot: Shot) -> bool:
        """Records the frame."""
        image, um_per_px = shot.shading.correct(shot.image), shot.optics.um_per_px
        findings = assess_field(image, um_per_px, shot.cells, calibrated=True)
        self._frames.keep(shot, AssessedField.of(image, um_per_px, findings), at_tail=True, clumps_only=True)
        return any(each.clump for each in findings.platelets)
