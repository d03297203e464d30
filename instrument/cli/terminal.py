"""Questions at the terminal, and Ctrl-C."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from smearscan.instrument.errors import Stopped
from smearscan.instrument.setup.dialogue import Dialogue


class TerminalDialogue(Dialogue):
    def __init__(self) -> None:
        super().__init__()
        # Both, because Windows calls the null device a terminal.
        self.present = bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())
        self._asking = False

    @contextmanager
    def stopping_gently(self) -> Iterator[None]:
        """Ctrl-C only sets `stop`, so that it never lands in the middle of a move or a write."""
        names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
        numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
        earlier = {number: signal.signal(number, self._ask_to_stop) for number in numbers}
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)

    def say(self, text: str) -> None:
        typer.echo(text, err=True)

    def ask(self, prompt: str) -> str:
        if not self.present or self.stop.is_set():
            raise Stopped
        typer.echo(prompt, nl=False, err=True)
        self._asking = True
        try:
            return input()
        except EOFError, KeyboardInterrupt:
            raise Stopped from None
        finally:
            self._asking = False

    def _ask_to_stop(self, *_: object) -> None:
        self.stop.set()
        if self._asking:
            raise KeyboardInterrupt
