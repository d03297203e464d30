"""Whether a controller's readings still mean what they did when the limits were taught."""

import json

from smearscan.instrument.devices.serial_stages.dialect import Dialect, Place
from smearscan.instrument.devices.serial_stages.faults import OriginLost

SWITCHED_ON = "its controller has been switched off or reset since it was last used"
MOVED_OR_RESET = "it reads otherwise than when it was last used, so it was reset or moved by hand"


class Origin:
    """A loss is noted, since a reset controller that has moved looks like any other."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect, self._axes, self._notes = dialect, dialect.axes, dialect.notes
        causes = {axis: self._notes.recall(f"{axis}-lost") for axis in self._axes}
        self._causes = {axis: cause for axis, cause in causes.items() if cause is not None}
        self._last_known = self._notes.recall("last-known")

    def known(self, axes: str) -> bool:
        return not any(axis in self._causes for axis in axes)

    def only_in_doubt(self, axes: str) -> bool:
        """It may just have been moved, which whoever did it will know."""
        return {self._causes[axis] for axis in axes if axis in self._causes} == {MOVED_OR_RESET}

    def require(self, axes: str) -> None:
        for axis in axes:
            if axis in self._causes:
                raise OriginLost(self._causes[axis] or SWITCHED_ON)

    def lose(self, cause: str, axes: str | None = None) -> None:
        for axis in axes or self._axes:
            if self._causes.get(axis, MOVED_OR_RESET) == MOVED_OR_RESET:  # else the first cause stands
                self._causes[axis] = cause
            self._notes.keep(f"{axis}-lost", self._causes[axis])

    def find(self, axes: str) -> None:
        for axis in axes:
            self._causes.pop(axis, None)
            self._notes.keep(f"{axis}-lost", None)

    def note_places(self, *places_um: Place) -> None:
        """Where it stands, or the ends of its moves: a program that is killed leaves it between those."""
        spans_um = {}
        for axis in self._axes:
            if values_um := [place_um[axis] for place_um in places_um if axis in place_um]:
                spans_um[axis] = min(values_um), max(values_um)
        self._notes.keep("last-known", json.dumps(spans_um))

    def check_first_reading(self, reading_um: Place) -> None:
        """Firmware wakes at zero, or at a home position of its own, wherever the stage stands."""
        dialect, changed = self._dialect, self._changed_axes(reading_um)
        # Z is left out if it can be, since it may have been retracted since.
        at_zero = dialect.reads_zero({axis: reading_um[axis] for axis in self._axes[:2]})
        if dialect.was_restarted or (at_zero and changed != ""):
            self.lose(SWITCHED_ON)
        elif changed and not self._moved_by_joystick(changed, reading_um):
            self.lose(MOVED_OR_RESET)
        self.note_places(reading_um)

    def _changed_axes(self, reading_um: Place) -> str | None:
        """None if it has not been met before."""
        if self._last_known is None:
            return None
        try:
            spans_um = json.loads(self._last_known)
            slack_um = {axis: drive.tolerance_um for axis, drive in self._dialect.drives.items()}
            return "".join(
                axis
                for axis, um in reading_um.items()
                if not spans_um[axis][0] - slack_um[axis] <= um <= spans_um[axis][1] + slack_um[axis]
            )
        except ValueError, LookupError, TypeError:  # cut short by a power cut, or of other axes
            return self._axes

    def _moved_by_joystick(self, changed: str, reading_um: Place) -> bool:
        """A restart would have zeroed Z as well."""
        z_was_kept = "z" in reading_um and "z" not in changed and abs(reading_um["z"]) > 10
        return self._dialect.HAS_JOYSTICK and z_was_kept
