"""Focusing on a field, which feeds the focus surface, and telling a bad place from a bad rig."""

import math
from collections.abc import Callable
from dataclasses import replace

from smearscan.analysis.record.events import FocusMeasured
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.errors import HardwareError
from smearscan.instrument.focus.peak import Peak, climb
from smearscan.instrument.focus.rocking import Rocking
from smearscan.instrument.focus.standard import FilmStandard
from smearscan.instrument.focus.surface import FocusSurface

# Steps and errors follow the depth of field: 0.5 µm under oil, and about 8 µm at 10×.
FIELD_STEP_UM = 1.2
SURVEY_STEP_UM = 8.0
LONGEST_FIRST_STEP_UM = 6.0
FIELD_PROMINENCE = 0.2  # of the focus score; its noise on bare glass is a quarter of that
FIELD_POWER = 4
ROUGH_ERROR_UM = 0.6

BLURRED_FOR_S = 1.5  # cells can still be found in such frames, but the oil may be gone
FAILURES_IN_A_ROW = 2


class Autofocus:
    def __init__(self, rig: Rig, on_measured: Callable[[FocusMeasured], None] = lambda event: None) -> None:
        self._rig, self._limits = rig, rig.profile.thresholds
        self._on_measured = on_measured
        self.surface = FocusSurface(lambda: rig.motion.lifted_um)
        self.standard = FilmStandard(self._limits)
        self.rocking = Rocking()
        self.oil_lags = 0  # times that the picture came back just by waiting
        self._failures = 0
        self._blurred_since_s = math.inf
        self._last_good_um: tuple[float, float] | None = None

    def predict_um(self, x_um: float, y_um: float) -> float:
        return min(self.surface.predict(x_um, y_um).z_um, self._rig.envelope.ceiling_um(x_um, y_um))

    def look_at(self, x_um: float, y_um: float) -> Shot:
        self.start_toward(x_um, y_um)
        return self._rig.look()

    def look_from(self, z_um: float) -> Shot:
        """Here, at that height or the ceiling. The ceiling shifts a little with each frame that feeds it."""
        x_um, y_um, _ = self._rig.motion.position_um
        return self._rig.look(z_um=min(z_um, self._rig.envelope.ceiling_um(x_um, y_um)))

    def start_toward(self, x_um: float, y_um: float) -> None:
        x_um, y_um = self._rig.motion.nearest_reachable_um(x_um, y_um)
        self._rig.motion.start_move(x_um, y_um, self.predict_um(x_um, y_um))

    def too_blurred_to_search(self, shot: Shot) -> bool:
        if self.standard.is_glass(shot):
            return False
        blur = self.standard.coarse_blur(shot)
        if blur < self._limits.slight_blur:
            self._failures = 0
        if blur < self._limits.heavy_blur:
            self._blurred_since_s = math.inf
            return False
        self._blurred_since_s = min(self._blurred_since_s, shot.t_s)
        return blur > self._limits.unsearchable_blur or shot.t_s - self._blurred_since_s > BLURRED_FOR_S

    def start_on(self, shot: Shot, error_um: float) -> None:
        """Takes a frame in focus as the film's height, from which the objective's ceiling then follows."""
        shift_um = shot.z_um - self.surface.predict(shot.x_um, shot.y_um).z_um if len(self.surface) else 0
        self.record(shot.x_um, shot.y_um, shot.z_um, error_um, shift_um=shift_um)
        self._rig.envelope.follow(self.surface)
        self.standard.learn_film(shot)

    def focus_roughly(self, first: Shot) -> Shot:
        """The sharpest frame of the field, however poor: for finding the way, before the film is known."""
        best, peak = self.climb_field(first, self._first_step_um(first))
        if peak:
            self._record_field(first, peak, max(0.12 * peak.bracket_um, ROUGH_ERROR_UM))
        return best

    def focus_field(self, first: Shot) -> Shot | None:
        """The field to about half a micrometre. None on glass, or where it will not come sharp.

        Raises HardwareError if a place that was sharp before no longer is.
        """
        if self.standard.is_glass(first):
            return None
        if self._is_near_focus(first):
            self.record(first.x_um, first.y_um, first.z_um, 0.4 * self._fine_step_um)
            return first
        best = self._climb_to_sharp(first)
        if best is None:
            self._note_failure(first)
        return best

    def climb_field(
        self, first: Shot, step_um: float, will_do: Callable[[Shot], bool] = lambda shot: False
    ) -> tuple[Shot, Peak | None]:
        """A wide climb is followed by a finer one, unless the frame at its peak `will_do`."""
        best, fine_um = first, self._fine_step_um

        def score_at(z_um: float) -> float:
            nonlocal best
            shot = self.look_from(z_um)
            best = max(best, shot, key=lambda each: each.quality.focus_score)
            return shot.quality.focus_score

        reach_um = self._rig.profile.focus.working_distance_um * (1.2 if self._rig.surveying else 0.5)
        bounds_um = first.z_um - reach_um, self._rig.envelope.ceiling_um(first.x_um, first.y_um)
        scores = {first.z_um: first.quality.focus_score}
        peak = climb(score_at, scores, step_um, bounds_um, FIELD_PROMINENCE, reach_um / 4, FIELD_POWER)
        while peak and peak.bracket_um > 4 * fine_um:
            step_um = max(peak.bracket_um / 7, fine_um)
            best = self.look_from(peak.z_um)  # a freak frame from the coarser pass is forgotten
            if will_do(best):
                return best, replace(peak, bracket_um=3 * fine_um)
            scores = {peak.z_um: best.quality.focus_score}
            peak = climb(score_at, scores, step_um, bounds_um, FIELD_PROMINENCE, power=FIELD_POWER)
        return best, peak if self.standard.shows_cells(best) else None

    def record(
        self,
        x_um: float,
        y_um: float,
        z_um: float,
        error_um: float,
        shift_um: float = 0,
        on_cell: bool = False,
        in_passing: bool = False,
    ) -> None:
        point = FocusMeasured(
            t_s=self._rig.clock.now_s(),
            x_um=x_um,
            y_um=y_um,
            z_um=z_um,
            error_um=error_um,
            shift_um=shift_um,
            on_cell=on_cell,
            in_passing=in_passing,
            lifted_um=self._rig.motion.lifted_um,
        )
        self.surface.add(point)
        self._failures, self._blurred_since_s, self._last_good_um = 0, math.inf, (x_um, y_um)
        self._on_measured(point)

    @property
    def _fine_step_um(self) -> float:
        return SURVEY_STEP_UM if self._rig.surveying else FIELD_STEP_UM

    def _first_step_um(self, shot: Shot) -> float:
        return max(self._fine_step_um, min(1.2 * self.standard.coarse_blur(shot), LONGEST_FIRST_STEP_UM))

    def _is_sharp(self, shot: Shot) -> bool:
        return self.standard.coarse_blur(shot) <= self._limits.heavy_blur

    def _is_near_focus(self, shot: Shot) -> bool:
        standard, limits = self.standard, self._limits
        most_blur = limits.in_focus_blur / 3 if self._rig.surveying else limits.near_focus_blur
        return standard.coarse_blur(shot) < limits.slight_blur and standard.fine_blur(shot) < most_blur

    def _climb_to_sharp(self, first: Shot) -> Shot | None:
        best, peak = self.climb_field(first, self._first_step_um(first), self._is_near_focus)
        if not (peak and self._is_sharp(best)):
            self.look_from(best.z_um if peak else first.z_um)
            if not self._rig.wait_for_oil(self._is_sharp):
                return None
            first = self._rig.look()
            best, peak = self.climb_field(first, self._first_step_um(first))
            if not (peak and self._is_sharp(best)):
                return None
            self.oil_lags += 1
        self._record_field(first, peak, 0.12 * peak.bracket_um)
        return best

    def _record_field(self, shot: Shot, peak: Peak, error_um: float) -> None:
        expected = self.surface.predict(shot.x_um, shot.y_um)
        jump_um = peak.z_um - expected.z_um
        if jumped := abs(jump_um) > 4 * expected.error_um + 2 * self._fine_step_um:
            self._rig.waiter.on_passing_fault(f"Focus jumped by {jump_um:.1f} µm.")
        self.record(shot.x_um, shot.y_um, peak.z_um, error_um, shift_um=jump_um if jumped else 0)

    def _note_failure(self, failed: Shot) -> None:
        """Goes back to a place that was good, to learn whether this place or the rig is at fault."""
        self._failures += 1
        if self._failures < FAILURES_IN_A_ROW:
            return
        # The last good place may have had only the oil that clung to the objective.
        for place_um in dict.fromkeys(filter(None, (self._last_good_um, self.standard.learnt_at_um))):
            good = self.look_at(*place_um)
            if self._is_sharp(good) or self._climb_to_sharp(good):
                self._failures, self._last_good_um = 0, place_um
                self.start_toward(failed.x_um, failed.y_um)
                return
        raise HardwareError(
            "Focus: the film is no longer sharp at any height, even where it was before. Check the oil for "
            "loss or a bubble."
        )
