"""What a search yields. It calls nobody: the scan decides what to do with each."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.search.track import Interval, Lane

OVERLAP_UM = 6  # enough of any nucleus then shows in one frame or the next
# The locator finds a cell of any type whose centre is on the frame. So a sample of the film needs no more
# than this, where a fixed area must also allow for the stage's scatter.
SAMPLE_OVERLAP_UM = 0.5
BESIDE_LANE_UM = 20  # a whole cell, and the error of placing it
NOT_MONOLAYER = "not monolayer"
NOT_SHARP = "no sharp picture"


@dataclass(frozen=True)
class FrameSearched:
    shot: Shot


@dataclass(frozen=True)
class Sighting:
    """Something that may be a cell. `stack` holds frames of it, if the stage is still there."""

    x_um: float
    y_um: float
    stack: list[Shot] | None = None


@dataclass(frozen=True)
class Stretch:
    """A part of a lane that is done with. It follows its sightings."""

    lane: Lane
    span_um: Interval
    in_monolayer: bool
    skipped: str = ""  # why its cells are left out


Seen = Generator[FrameSearched | Sighting | Stretch]


class Search(Protocol):
    """Searching goes in rounds: `begin`, whole lanes, `end`. The scan visits between rounds."""

    phase: str  # as the operator reads it
    captures_at_once: bool  # its sightings bring their frames
    most_mm2: float  # to search in a round, once something is sighted

    def goal(self, needed: int) -> int:
        """How many leukocytes a round should sight, for a count that lacks so many."""

    def begin(self, needed: int = 0) -> float:
        """Gets the rig ready, and returns a lane's width. Low power narrows it where few are `needed`."""

    def cover(self, lane: Lane, gap_um: Interval, wanted: int) -> Seen:
        """Searches from the gap's first end. It is asked again for whatever it leaves."""

    def end(self, sighted_um: np.ndarray) -> Search:
        """Leaves the oil objective ready to visit, and returns the search for later rounds."""

    def more_careful(self) -> Search | None:
        """A slower search that places its sightings more surely, if there is one."""


def judged(lane: Lane, span_um: Interval, in_monolayer: bool, anywhere: bool) -> Stretch:
    """`anywhere` keeps the cells outside the monolayer too, as in an area that the operator chose."""
    return Stretch(lane, span_um, in_monolayer, "" if in_monolayer or anywhere else NOT_MONOLAYER)


def cut_to_lane(shot: Shot, width_um: float) -> Shot:
    """The middle of the frame, with all that it shows of a lane this wide."""
    optics = shot.optics
    sides_px, along_x_um = np.array([optics.width_px, optics.height_px]), np.abs(optics.slide_um_per_px[0])
    across = int(along_x_um.argmax())
    needed_um = width_um + 2 * BESIDE_LANE_UM + along_x_um[1 - across] * sides_px[1 - across]
    cut_px = np.zeros(2, int)
    cut_px[across] = max(sides_px[across] - needed_um / along_x_um[across], 0) // 2
    if not cut_px.any():
        return shot
    (left, top), (width_px, height_px) = cut_px.tolist(), (sides_px - 2 * cut_px).tolist()
    image = shot.image[top : top + height_px, left : left + width_px]
    return replace(shot, image=image, optics=replace(optics, width_px=width_px, height_px=height_px))
