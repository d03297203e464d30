"""A protocol's `max_minutes`, and the time to keep back for visiting what has been sighted."""

from smearscan.instrument.devices.kinematics import travel_s
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.errors import RunShort

# Until a visit has been timed: a move of about a millimetre, and frames to focus the field and the cell.
FIRST_VISIT_UM = 1000
FIRST_VISIT_FRAMES = 7
MARGIN = 1.15
MEMORY = 0.9  # of the running mean of a visit's time


class TimeLimit:
    """Time spent waiting for the operator does not count."""

    def __init__(self, rig: Rig, minutes: float) -> None:
        self._rig, self._minutes = rig, minutes
        self._deadline_s = rig.clock.now_s() + 60 * minutes
        self._lane_s = 0.0
        self._visit_s: float | None = None

    @property
    def is_past(self) -> bool:
        return self._left_s < 0

    def note_lane(self, seconds: float) -> None:
        self._lane_s = seconds

    def note_visit(self, seconds: float) -> None:
        self._visit_s = MEMORY * self._usual_visit_s + (1 - MEMORY) * seconds

    def allows_lane_before(self, visits: int) -> bool:
        return MARGIN * (self._lane_s + visits * self._usual_visit_s) < self._left_s

    def check(self, waiting: int) -> None:
        if self._left_s < 0:
            raise self._reached(f", with {waiting} more sighted" if waiting else "")

    def require_lane(self) -> None:
        """A lane whose cells could not be visited is not begun."""
        if not self.allows_lane_before(visits=1):
            raise self._reached("")

    def _reached(self, remark: str) -> RunShort:
        return RunShort(f"the time limit of {self._minutes:g} minutes was reached{remark}")

    @property
    def _left_s(self) -> float:
        return self._deadline_s + self._rig.waited_s - self._rig.clock.now_s()

    @property
    def _usual_visit_s(self) -> float:
        rig = self._rig
        return (
            self._visit_s
            or travel_s(FIRST_VISIT_UM, rig.profile.stage) + FIRST_VISIT_FRAMES * rig.still_frame_s
        )
