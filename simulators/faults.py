"""Which faults are in force, and when."""

import math
from collections.abc import Iterable

from smearscan.simulators.clock import RigClock
from smearscan.simulators.spec import FaultKind, FaultSpec


def end_s(fault: FaultSpec) -> float:
    return math.inf if fault.for_s is None else fault.at_s + fault.for_s


class Faults:
    """Faults timed before the clock's start struck in an earlier part of the run, and are mended."""

    def __init__(self, faults: Iterable[FaultSpec], clock: RigClock, start_s: float) -> None:
        self._clock = clock
        self._faults = sorted(
            (fault for fault in faults if fault.at_s >= start_s), key=lambda fault: fault.at_s
        )
        self._untaken = list(self._faults)

    def active(self, kind: FaultKind, t_s: float | None = None) -> bool:
        t_s = self._clock.now_s() if t_s is None else t_s
        return any(fault.kind == kind and fault.at_s <= t_s < end_s(fault) for fault in self._faults)

    def take(self, kind: FaultKind) -> bool:
        """True once for each strike: for faults that are an event rather than a state."""
        for fault in self._untaken:
            if fault.kind == kind and fault.at_s <= self._clock.now_s():
                self._untaken.remove(fault)
                return True
        return False

    def of(self, *kinds: FaultKind) -> list[FaultSpec]:
        return [fault for fault in self._faults if fault.kind in kinds]
