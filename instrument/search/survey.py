"""`survey`: find cells through a low-power objective, for the oil objective to visit."""

from dataclasses import replace

import numpy as np

from smearscan.instrument.config.profile import Profile
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.errors import HardwareError
from smearscan.instrument.focus.autofocus import SURVEY_STEP_UM, Autofocus
from smearscan.instrument.search.glide import SPARE_TIME
from smearscan.instrument.search.seen import Search
from smearscan.instrument.search.sweep import Sweep, why_not_sweep
from smearscan.instrument.search.tile import Tile
from smearscan.instrument.slide.checks import check_calibration, focus_exactly
from smearscan.instrument.slide.first_focus import find_first_focus
from smearscan.instrument.slide.monolayer import walk_to

SURPLUS = 1.2  # another lane costs far less than another change of objective
SIGHTINGS_PER_CELL = 1.55  # one frame gives the density to a fifth, and not all that it shows are cells
FILM_WIDTH_UM = 16_000
PLACING_ERROR_UM = 12  # at the rim of a low-power field, from the calibration's last half percent


def why_not_survey(profile: Profile) -> str | None:
    if profile.turret is None:
        return "it needs a `turret` with a low-power objective"
    if profile.calibration is None or profile.calibration.survey_objective is None:
        return "its low-power objective is not calibrated; run `smearscan calibrate`"
    return None


class Survey(Sweep):
    phase = "Surveying"
    most_mm2 = 60.0
    _width_um: float | None = None

    def goal(self, needed: int) -> int:
        return round(SURPLUS * needed)

    def begin(self, needed: int = 0) -> float:
        whole = None if self._rig.surveying else self._to_low_power()
        widest_um = super().begin() - PLACING_ERROR_UM
        if whole and self._width_um is None:
            self._width_um = self._plan_lanes(whole, widest_um, needed)
        return self._width_um or widest_um

    def end(self, sighted_um: np.ndarray) -> Search:
        rig = self._rig
        if not len(sighted_um):
            return self
        if not (rig.profile.turret and rig.profile.turret.survey_dry):
            rig.use_objective(survey=False)
            return self
        rig.require("Put a drop of oil on the slide, under the objective.")
        rig.use_objective(survey=False)
        on_film_um = sighted_um[np.hypot(*(sighted_um - np.median(sighted_um, axis=0)).T).argmin()]
        # A dry lens sees a film through the slide too, so its sight is no licence for the oil objective.
        x_um, y_um = rig.motion.nearest_reachable_um(*on_film_um)
        first = find_first_focus(rig, self._autofocus, (x_um, y_um)).shot
        film = walk_to(rig, self._autofocus, x_um, y_um) or first
        check_calibration(rig, self._autofocus, focus_exactly(rig, self._autofocus, film.x_um, film.y_um))
        return search_under_oil(rig, self._autofocus, self._anywhere)

    def more_careful(self) -> Search:
        return search_under_oil(self._rig, self._autofocus, self._anywhere)

    def _plan_lanes(self, shot: Shot, widest_um: float, needed: int) -> float:
        """Searching a low-power frame can take longer than the stage does to cross it.

        So a lane is only as wide as should fill the count, and the first glide is paced by a timed frame.
        """
        began_s = self._rig.clock.now_s()
        per_um2 = (len(shot.cells) + 1) / np.prod(shot.optics.field_um)
        search_s = self._rig.clock.now_s() - began_s
        enough_um = SIGHTINGS_PER_CELL * needed / (per_um2 * FILM_WIDTH_UM)
        width_um = widest_um if self._anywhere else float(np.clip(enough_um, widest_um / 3, widest_um))
        search_s *= SPARE_TIME * width_um / widest_um
        self._rates = replace(self._rates, searches_per_s=1 / (search_s + 1e-6))
        return width_um

    def _to_low_power(self) -> Shot:
        """Over film that the oil objective has just seen, which is what low power's standard is learnt on."""
        rig, autofocus = self._rig, self._autofocus
        x_um, y_um, _ = rig.motion.position_um
        rig.use_objective(survey=True)
        rig.take_blank()
        best, peak = autofocus.climb_field(autofocus.look_at(x_um, y_um), 2 * SURVEY_STEP_UM)
        if peak is None:
            raise HardwareError("Focus: the film was not found at low power. Run `smearscan calibrate`.")
        autofocus.record(x_um, y_um, peak.z_um, 0.08 * peak.bracket_um)
        autofocus.standard.learn_film(best)
        return best


def search_under_oil(rig: Rig, autofocus: Autofocus, anywhere: bool) -> Search:
    """For a slide that has been oiled, which a dry objective must not meet."""
    return (Tile if why_not_sweep(rig.profile) else Sweep)(rig, autofocus, anywhere)
