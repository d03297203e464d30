"""Feeds the core's acquisition thread one frame at a time, in step with a clock that skips."""

import queue
import threading
from collections.abc import Callable, Iterator, Mapping

_POLL_S = 0.002


class LockStep:
    def __init__(self) -> None:
        self.running = True
        self._jobs: queue.SimpleQueue[Callable[[], Mapping]] = queue.SimpleQueue()
        self._stored = threading.Semaphore(0)
        self._thread: threading.Thread | None = None

    def frames(self) -> Iterator[Mapping]:
        """For the core's thread to iterate. The core stores each frame before it asks for the next."""
        self._thread = threading.current_thread()
        # The core tells a Python camera nothing when a sequence stops: it only sets this event on its thread.
        stop = getattr(self._thread, "stop_event", threading.Event())
        try:
            while self.running and not stop.is_set():
                try:
                    job = self._jobs.get(timeout=_POLL_S)
                except queue.Empty:
                    continue
                yield job()
                self._stored.release()
        finally:
            self.running = False

    def hand_over(self, job: Callable[[], Mapping]) -> bool:
        """Waits until the job's frame is in the core's buffer. False once the sequence has ended."""
        self._jobs.put(job)
        while not self._stored.acquire(timeout=_POLL_S):
            if not self.running or (self._thread and not self._thread.is_alive()):
                self.running = False
                return False
        return True
