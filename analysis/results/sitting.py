"""One spell of counting into a run folder, which leaves a result however it ends."""

from contextlib import ExitStack, suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from smearscan.analysis.methods.base import Method
from smearscan.analysis.record.cell_counter import CellCounter
from smearscan.analysis.record.events import RunEnded, RunStarted, Status
from smearscan.analysis.record.recorder import Listener, RunRecorder
from smearscan.analysis.results.differential import Result, result_of
from smearscan.analysis.results.film_files import write_film_table
from smearscan.analysis.results.report.page import write_report
from smearscan.analysis.results.result_files import write_tables


class Sitting:
    """Use it in a `with` block. Leaving the block ends a run that was not finished."""

    def __init__(self, recorder: RunRecorder, method: Method) -> None:
        self.recorder = recorder
        self.run = recorder.run
        with ExitStack() as on_failure:
            on_failure.callback(recorder.close)
            self.counter = CellCounter(recorder, method)
            on_failure.pop_all()

    @classmethod
    def create(
        cls, folder: Path, started: RunStarted, method: Method, on_event: Listener | None = None
    ) -> Self:
        return cls(RunRecorder.create(folder, started, on_event), method)

    @classmethod
    def reopen(cls, folder: Path, method: Method, on_event: Listener | None = None) -> Self:
        """Changes nothing that was recorded. Append `RunResumed` to go on."""
        return cls(RunRecorder.reopen(folder, on_event), method)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        try:
            if self.run.ended is None and self.recorder.has_appended:
                with suppress(OSError):  # the log then reads as interrupted, which is true
                    if isinstance(error, KeyboardInterrupt):
                        self.finish(self.run.last_t_s, "stopped", "stopped by the operator")
                    else:
                        self.finish(self.run.last_t_s, "failed", str(error or "") or "the run broke off")
        finally:
            self.recorder.close()

    def finish(self, t_s: float, status: Status, reason: str = "") -> Result:
        """Ends the sitting and writes the results. Their status is `short` if the count is not full."""
        if status != "failed":  # the disk may be full, and the resume labels them again
            self.counter.relabel(t_s)
        self.counter.raise_slide_flags(t_s)
        self.recorder.append(RunEnded(t_s=t_s, status=status, reason=reason))
        with self.recorder.holding_review() as run:
            run.refresh_lab()
            result = result_of(run)
            write_film_table(run)
            write_tables(run, result)
            write_report(run, result)
        return result
