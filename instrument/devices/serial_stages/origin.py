"""Whether a controller's readings still mean what they did when the limits were taught."""

import hashlib
from contextlib import suppress
from pathlib import Path

from smearscan.instrument.devices.serial_stages.dialect import Place
from smearscan.instrument.devices.serial_stages.faults import OriginLost

SWITCHED_ON = "its controller has been switched off or reset since it was last used"


class Origin:
    """A loss is noted in `folder`, since a reset controller that has moved looks like any other."""

    def __init__(self, axes: str, port: str, folder: Path | None) -> None:
        self._axes = axes
        self._stem = folder and folder / hashlib.sha256(port.lower().encode()).hexdigest()[:16]
        self._causes = {axis: cause for axis in axes if (cause := self._recall(f"{axis}-lost")) is not None}

    def known(self, axes: str) -> bool:
        return not any(axis in self._causes for axis in axes)

    def require(self, axes: str) -> None:
        for axis in axes:
            if axis in self._causes:
                raise OriginLost(self._causes[axis] or SWITCHED_ON)

    def lose(self, cause: str, axes: str | None = None) -> None:
        for axis in axes or self._axes:
            self._note(f"{axis}-lost", self._causes.setdefault(axis, cause))

    def find(self, axes: str) -> None:
        for axis in axes:
            self._causes.pop(axis, None)
            self._note(f"{axis}-lost", None)

    def check_first_reading(self, reading_um: Place) -> None:
        """Controllers start at zero. Z is left out if it can be, since it may have been retracted since."""
        at_zero = not any(reading_um[axis] for axis in self._axes[:2])
        if at_zero and self._recall("left-at") != repr(reading_um):
            self.lose(SWITCHED_ON)
        self._note("left-at", None)

    def leave_at(self, reading_um: Place) -> None:
        if not any(reading_um[axis] for axis in self._axes[:2]):
            self._note("left-at", repr(reading_um))

    def _recall(self, name: str) -> str | None:
        with suppress(OSError):
            if self._stem:
                return self._stem.with_suffix(f".{name}").read_text(encoding="utf-8", errors="replace")
        return None

    def _note(self, name: str, text: str | None) -> None:
        if self._stem is None:
            return
        path = self._stem.with_suffix(f".{name}")
        with suppress(OSError):  # a full disk must not keep the objective from being retracted
            if text is None:
                path.unlink(missing_ok=True)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
