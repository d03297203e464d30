"""Rising to a film of unknown height, a step at a time, with each step earned by what the camera sees."""

import math

from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.slide.evidence import Evidence
from smearscan.instrument.slide.wedge import LEAST_RED_CELLS

STEPS_PER_WORKING_DISTANCE = 3.5  # two steps past focus are then still well clear
FALLEN = 0.3  # of the highest unevenness so far, at every place that is tried
LEAST_STEP_UM = 10  # a shorter one would show nothing new
PLAIN_FALL_OVER_NOISE = 100  # a film within 100 µm of focus has more
MOST_RIMS = 3
GROWN = 2.5  # the last steps to focus each multiply the unevenness by more
FINER_STEPS = 2.5
STARK_CONTRAST = 0.25  # film a step from focus has under 0.05, and a bubble's rim 0.5
MOST_STARK_LOOKS = 4  # about 3 s, in which a bubble may pass


class Approach:
    def __init__(self, rig: Rig, autofocus: Autofocus, evidence: Evidence) -> None:
        self._rig, self._autofocus, self.evidence = rig, autofocus, evidence
        self._step_um = rig.profile.focus.working_distance_um / STEPS_PER_WORKING_DISTANCE
        self._sights: list[tuple[float, Shot]] = []  # one for each step, with its unevenness
        self.highest_um = rig.envelope.blind_limit_um
        self._stark_looks = 0
        self._climbed_in_vain_at = 0.0  # unevenness
        # Even the blind stretch is watched: a thick slide's film lies in it, as may any after a knob turn.
        self._z_um = rig.envelope.far_um + self._step_um

    @property
    def is_blocked(self) -> bool:
        return self._stark_looks == MOST_STARK_LOOKS

    def rise(self) -> Shot | None:
        """A frame in focus. None if no film was shown to be near, or none came into focus."""
        if self._rig.surveying:  # a low-power objective cannot reach the slide within the limit
            self.evidence.earned_um = math.inf
        for _ in range(MOST_RIMS + 1):
            found, has_fallen = self._rise_until_fall()
            if not (has_fallen and self._sights):
                return found
            # Focus should lie behind us. A passing bubble spoils one climb.
            _, highest = max(self._sights, key=lambda sight: sight[0])
            if found := self._climb_again(highest) or self._climb_again(highest):
                return found
            if self._rig.look().quality.contrast > STARK_CONTRAST:
                return None
            # Nothing comes into focus near it, so that place is the rim of a hole.
            rim_um = highest.x_um, highest.y_um
            self._sights = [(seen, shot) for seen, shot in self._sights if (shot.x_um, shot.y_um) != rim_um]
        return None

    def _rise_until_fall(self) -> tuple[Shot | None, bool]:
        """A frame in focus, if there is one, and whether the film's unevenness has fallen instead."""
        rig, evidence = self._rig, self.evidence
        while shot := self._look_for_film(z_um := self._z_um):
            if self._is_worth_a_climb(shot):
                if self._is_film(found := self._climb(shot)):
                    return found, False
                had_room = evidence.earned_um >= z_um + self._step_um / 2  # else focus may lie just ahead
                if had_room and not found and shot.quality.contrast > STARK_CONTRAST:
                    # Only a film at focus or a bubble looks so. A bubble would hide the film as we passed it.
                    self._sights.pop()
                    self._stark_looks += 1
                    if self.is_blocked:
                        return None, False
                    continue
                if not rig.surveying:  # at low power, the unevenness hardly grows
                    self._climbed_in_vain_at = self._sights[-1][0]
            next_um = min(z_um + self._step_um, rig.envelope.limit_um)
            if evidence.earned_um < z_um + LEAST_STEP_UM:
                evidence.earn_rise(z_um)
            if min(next_um, evidence.earned_um) < z_um + min(LEAST_STEP_UM, max(next_um - z_um, 1)):
                return None, False
            self._z_um = min(next_um, evidence.earned_um)
        return None, True

    def _is_worth_a_climb(self, shot: Shot) -> bool:
        """A hole's rim has contrast from far off, and each climb costs a friction drive some height."""
        contrast, has_grown = shot.quality.contrast, self._sights[-1][0] > GROWN * self._climbed_in_vain_at
        return contrast > STARK_CONTRAST or (
            has_grown and contrast > self._rig.profile.thresholds.film_in_sight_contrast
        )

    def _is_film(self, shot: Shot | None) -> bool:
        """Under a narrow condenser, a false peak far short of focus can seem to show a few cells."""
        return shot is not None and (self._rig.surveying or len(shot.film.red_cells) >= LEAST_RED_CELLS)

    def _look_for_film(self, z_um: float) -> Shot | None:
        """Each step is at another place, so that no hole can hide the film. None once it is fading."""
        self._allow(z_um)
        self.highest_um = max(self.highest_um, z_um)
        bar = max([self.evidence.far_level, *(seen for seen, _ in self._sights)])
        is_blind = z_um <= self._rig.envelope.blind_limit_um
        least = FALLEN * (
            bar * (bar > PLAIN_FALL_OVER_NOISE) if is_blind else max(bar, self.evidence.least_at(z_um))
        )
        places_um = self.evidence.film_places_um
        for _ in set(places_um):
            places_um.append(places_um.pop(0))
            shot, seen = self.evidence.look(places_um[0], z_um)
            self._rig.diary.note("approach", z_um=z_um, over_noise=seen, contrast=shot.quality.contrast)
            if seen >= least:
                self._sights.append((seen, shot))
                return shot
        return None

    def _climb_again(self, shot: Shot) -> Shot | None:
        return self._climb(self._rig.look(shot.x_um, shot.y_um, shot.z_um))

    def _climb(self, shot: Shot) -> Shot | None:
        self._allow(shot.z_um + self._step_um)
        best, peak = self._autofocus.climb_field(shot, self._step_um / FINER_STEPS)
        self._rig.diary.note(
            "climb", z_um=best.z_um, sharpness=best.quality.coarse_sharpness, peak=bool(peak)
        )
        return best if peak else None

    def _allow(self, z_um: float) -> None:
        envelope = self._rig.envelope
        if min(z_um, self.evidence.earned_um) > envelope.blind_limit_um:
            envelope.close_in(min(z_um, self.evidence.earned_um))
        else:
            envelope.go_blind()
