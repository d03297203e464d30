"""Telling a passing fault from a lasting one."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from smearscan.instrument.clock import Clock
from smearscan.instrument.errors import HardwareError, Stopped

PATIENCE_S = 3.0
PAUSE_S = 0.2
CLOSING_S = 5.0  # for a driver to let go, before we leave without it


class Waiter:
    """Waits on devices and retries them, by the rig's clock, until the operator asks to stop."""

    def __init__(self, clock: Clock, stop: threading.Event | None = None) -> None:
        self.clock = clock
        self.stop = stop or threading.Event()
        self.on_passing_fault: Callable[[str], None] = lambda message: None

    def check_stop(self) -> None:
        if self.stop.is_set():
            raise Stopped

    def sleep_until(self, t_s: float) -> None:
        while (left_s := t_s - self.clock.now_s()) > 1e-6:
            self.check_stop()
            self.clock.sleep(min(left_s, 0.1))

    def retry[T](
        self, device: str, action: Callable[[], T], before_retry: Callable[[], object] = lambda: None
    ) -> T:
        """The action's result. `HardwareError` passes straight through: it is never worth a second try."""
        first_error: Exception | None = None
        give_up_s = self.clock.now_s() + PATIENCE_S
        while True:
            try:
                if first_error:
                    before_retry()
                result = action()
            except HardwareError, Stopped:
                raise
            except Exception as error:  # adapters and drivers raise all kinds
                if first_error and self.clock.now_s() >= give_up_s:
                    raise HardwareError(_sentence(device, error)) from error
                first_error = first_error or error
                self.sleep_until(self.clock.now_s() + PAUSE_S)
            else:
                if first_error:
                    self.on_passing_fault(_sentence(device, first_error))
                return result


def unless_hung[T](device: str, action: Callable[[], T], limit_s: float) -> T:
    """The core's time-out does not cover a driver that blocks, and the run must still end safely."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(action())
        except Exception as error:
            future.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(limit_s)
    if not future.done():
        raise HardwareError(f"{device}: its driver has not answered for {limit_s:.0f} s. Reconnect it.")
    return future.result()


def _sentence(device: str, error: Exception) -> str:
    return f"{device}: {str(error).strip().rstrip('.') or type(error).__name__}."
