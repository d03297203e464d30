"""`tile`: stop at every field, and capture its cells there and then."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from smearscan.instrument.search.stepping import places_um, step_through
from smearscan.instrument.search.strategy import OVERLAP_UM, Search, Sighting, Sightings
from smearscan.instrument.search.track import Interval, Lane

FIELDS_TO_JUDGE_ZONE = 7
FIELDS_PER_RECORD = 20
LONGEST_STRIDE = 12


def tile(search: Search) -> Sightings:
    search.count.announce("Counting")
    yield from (Sighting(*place_um) for place_um in search.pending_um.tolist())
    for lane in search.track.lanes(search.rig.optics.field_um[0] - OVERLAP_UM):
        search.count.check_not_barren(search.track)
        while gap_um := search.track.next_gap(lane, search.rig.motion.position_um[1]):
            yield from _cross(search, lane, gap_um)
        search.count.check_bearings()


def _cross(search: Search, lane: Lane, gap_um: Interval) -> Iterator[Sighting]:
    track, count = search.track, search.count
    zones: deque[bool] = deque(maxlen=FIELDS_TO_JUDGE_ZONE)
    first_crossing, fields, sightings = track.searched_mm2 == 0, 0, 0

    def stride(fields_left: int) -> int:
        """On a crowded film, fields are skipped so that the count still reaches the far side."""
        expected = fields_left * sightings / (fields + 3)
        return int(np.clip(expected / max(count.wanted(), 1), 1, LONGEST_STRIDE)) if first_crossing else 1

    done: list[Interval] = []
    try:
        for shot, span_um in step_through(search, lane, gap_um, stride):
            if done and (done[-1][1] != span_um[0] or len(done) == FIELDS_PER_RECORD):
                _mark(search, lane, done)
            zones.append(search.in_monolayer(shot))
            track.note_fields(np.array([zones[-1]]))
            fields += 1
            # One field is too few red cells to judge by, and a leukocyte in it would sway the verdict.
            if track.fixed or len(zones) < 3 or 2 * sum(zones) >= len(zones):
                stack = [shot]
                for x_um, y_um in places_um(shot).tolist():
                    sightings += 1
                    yield Sighting(x_um, y_um, stack)
            done.append(span_um)
    finally:
        _mark(search, lane, done)


def _mark(search: Search, lane: Lane, done: list[Interval]) -> None:
    if done:
        search.track.mark(lane, (done[0][0], done[-1][1]), search.rig.clock.now_s())
        done.clear()
