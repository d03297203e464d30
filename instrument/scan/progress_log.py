"""What a scan tells the record about itself, apart from its cells."""

import math

from smearscan.analysis.record.events import CellsMoved, FaultNoticed, FlagRaised, PhaseBegan, SightingVisited
from smearscan.analysis.record.recorder import RunRecorder
from smearscan.instrument.clock import Clock
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.scan.visitor import Outcome
from smearscan.instrument.search.seen import Sighting
from smearscan.instrument.slide.bearings import Slip


class ProgressLog:
    def __init__(self, recorder: RunRecorder, clock: Clock) -> None:
        self._recorder, self._clock = recorder, clock
        self._phase = ""

    def announce(self, phase: str) -> None:
        if phase != self._phase:
            self._phase = phase
            self._recorder.append(PhaseBegan(t_s=self._clock.now_s(), phase=phase))

    def note_fault(self, message: str) -> None:
        self._recorder.append(FaultNoticed(t_s=self._clock.now_s(), message=message))

    def note_visit(self, sighting: Sighting, outcome: Outcome) -> None:
        x_um, y_um = round(sighting.x_um, 1), round(sighting.y_um, 1)
        told = "nothing" if outcome == "red cells" else outcome
        self._recorder.append(SightingVisited(t_s=self._clock.now_s(), x_um=x_um, y_um=y_um, outcome=told))

    def note_slip(self, slip: Slip) -> None:
        """Every cell captured so far must be recorded first."""
        dx_um, dy_um = (-slip.shift_um).tolist()
        if slip.cell_numbers:
            ids = tuple(slip.cell_numbers)
            self._recorder.append(CellsMoved(t_s=self._clock.now_s(), ids=ids, dx_um=dx_um, dy_um=dy_um))
        self.note_fault(
            f"The slide had shifted by {math.hypot(dx_um, dy_um):.0f} µm, which is now allowed for."
        )

    def flag(self, message: str) -> None:
        """Once in a run."""
        if message not in {flag.message for flag in self._recorder.run.of(FlagRaised)}:
            self._recorder.append(FlagRaised(t_s=self._clock.now_s(), message=message))

    def keep_field(self, shot: Shot) -> None:
        self._recorder.keep_field(
            shot.image,
            shot.optics.um_per_px,
            t_s=shot.t_s,
            x_um=shot.x_um,
            y_um=shot.y_um,
            found_px=[(cell.x_px, cell.y_px) for cell in shot.cells],
        )
