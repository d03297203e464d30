"""Searching ahead and visiting afterwards, as `sweep` and `survey` do."""

import math
from collections.abc import Callable, Iterator
from itertools import permutations

import numpy as np
from scipy.spatial import KDTree

from smearscan.instrument.search.strategy import Search, Sighting
from smearscan.instrument.search.track import Lane

# Two sightings of a cell differ most along the glide. Cells this close are captured in one visit anyway.
SAME_SIGHTING_UM = (10, 26)
LIKELY_YIELD = 0.94  # leukocytes per visit, until the slide has shown its own
WEIGHT_OF_LIKELY_YIELD = 40
MOST_PER_ROUND = 140
LOOK_AHEAD = 5

_ORDERS = {stops: np.array(list(permutations(range(stops)))) for stops in range(1, LOOK_AHEAD + 1)}


class Shortlist:
    """Places sighted and not yet visited. Where they lie decides which are visited, and nothing else does."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self.waiting_um = np.empty((0, 2))
        self._visited_um: list[np.ndarray] = []
        self._wanted_at_start = search.count.wanted()
        self._has_crossed = False
        self.add(search.pending_um)

    def __len__(self) -> int:
        return len(self.waiting_um)

    def add(self, places_um: np.ndarray) -> None:
        known_um = np.vstack([self.waiting_um, *self._visited_um[-2 * MOST_PER_ROUND :]])
        places_um = places_um[self._search.track.holds(places_um, slack_um=max(SAME_SIGHTING_UM))]
        repeated = np.zeros(len(known_um) + len(places_um), bool)
        for earlier, later in sorted(
            KDTree(np.vstack([known_um, places_um]) / SAME_SIGHTING_UM).query_pairs(1)
        ):
            repeated[later] |= not repeated[earlier]
        self.waiting_um = np.vstack([self.waiting_um, places_um[~repeated[len(known_um) :]]])

    def visits_for(self, leukocytes: int) -> int:
        found = self._wanted_at_start - self._search.count.wanted()
        per_visit = (found + LIKELY_YIELD * WEIGHT_OF_LIKELY_YIELD) / (
            len(self._visited_um) + WEIGHT_OF_LIKELY_YIELD
        )
        return math.ceil(leukocytes / per_visit)

    def fill(
        self, lanes: Iterator[Lane], cover: Callable[[Lane], None], leukocytes: int, most_lanes: int
    ) -> None:
        """Searches whole lanes until the list should yield that many."""
        while most_lanes > 0 and (len(self) < self.visits_for(leukocytes) or not self._has_crossed):
            if (lane := next(lanes, None)) is None:
                return
            self._has_crossed = True  # what was pending may all lie toward one side
            if not len(self):
                self._search.count.check_not_barren(self._search.track)
            cover(lane)
            most_lanes -= bool(len(self))

    def one_round(self) -> Iterator[Sighting]:
        """Crosses the film once from the nearer side, taking the best-ranked places at the pace needed."""
        search = self._search
        search.count.announce("Counting")
        search.count.check_bearings()
        side = 1 if search.rig.motion.position_um[1] < np.mean(search.track.area.y_um) else -1
        left_for_later = max(search.count.wanted() - MOST_PER_ROUND, 0)
        passed_um = -math.inf
        while (wanted := search.count.wanted() - left_for_later) > 0:
            ahead = np.flatnonzero(side * self.waiting_um[:, 1] >= passed_um)
            if not len(ahead):
                return
            chosen = ahead[np.argsort(search.track.rank(self.waiting_um[ahead]))[: self.visits_for(wanted)]]
            upcoming = chosen[np.argsort(side * self.waiting_um[chosen, 1])[: LOOK_AHEAD + 1]]
            passed_um = side * self.waiting_um[upcoming[0], 1]
            stop = upcoming[
                best_first_stop(np.array(search.rig.motion.position_um[:2]), self.waiting_um[upcoming])
            ]
            self._visited_um.append(self.waiting_um[stop].copy())
            self.waiting_um = np.delete(self.waiting_um, stop, axis=0)
            yield Sighting(*self._visited_um[-1].tolist())


def best_first_stop(here_um: np.ndarray, stops_um: np.ndarray) -> int:
    """Of the quickest order through the stops that ends at the last one."""
    if len(stops_um) == 1:
        return 0
    points_um = np.vstack([stops_um, here_um])
    # A short move is all acceleration, so its time goes as the root of its length.
    time = np.sqrt(np.linalg.norm(points_um[:, None] - points_um, axis=2))
    orders = _ORDERS[len(stops_um) - 1]
    total = time[-1, orders[:, 0]] + time[orders[:, :-1], orders[:, 1:]].sum(axis=1) + time[orders[:, -1], -2]
    return int(orders[total.argmin(), 0])
