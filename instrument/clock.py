"""Time, injected so that a simulated rig can skip its waits."""

import time
from typing import Protocol


class Clock(Protocol):
    def now_s(self) -> float: ...

    def sleep(self, seconds: float) -> None: ...


class WallClock:
    def __init__(self, start_s: float = 0.0) -> None:
        self._origin_s = time.perf_counter() - start_s

    def now_s(self) -> float:
        return time.perf_counter() - self._origin_s

    def sleep(self, seconds: float) -> None:
        time.sleep(max(seconds, 0.0))
