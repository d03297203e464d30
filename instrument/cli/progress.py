"""A scan as the terminal shows it."""

import signal
import sys
import threading
from collections.abc import Callable

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn

from smearscan.analysis.labels import COUNTED_LABELS
from smearscan.analysis.record.differential import Result
from smearscan.analysis.record.events import CellRecorded, Event, FaultNoticed, PhaseBegan, StretchSearched
from smearscan.instrument.operator import Operator
from smearscan.instrument.scan.session import Controls

LINE_EVERY_CELLS = 20


class Terminal(Operator):
    def __init__(self, target: int, counted: int = 0) -> None:
        self.present = bool(sys.stdin and sys.stdin.isatty())
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._progress = Progress(
            SpinnerColumn("line"),
            TextColumn("{task.description:<22}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[detail]}", markup=False),
            console=self._console,
            refresh_per_second=4,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._task = self._progress.add_task("Connecting", total=target, completed=counted, detail="")
        self._target, self._counted, self._searched_mm2 = target, counted, 0.0
        self._stop = threading.Event()
        self._asking = False

    def watch(self, scan: Callable[[Controls], Result]) -> Result:
        """Ctrl-C asks the scan to stop, so that it never lands in the middle of a move or a write."""
        signals = [
            getattr(signal, name)
            for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
            if hasattr(signal, name)
        ]
        earlier = {number: signal.signal(number, self._ask_to_stop) for number in signals}
        try:
            with self._progress:
                return scan(Controls(self, self._stop, self._show))
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)

    def confirm(self, request: str) -> bool:
        if not self.present:
            return False
        self._progress.stop()
        self._asking = True
        try:
            self._console.input(f"{request}\nPress Enter to go on, or Ctrl-C to stop. ", markup=False)
        except (EOFError, KeyboardInterrupt):
            return False
        finally:
            self._asking = False
            self._progress.start()
        return True

    def _ask_to_stop(self, *_: object) -> None:
        self._stop.set()
        if self._asking:
            raise KeyboardInterrupt

    def _show(self, event: Event) -> None:
        match event:
            case PhaseBegan():
                self._progress.update(self._task, description=event.phase)
                self._log(event, event.phase)
            case FaultNoticed():
                self._console.print(f"{event.t_s:6.1f} s  Got over a fault. {event.message}")
            case StretchSearched():
                self._searched_mm2 += event.width_um * abs(event.to_y_um - event.from_y_um) / 1e6
            case CellRecorded() if event.label in COUNTED_LABELS and self._counted < self._target:
                self._counted += 1
                if self._counted % LINE_EVERY_CELLS == 0:
                    self._log(event, f"{self._counted} of {self._target}")
        detail = f"{self._searched_mm2:.1f} mm² searched, {event.t_s:.0f} s"
        self._progress.update(self._task, completed=self._counted, detail=detail)

    def _log(self, event: Event, line: str) -> None:
        if not self._console.is_terminal:
            self._console.print(f"{event.t_s:6.1f} s  {line}")
