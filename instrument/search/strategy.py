"""What a search strategy is given, and what it yields."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from smearscan.instrument.devices.rig import Rig, Shot
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.operator import Operator
from smearscan.instrument.search.track import Track

OVERLAP_UM = 6  # enough of any nucleus then shows in one frame or the next


@dataclass(frozen=True)
class Sighting:
    """Something that may be a cell. `stack` holds frames of it, if the stage is still there."""

    x_um: float
    y_um: float
    stack: list[Shot] | None = None


class Count(Protocol):
    """The scan, as a strategy sees it."""

    def wanted(self) -> int:
        """Leukocytes still to capture, spares included."""

    def needed(self) -> int:
        """The same without the spares, which are not worth more searching."""

    def check_time(self) -> None: ...

    def check_not_barren(self, track: Track) -> None:
        """To be asked between lanes, when no sighting is waiting."""

    def check_bearings(self) -> None:
        """Makes sure that the stage has not lost steps, if that is quick to do from here."""

    def announce(self, phase: str) -> None: ...

    def keep_field(self, shot: Shot) -> None: ...


@dataclass(frozen=True)
class Search:
    rig: Rig
    autofocus: Autofocus
    track: Track
    count: Count
    operator: Operator
    pending_um: np.ndarray  # sighted earlier, and not yet visited

    def in_monolayer(self, shot: Shot) -> bool:
        return self.autofocus.standard.in_monolayer(shot, self.rig.surveying)


Sightings = Generator[Sighting, None, None]
Strategy = Callable[[Search], Sightings]
