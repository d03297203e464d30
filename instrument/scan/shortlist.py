"""Places sighted and not yet visited, and which of them comes next."""

import math

import numpy as np
from scipy.spatial import KDTree

from smearscan.instrument.scan.route import LOOK_AHEAD, Stop, first_stop
from smearscan.instrument.search.track import Track

# Two sightings of a cell differ most along the glide. Cells this close are captured in one visit anyway.
SAME_SIGHTING_UM = (10, 26)
LIKELY_YIELD = 0.94  # leukocytes per visit, until the slide has shown its own
WEIGHT_OF_LIKELY_YIELD = 40  # visits; on a crowded film it counts for less
RECENT_VISITS = 280  # an older one lies too far back to be sighted again
MOST_TOP_UP = 0.04  # of the count. Where the crossings fall short by so few, the nearest are taken
VISIT_MM2 = 0.004  # around a sighting, in which a visit captures every cell


class Shortlist:
    """Where the places lie decides which are visited, and nothing else does."""

    def __init__(self, track: Track) -> None:
        self._track = track
        self.waiting_um = np.empty((0, 2))
        self._visited_um: list[np.ndarray] = []
        self._sightings = 0
        self._leukocytes = 0  # that those visits gave
        self._side, self._passed_um, self._tops_up = 1, -math.inf, False

    def __len__(self) -> int:
        return len(self.waiting_um)

    @property
    def sighted(self) -> int:
        """Each place once."""
        return len(self.waiting_um) + len(self._visited_um)

    def add(self, places_um: np.ndarray) -> None:
        known_um = np.vstack([self.waiting_um, *self._visited_um[-RECENT_VISITS:]])
        places_um = places_um[self._track.holds(places_um, slack_um=max(SAME_SIGHTING_UM))]
        self._sightings += len(places_um)
        repeated = np.zeros(len(known_um) + len(places_um), bool)
        for earlier, later in sorted(
            KDTree(np.vstack([known_um, places_um]) / SAME_SIGHTING_UM).query_pairs(1)
        ):
            repeated[later] |= not repeated[earlier]
        self.waiting_um = np.vstack([self.waiting_um, places_um[~repeated[len(known_um) :]]])

    def note_leukocytes(self, gained: int) -> None:
        self._leukocytes += gained

    def visits_for(self, leukocytes: int) -> int:
        """A visit also captures the cell's close neighbours, and a leukaemic film has many."""
        neighbours = self._sightings / max(self._track.searched_mm2, 0.01) * VISIT_MM2
        weight = WEIGHT_OF_LIKELY_YIELD / (1 + 10 * neighbours)
        likely = LIKELY_YIELD * (1 + neighbours)
        per_visit = (self._leukocytes + likely * weight) / (len(self._visited_um) + weight)
        return math.ceil(leukocytes / per_visit)

    def begin_crossing(self, y_um: float, wanted: int) -> None:
        """The stops that follow cross the film once, from the end of the sightings nearer to here."""
        sighted_um = self.waiting_um[:, 1] if len(self) else np.array(self._track.area.y_um)
        self._side = 1 if y_um < (sighted_um.min() + sighted_um.max()) / 2 else -1
        self._passed_um, self._tops_up = -math.inf, wanted <= MOST_TOP_UP * self._leukocytes

    def next_stop(self, here_um: tuple[float, float], wanted: int, slack_um: np.ndarray) -> Stop | None:
        """Of the best-ranked places ahead, as many as should give `wanted` by the far side."""
        along_um = self._side * self.waiting_um[:, 1]
        ahead = np.flatnonzero(along_um >= self._passed_um)
        if wanted <= 0 or not len(ahead):
            return None
        if self._tops_up:
            upcoming = np.argsort(np.hypot(*(self.waiting_um - here_um).T))[:1]
        else:
            chosen = ahead[np.argsort(self._track.rank(self.waiting_um[ahead]))[: self.visits_for(wanted)]]
            upcoming = chosen[np.argsort(along_um[chosen])[: LOOK_AHEAD + 1]]
            self._passed_um = along_um[upcoming[0]]
        stop = first_stop(np.array(here_um), self.waiting_um[upcoming], slack_um)
        self._visited_um.append(stop.place_um)
        self.waiting_um = np.delete(self.waiting_um, upcoming[stop.index], axis=0)
        return stop
