"""The plan of the search, with no hardware in it.

The film is crossed in lanes along Y, side by side, so that the count samples its whole width. Lanes go
one way from the start until the monolayer ends, and then the other.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from smearscan.analysis.record.events import AreaChosen

Interval = tuple[float, float]

SLIVER_UM = 2.0
SMALL_GAP_SHARE = 0.02  # of a lane. A sample of the film is no worse without it
POOR_LANE_SHARE = 0.35  # of the monolayer that the best lane held
OFF_MONOLAYER_UM = 300  # of X, before a side is given up


@dataclass(frozen=True)
class Lane:
    x_um: float
    width_um: float


class Track:
    def __init__(self, area: AreaChosen, fixed: bool) -> None:
        """A `fixed` area is the operator's: all of it is searched, monolayer or not."""
        self.area, self.fixed = area, fixed
        self.searched_mm2 = 0.0
        self.length_um = self.off_monolayer_um = self._best_lane_um = 0.0
        self._stretches: dict[Lane, list[Interval]] = {}

    def mark(self, lane: Lane, span_um: Interval, in_monolayer: bool = True) -> None:
        low_um, high_um = sorted(span_um)
        self._stretches.setdefault(lane, []).append((low_um, high_um))
        self.searched_mm2 += (in_monolayer or self.fixed) * (high_um - low_um) * lane.width_um / 1e6
        self.length_um += high_um - low_um
        self.off_monolayer_um += 0 if in_monolayer else high_um - low_um

    def length_within_um(self, span_um: Interval) -> float:
        """Of all the stretches, between two places across the film."""
        spans_um = np.array([each for spans_um in self._stretches.values() for each in spans_um])
        return float(np.diff(spans_um.reshape(-1, 2).clip(*span_um)).sum())

    def forget_stretches(self) -> None:
        self._stretches.clear()
        self.searched_mm2 = 0.0

    def lanes(self, width_um: float) -> Iterator[Lane]:
        """Ask for the next lane only once the last one is searched: what it showed decides the way."""
        for side in (self.area.first_side, -self.area.first_side):
            end_um = self.area.x_um[side > 0]
            poor_um = 0.0
            for near_edge_um in np.arange(self.area.start_x_um, end_um - side * SLIVER_UM, side * width_um):
                length_um, off_um = self.length_um, self.off_monolayer_um
                yield Lane(float(near_edge_um + side * width_um / 2), width_um)
                if self.length_um > length_um:
                    good_um = self.length_um - length_um - (self.off_monolayer_um - off_um)
                    self._best_lane_um = max(self._best_lane_um, good_um)
                    poor_um = poor_um + width_um if good_um <= POOR_LANE_SHARE * self._best_lane_um else 0
                if poor_um > OFF_MONOLAYER_UM and not self.fixed:
                    break

    def next_gap(self, lane: Lane, y_um: float, within_um: Interval | None = None) -> Interval | None:
        """The unsearched part of the lane, or of that much of it, that is nearest, as (near end, far end)."""
        covering = [
            span_um
            for other, spans_um in self._stretches.items()
            if abs(other.x_um - lane.x_um) <= (other.width_um - lane.width_um) / 2 + SLIVER_UM
            for span_um in spans_um
        ]
        gaps: list[Interval] = []
        reached_um, end_um = within_um or self.area.y_um
        least_um = SLIVER_UM if self.fixed else SMALL_GAP_SHARE * np.ptp(self.area.y_um)
        for from_um, to_um in [*sorted(covering), (end_um, end_um)]:
            if min(from_um, end_um) - reached_um > least_um:
                gaps += [(reached_um, min(from_um, end_um)), (min(from_um, end_um), reached_um)]
            reached_um = max(reached_um, to_um)
        return min(gaps, key=lambda gap: abs(gap[0] - y_um), default=None)

    def holds(self, places_um: np.ndarray, slack_um: float = 0.0) -> np.ndarray:
        low_um, high_um = np.array([self.area.x_um, self.area.y_um]).T
        return ((places_um >= low_um - slack_um) & (places_um <= high_um + slack_um)).all(axis=-1)

    def rank(self, places_um: np.ndarray) -> np.ndarray:
        """The order in which places earn a visit. The first so many always span the film's whole width."""
        beyond_start_um = self.area.first_side * (places_um[:, 0] - self.area.start_x_um) + 30 * self.fixed
        return np.where(beyond_start_um >= 0, beyond_start_um, 1e6 - beyond_start_um)
