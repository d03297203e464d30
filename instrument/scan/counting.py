"""Rounds of searching an area and visiting what was sighted, until the count is full."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np

from smearscan.analysis.record.events import StretchSearched
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.errors import RunShort
from smearscan.instrument.scan.cell_queue import CellQueue
from smearscan.instrument.scan.locator_check import LocatorCheck
from smearscan.instrument.scan.progress_log import ProgressLog
from smearscan.instrument.scan.shortlist import Shortlist
from smearscan.instrument.scan.time_limit import TimeLimit
from smearscan.instrument.scan.visit_tally import VisitTally
from smearscan.instrument.scan.visitor import Outcome, Visitor
from smearscan.instrument.search.seen import NOT_SHARP, FrameSearched, Search, Seen, Sighting, Stretch
from smearscan.instrument.search.sweep import MOST_PER_ROUND
from smearscan.instrument.search.track import Interval, Lane, Track
from smearscan.instrument.slide.bearings import Bearings

BARREN_MM2 = 20  # at even 0.5 leukocytes per mm², this much film holds none once in 20,000 times
LEAST_BARREN_MM2 = 2  # a normal film has 20 in it
HALF_LANE_DOUBT = 0.5  # standard deviations of its sightings, by which it must promise enough
LATER_ROUNDS = 2  # times as long as the first
NEAR_PLACE_UM = 3000  # of a known one, to be worth a look before a round of visits
OFF_MONOLAYER_TO_FLAG = 0.25


class Counting:
    def __init__(
        self,
        rig: Rig,
        search: Search,
        track: Track,
        visitor: Visitor,
        bearings: Bearings,
        queue: CellQueue,
        log: ProgressLog,
        time_limit: TimeLimit,
    ) -> None:
        self._rig, self._search, self.track, self._visitor = rig, search, track, visitor
        self._bearings, self._queue, self._log, self._time_limit = bearings, queue, log, time_limit
        self.shortlist = Shortlist(track)
        self._lanes: dict[float, Iterator[Lane]] = {}  # by their width
        self._lanes_left, self._has_crossed = True, False
        self._visits = VisitTally()
        self._blurred_mm2 = 0.0
        self._locator_check = LocatorCheck()

    def fill_count(self) -> None:
        """Raises RunShort if the slide or the time runs out first."""
        queue, shortfall = self._queue, ""
        try:
            self._search_a_round()  # even with enough pending, which may all lie toward one side
            while queue.wanted() and (self.shortlist or (self._lanes_left and queue.needed())):
                self._visit_a_round()
                enough = self.shortlist.visits_for(min(queue.needed(), MOST_PER_ROUND))
                if self._lanes_left and len(self.shortlist) < enough:
                    self._search_a_round()
        except RunShort as error:
            shortfall = str(error)
        finally:
            self._raise_flags()
        queue.finish()
        if queue.so_far:
            self._rig.use_objective(survey=False)
            self._check_bearings()  # the last cells' places are not confirmed yet
        if queue.needed():
            raise RunShort(self._why_short(shortfall))

    def _why_short(self, shortfall: str) -> str:
        track, found_none = self.track, not (self._queue.so_far or self.shortlist)
        if shortfall:
            is_barren = (
                found_none and track.searched_mm2 >= LEAST_BARREN_MM2 and "leukocytes" not in shortfall
            )
            return (
                f"no leukocytes in {track.searched_mm2:.0f} mm² when {shortfall}" if is_barren else shortfall
            )
        reason = "no leukocytes in the area" if found_none else "area exhausted"
        if self._blurred_mm2 > track.searched_mm2 / 4:
            return f"{reason}; {self._blurred_mm2:.1f} mm² would not come sharp, as where the oil ends"
        if found_none and track.off_monolayer_um > 0.9 * track.length_um:
            return f"{reason}, which holds no monolayer"
        return reason

    def cover(self, lane: Lane, span_um: Interval | None = None) -> None:
        """Stops early only if the count is full, or the time that is left must go to visiting."""
        while gap_um := self.track.next_gap(lane, self._rig.motion.position_um[1], span_um):
            self.take_in(self._search.cover(lane, gap_um, self._queue.wanted()))
            if not self._queue.wanted() or self._must_visit_now():
                return

    def take_in(self, everything_seen: Seen) -> None:
        """Stops early only if the count is full."""
        pending_um: list[tuple[float, float]] = []
        with closing(everything_seen):
            for seen in everything_seen:
                match seen:
                    case FrameSearched():
                        self._log.keep_field(seen.shot)
                        self._locator_check.note(seen.shot)
                    case Sighting(stack=None):
                        pending_um.append((round(seen.x_um, 1), round(seen.y_um, 1)))
                    case Sighting():
                        self._visit(seen)
                        if not self._queue.wanted():
                            return
                    case Stretch():
                        self._note_stretch(seen, pending_um)
                        pending_um = []
        self._queue.finish()

    def _raise_flags(self) -> None:
        if self.track.fixed and self.track.off_monolayer_um > OFF_MONOLAYER_TO_FLAG * self.track.length_um:
            self._log.flag("Much of the chosen area is not monolayer, where counts are unreliable.")
        if self._visits.many_came_to_nothing:
            self._log.flag(
                "Many sightings came to nothing or stayed blurred, so the count may not be a fair sample."
            )
        if doubt := self._locator_check.doubt:
            self._log.flag(doubt)

    def _search_a_round(self) -> None:
        """Whole lanes, until the shortlist should yield the search's goal."""
        search, shortlist, track, queue = self._search, self.shortlist, self.track, self._queue
        self._log.announce(search.phase)
        width_um = search.begin(queue.needed())
        lanes = self._lanes.setdefault(width_um, track.lanes(width_um))
        goal, so_far, before_mm2 = search.goal(queue.needed()), queue.so_far, track.searched_mm2
        while lane := next(lanes, None):
            if not track.fixed and track.searched_mm2 > BARREN_MM2 and not (shortlist or queue.so_far):
                raise RunShort(f"no leukocytes in {track.searched_mm2:.0f} mm² of monolayer")
            if not (shortlist or search.captures_at_once):
                self._time_limit.require_lane()
            began_s = self._rig.clock.now_s()
            self.cover(lane, self._half_if_enough(lane, shortlist.visits_for(goal) - len(shortlist)))
            self._has_crossed = True
            self._time_limit.note_lane(self._rig.clock.now_s() - began_s)
            # The first round soon shows cells. Longer ones then make for shorter moves between them.
            long_enough = track.searched_mm2 - before_mm2 >= search.most_mm2 * (LATER_ROUNDS if so_far else 1)
            if len(shortlist) >= shortlist.visits_for(goal) or self._must_visit_now():
                break
            if long_enough and (shortlist or queue.so_far > so_far):
                break
        self._lanes_left = lane is not None
        self._search = search.end(shortlist.waiting_um)

    def _half_if_enough(self, lane: Lane, lacking: int) -> Interval | None:
        """From a side to the middle, which has a whole lane's share of the film's sides."""
        track, (low_um, high_um) = self.track, self.track.area.y_um
        # The first whole lane crosses the film, however crowded it is.
        if track.fixed or self._search.captures_at_once or self._rig.surveying or not self._has_crossed:
            return None
        expected = self.shortlist.sighted / track.length_um * (high_um - low_um) / 2
        if expected - HALF_LANE_DOUBT * np.sqrt(expected) < lacking:
            return None
        middle_um = (low_um + high_um) / 2
        halves_um = (low_um, middle_um), (middle_um, high_um)
        low_lacks_um = track.length_within_um(halves_um[1]) - track.length_within_um(halves_um[0])
        if abs(low_lacks_um) > (high_um - low_um) / 4:  # it makes up for an earlier half
            return halves_um[low_lacks_um < 0]
        return halves_um[self._rig.motion.position_um[1] > middle_um]

    def _must_visit_now(self) -> bool:
        self._time_limit.check(len(self.shortlist))
        visits = min(len(self.shortlist), self.shortlist.visits_for(self._queue.needed()))
        return bool(visits) and not self._time_limit.allows_lane_before(visits)

    def _note_stretch(self, stretch: Stretch, pending_um: list[tuple[float, float]]) -> None:
        lane, (from_um, to_um) = stretch.lane, stretch.span_um
        self.track.mark(lane, stretch.span_um, stretch.in_monolayer)
        self._blurred_mm2 += (stretch.skipped == NOT_SHARP) * abs(to_um - from_um) * lane.width_um / 1e6
        if pending_um:
            self.shortlist.add(np.array(pending_um))
        self._queue.add_stretch(
            StretchSearched(
                t_s=self._rig.clock.now_s(),
                x_um=lane.x_um,
                from_y_um=from_um,
                to_y_um=to_um,
                width_um=lane.width_um,
                pending_um=tuple(pending_um),
                skipped=stretch.skipped,
            )
        )
        self._queue.work_while_moving(self._rig.motion)
        self._time_limit.check(len(self.shortlist))

    def _visit_a_round(self) -> None:
        queue, motion = self._queue, self._rig.motion
        self._log.announce("Counting")
        # A slip is also shown by visits that find nothing, and by the check at the end.
        if self._bearings.nearest_place_um < NEAR_PLACE_UM:
            self._check_bearings()
        self.shortlist.begin_crossing(motion.position_um[1], queue.wanted())
        for_later = max(queue.wanted() - MOST_PER_ROUND, 0)
        while stop := self.shortlist.next_stop(
            motion.position_um[:2], queue.wanted() - for_later, self._visitor.slack_um
        ):
            so_far, began_s = queue.so_far, self._rig.clock.now_s()
            self._visits.note(self._visit(Sighting(*stop.place_um.tolist()), stop.stand_um))
            self.shortlist.note_leukocytes(queue.so_far - so_far)
            self._time_limit.note_visit(self._rig.clock.now_s() - began_s)
            self._answer_empty_visits()
            self._time_limit.check(len(self.shortlist))
        queue.finish()

    def _visit(self, sighting: Sighting, stand_um: np.ndarray | None = None) -> Outcome:
        outcome = self._visitor.visit(sighting, self.track, stand_um)
        self._log.note_visit(sighting, outcome)
        return outcome

    def _answer_empty_visits(self) -> None:
        """Either the stage has slipped, or the search misplaces what it sees."""
        visits = self._visits
        if not (visits.suggests_slip or visits.doubts_search):
            return
        slipped = self._check_bearings()
        if not visits.doubts_search:
            return
        visits.forget_recent()
        if careful := self._search if slipped else self._search.more_careful():
            self._log.note_fault("Most sightings came to nothing, so the film is searched again.")
            self._search, self._lanes, self._lanes_left = careful, {}, True
            self.track.forget_stretches()
            self.shortlist = Shortlist(self.track)

    def _check_bearings(self) -> bool:
        """True if the stage had slipped."""
        if slip := self._bearings.check():
            self._queue.finish()
            self._log.note_slip(slip)
        return slip is not None
