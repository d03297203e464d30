"""The conversation with the person who sets a bench up."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from smearscan.analysis.errors import InputError
from smearscan.instrument.errors import Stopped
from smearscan.instrument.operator import Operator

if TYPE_CHECKING:
    from smearscan.analysis.images.pixels import Image
    from smearscan.instrument.setup.jogging import Jog


class Dialogue(Operator):
    """With nobody, as in a script. The terminal has its own."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self.while_waiting: Callable[[], object] = lambda: None  # `ask` may call it, to keep the picture live

    def show(self, image: Image, hint: str) -> None:
        """The camera's picture, and which way focus lies."""

    def say(self, text: str) -> None:
        pass

    def ask(self, prompt: str) -> str:
        """One typed line. Raises Stopped if there will be none."""
        raise Stopped

    def confirm(self, request: str) -> bool:
        try:
            self.ask(f"\n{request}\nPress Enter to go on, or Ctrl-C to stop. ")
        except Stopped:
            return False
        return True

    def offer(self, jogs: Mapping[str, Jog], ends: Sequence[str]) -> None:
        """What may be typed until one of `ends` is, for a dialogue that has buttons."""

    def choose(self, question: str, *answers: str) -> str:
        while (answer := self.ask(f"{question} ({' or '.join(answers)}) ").strip().lower()) not in answers:
            pass
        return answer

    def require_presence(self, why: str) -> None:
        if not self.present:
            raise InputError(f"{why}, which needs someone at the microscope. Run this command in a terminal.")
