"""Checking by known places that the stage's coordinates still hold."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.errors import HardwareError
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.slide.checks import find_again
from smearscan.instrument.slide.places import KnownPlaces, Place

STAGE_ERROR_UM = 12  # a smaller shift is the stage's own scatter
SEARCH_RINGS = 2  # of fields, which reach a slip of 200 µm
LANDMARKS_TO_TRY = 3


@dataclass(frozen=True)
class Slip:
    """The origin has been corrected for it."""

    shift_um: np.ndarray
    cell_numbers: list[int]  # of those captured after it, whose places were out by the shift


class Bearings:
    def __init__(self, rig: Rig, autofocus: Autofocus, places: KnownPlaces) -> None:
        self._rig, self._autofocus, self._places = rig, autofocus, places

    @property
    def nearest_place_um(self) -> float:
        """How far `check` would have to go."""
        here_um = self._rig.motion.position_um[:2]
        return min((float(np.hypot(*(place.at_um - here_um))) for place in self._nearest()), default=0.0)

    def check(self) -> Slip | None:
        """Looks at the nearest confirmed place."""
        self._places.confirm_first()
        if not self._nearest():
            return None
        if (shift_um := self._find_slide()) is None:
            raise HardwareError(
                "Stage: the film is no longer where it was, so the stage has lost steps or the slide has "
                "slipped. Run `smearscan home`, and seat the slide as it was."
            )
        return self._move_places_since_slip(shift_um if self._take_up(shift_um) else None)

    def find_slide_again(self) -> bool:
        """In a later sitting, by the first places recorded, which no slip can have come before."""
        self._places.confirm_first(LANDMARKS_TO_TRY)
        if (shift_um := self._find_slide()) is not None:
            self._take_up(shift_um)
        return shift_um is not None

    def find_earlier_slip(self) -> Slip | None:
        """One that the sitting before ended without noticing."""
        off_um = None
        if since := self._places.unconfirmed:
            off_um = self._offset_um(since[-1], since[-1].at_um, SEARCH_RINGS)
        slipped = off_um is not None and np.hypot(*off_um) > STAGE_ERROR_UM
        return self._move_places_since_slip(-off_um if slipped and off_um is not None else None)

    def _find_slide(self) -> np.ndarray | None:
        """How far it lies from its coordinates. None if no confirmed place is to be found.

        One place can be misplaced, or have a lookalike nearby. So any that is where it was rules a slip out.
        """
        places, shifts_um = self._nearest(), list[np.ndarray]()
        for place in places:
            if (shift_um := self._offset_um(place, place.at_um)) is not None:
                if np.hypot(*shift_um) <= STAGE_ERROR_UM:
                    return shift_um
                shifts_um.append(shift_um)
        if shifts_um or not places:
            return shifts_um[0] if shifts_um else None
        first, *others = places
        shift_um = self._offset_um(first, first.at_um, SEARCH_RINGS)
        if (
            shift_um is None
            or not others
            or any(self._is_at(other, other.at_um + shift_um) for other in others)
        ):
            return shift_um
        return None

    def _take_up(self, shift_um: np.ndarray) -> bool:
        if slipped := bool(np.hypot(*shift_um) > STAGE_ERROR_UM):
            self._rig.motion.shift_origin(*shift_um)
        return slipped

    def _move_places_since_slip(self, shift_um: np.ndarray | None) -> Slip | None:
        slip = None
        if shift_um is not None:
            since = self._places.unconfirmed
            since = since[bisect_left(since, True, key=lambda place: not self._is_at(place, place.at_um)) :]
            self._places.move(since, -shift_um)
            slip = Slip(shift_um, [place.cell_number for place in since if place.cell_number])
        self._places.confirm_all()
        return slip

    def _is_at(self, place: Place, at_um: np.ndarray) -> bool:
        off_um = self._offset_um(place, at_um)
        return off_um is not None and bool(np.hypot(*off_um) <= STAGE_ERROR_UM)

    def _offset_um(self, place: Place, from_um: np.ndarray, rings: int = 0) -> np.ndarray | None:
        return find_again(self._rig, self._autofocus, place.landmark, from_um, rings)

    def _nearest(self) -> list[Place]:
        return self._places.nearest_confirmed(self._rig.motion.position_um[:2], LANDMARKS_TO_TRY)
