"""`tile`: stop at every field, and have its cells captured there and then."""

from typing import Self

import numpy as np

from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.search.seen import OVERLAP_UM, Seen
from smearscan.instrument.search.stepping import step_through
from smearscan.instrument.search.track import Interval, Lane

LONGEST_STRIDE = 30  # about 3 mm, over which the focus surface still keeps the objective clear


class Tile:
    phase = "Counting"
    captures_at_once = True
    most_mm2 = 0.0

    def __init__(self, rig: Rig, autofocus: Autofocus, anywhere: bool) -> None:
        self._rig, self._autofocus, self._anywhere = rig, autofocus, anywhere
        self._has_crossed = False

    def goal(self, needed: int) -> int:
        return needed

    def begin(self, needed: int = 0) -> float:
        return self._rig.optics.field_um[0] - OVERLAP_UM

    def cover(self, lane: Lane, gap_um: Interval, wanted: int) -> Seen:
        first_crossing, self._has_crossed = not self._has_crossed, True

        def stride(fields_left: int, fields_seen: int, sightings: int) -> int:
            """On a crowded film, fields are skipped so that the count still reaches the far side."""
            expected = fields_left * sightings / (fields_seen + 3 / (1 + sightings / 3))
            return (
                int(np.clip(expected / max(wanted - sightings, 1), 1, LONGEST_STRIDE))
                if first_crossing
                else 1
            )

        return step_through(self._rig, self._autofocus, lane, gap_um, self._anywhere, stride)

    def end(self, sighted_um: np.ndarray) -> Self:
        return self

    def more_careful(self) -> None:
        return None
