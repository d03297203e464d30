"""The rig's clock, which can skip waits."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from smearscan.simulators.spec import ClockMode

_REAL_SLICE_S = 0.01


class RigClock:
    """Modelled hardware time, plus real computing time unless the mode is `hardware`.

    One thread at a time may sleep or simulate; any may read the time.
    """

    def __init__(self, mode: ClockMode, start_s: float = 0.0) -> None:
        self.mode = mode
        self._listeners: list[Callable[[], None]] = []
        # The clock's reading, and the wall time from which it runs on (None while it stands still).
        self._anchor: tuple[float, float | None] = (
            start_s,
            None if mode == "hardware" else time.perf_counter(),
        )

    def now_s(self) -> float:
        reading_s, since = self._anchor
        return reading_s if since is None else reading_s + time.perf_counter() - since

    def sleep(self, seconds: float) -> None:
        self.sleep_until(self.now_s() + max(seconds, 0.0))

    def sleep_until(self, t_s: float) -> None:
        if self.mode == "real":
            self._notify()
            while (left_s := t_s - self.now_s()) > 0:
                time.sleep(min(left_s, _REAL_SLICE_S))
                self._notify()
            return
        with self.simulating():
            self.skip_to(t_s)
            self._notify()

    def skip_to(self, t_s: float) -> None:
        """Moves the clock forward at once, in any mode."""
        self._anchor = (max(t_s, self.now_s()), None if self._anchor[1] is None else time.perf_counter())

    @contextmanager
    def simulating(self) -> Iterator[None]:
        """Leaves the simulator's own work out of the clock, unless the clock is real."""
        if self.mode != "computing" or self._anchor[1] is None:
            yield
            return
        self._anchor = (self.now_s(), None)
        try:
            yield
        finally:
            self._anchor = (self.now_s(), time.perf_counter())

    def on_tick(self, listener: Callable[[], None]) -> None:
        """Calls `listener` at the end of every wait, to bring its part of the world up to date."""
        self._listeners.append(listener)

    def _notify(self) -> None:
        for listener in self._listeners:
            listener()
