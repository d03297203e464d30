"""The person at the bench."""

from smearscan.instrument.errors import Stopped


class Operator:
    """Nobody, as in a script. The terminal and the console each have their own."""

    present = False

    def confirm(self, request: str) -> bool:
        """Asks for something to be done by hand, and waits. False if it was declined, or nobody is there."""
        return False

    def require(self, request: str) -> None:
        if not self.confirm(request):
            raise Stopped
