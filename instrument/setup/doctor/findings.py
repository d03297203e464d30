"""What the doctor has found so far."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from smearscan.analysis.errors import InputError

POINTERS_TO_HERE = ("Run `smearscan doctor` for the cause.", "`smearscan doctor` lists the ports.")


class Findings:
    def __init__(self, show: Callable[[str], None]) -> None:
        self.show = show
        self.faults: list[tuple[str, Exception]] = []
        self.steps_left = 0

    def fine(self, part: str, text: str) -> None:
        self._line("ok", part, text)

    def note(self, part: str, text: str) -> None:
        self._line("", part, text)

    def to_do(self, part: str, text: str) -> None:
        self.steps_left += 1
        self._line("to do", part, text)

    def fault(self, part: str, error: Exception) -> None:
        self.faults.append((part, error))
        text = str(error).removeprefix(f"{part}: ").removeprefix("Stage: ")
        for pointer in POINTERS_TO_HERE:
            text = text.replace(pointer, "")
        self._line("FAULT", part, text.strip())

    def failed(self, part: str) -> bool:
        return any(name == part for name, _ in self.faults)

    @contextmanager
    def checking(self, part: str) -> Iterator[None]:
        """A fault in the block is noted, and the examination goes on."""
        try:
            yield
        except Exception as error:  # adapters and drivers raise all kinds
            self.fault(part, error)

    @property
    def exit_status(self) -> int:
        if any(not isinstance(error, InputError) for _, error in self.faults):
            return 4
        return 2 if self.faults else 0

    def _line(self, verdict: str, part: str, text: str) -> None:
        lead = f"{verdict:<7}{part:<15}"
        self.show(lead + text.replace("\n", "\n" + " " * len(lead)))
