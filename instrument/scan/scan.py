"""The scan: first focus and an area, or an earlier sitting's, and then the count."""

import numpy as np

from smearscan.analysis.record.cell_counter import CellCounter
from smearscan.analysis.record.events import AreaChosen, RunEnded, RunResumed
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.errors import HardwareError, RunShort
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.scan.cell_queue import CellQueue
from smearscan.instrument.scan.counting import Counting
from smearscan.instrument.scan.earlier import earlier_work, recorded_places
from smearscan.instrument.scan.failed_start import forget_failed_start, save_failed_start
from smearscan.instrument.scan.film_frames import FilmFrames
from smearscan.instrument.scan.plan import SEARCHES, ScanPlan
from smearscan.instrument.scan.preparation import Preparation
from smearscan.instrument.scan.progress_log import ProgressLog
from smearscan.instrument.scan.sides import SideFinder
from smearscan.instrument.scan.tail import PLAINLY_CLUMPED, TailLook
from smearscan.instrument.scan.time_limit import TimeLimit
from smearscan.instrument.scan.visitor import SAME_CELL_UM, Visitor
from smearscan.instrument.search.survey import search_under_oil
from smearscan.instrument.search.track import Lane, Track
from smearscan.instrument.slide.bearings import Bearings


class Scan:
    """Returns from `run` with the count full. Otherwise it raises RunShort, HardwareError or Stopped."""

    def __init__(self, plan: ScanPlan, rig: Rig, counter: CellCounter) -> None:
        self._plan, self._rig, self._recorder = plan, rig, counter.recorder
        self._run = run = counter.recorder.run
        self._fixed = plan.protocol.area is not None
        self._time_limit = TimeLimit(rig, plan.protocol.max_minutes)
        self._log = ProgressLog(counter.recorder, rig.clock)
        self._film_frames = FilmFrames(counter.recorder, rig.clock)
        self._queue = CellQueue(counter, run.target_count or plan.protocol.count, self._film_frames)
        self._autofocus = Autofocus(rig, counter.recorder.append)
        self._places = recorded_places(run)
        self._bearings = Bearings(rig, self._autofocus, self._places)
        # An earlier sitting may have oiled the slide, which a dry objective must not meet.
        self._dry = plan.surveys_dry and not run.of(RunResumed)
        self._surveys = plan.search == "survey" and self._dry == plan.surveys_dry
        make_search = (
            search_under_oil if plan.search == "survey" and not self._surveys else SEARCHES[plan.search][0]
        )
        self._search = make_search(rig, self._autofocus, self._fixed)
        rig.waiter.on_passing_fault = self._log.note_fault

    def run(self) -> None:
        try:
            if self._queue.needed():
                self._start().fill_count()
            elif all(ended.status != "complete" for ended in self._run.of(RunEnded)):
                self._start()  # the count is full, but its last cells' places were never confirmed
        finally:
            self._queue.finish()  # a captured cell is recorded, whatever ended the scan

    def finish_film(self) -> bool:
        """After the count, which no fault here undoes. False if the rig failed, and must not be moved."""
        try:
            if self._tail_is_due():
                self._log.announce("Looking for platelet clumps")
                TailLook(self._rig, self._autofocus, self._film_frames).look(self._run.of(AreaChosen)[-1])
        except HardwareError as fault:
            self._log.flag(f"The count was done, but the look for platelet clumps broke off. {fault}")
            return False
        self._rig.motion.start_retracting()
        self._film_frames.finish()
        return True

    def _tail_is_due(self) -> bool:
        """Once in a run, unless the film is plainly clumped or the protocol names the area."""
        film = self._run.film
        has_looked = any(field.event.at_tail for field in film.fields)
        has_counted = bool(self._film_frames.offered) and not (
            self._rig.surveying or self._time_limit.is_past
        )
        is_settled = has_looked or film.counted_platelet_rows()["clump"].sum() >= PLAINLY_CLUMPED
        return has_counted and not (is_settled or self._fixed)

    def _start(self) -> Counting:
        preparation = Preparation(self._rig, self._autofocus, self._places, self._log, self._plan.search)
        forget_failed_start(self._run.folder)
        try:
            preparation.load(self._dry)
            if self._run.cells:
                return self._take_over(preparation)
            fixed = self._plan.protocol.area
            area = preparation.go_to_area(fixed) if fixed else preparation.go_to_monolayer()
        except (HardwareError, RunShort) as failure:
            save_failed_start(self._run.folder, self._rig, str(failure))
            raise
        counting = self._counting(area)
        if not (fixed or self._surveys):  # low power sees the sides for itself
            SideFinder(self._rig, self._autofocus, self._places, self._search, counting).find()
        self._recorder.append(counting.track.area)
        self._places.confirm_all()
        return counting

    def _counting(self, area: AreaChosen) -> Counting:
        visitor = Visitor(self._rig, self._autofocus, self._places, self._queue)
        track = Track(area, self._fixed)
        return Counting(
            self._rig, self._search, track, visitor, self._bearings, self._queue, self._log, self._time_limit
        )

    def _take_over(self, preparation: Preparation) -> Counting:
        earlier = earlier_work(self._run)
        preparation.find_place_again(earlier, self._run.cells[0], self._bearings)
        counting = self._counting(earlier.area)
        for stretch in earlier.stretches:
            span_um = stretch.from_y_um, stretch.to_y_um
            counting.track.mark(Lane(stretch.x_um, stretch.width_um), span_um, not stretch.skipped)
        sighted_um = (at_um for stretch in earlier.stretches for at_um in stretch.pending_um)
        pending_um = [at_um for at_um in sighted_um if not self._places.has_cell_at(at_um, SAME_CELL_UM)]
        counting.shortlist.add(np.array(pending_um).reshape(-1, 2))
        return counting
