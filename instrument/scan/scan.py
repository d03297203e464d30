"""The scan: first focus, the area, then searching and visiting until the count is full."""

import math

import numpy as np

from smearscan.analysis.record.events import (
    AreaChosen,
    FaultNoticed,
    FlagRaised,
    FocusMeasured,
    PhaseBegan,
    StretchSearched,
)
from smearscan.analysis.record.recorder import RunRecorder
from smearscan.instrument.devices.rig import Rig, Shot
from smearscan.instrument.errors import HardwareError, RunShort
from smearscan.instrument.focus.approach import find_first_focus, find_stain, focus_exactly
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.operator import Operator
from smearscan.instrument.scan.checks import check_calibration
from smearscan.instrument.scan.plan import SEARCHES, ScanPlan
from smearscan.instrument.scan.visitor import SAME_CELL_UM, Visitor
from smearscan.instrument.search import monolayer
from smearscan.instrument.search.strategy import Search, Sightings
from smearscan.instrument.search.track import Track

SPARES_PER_CELL = 0.03
MOST_SPARES = 10
BARREN_MM2 = 20  # at even 0.5 leukocytes per mm², this much film holds none once in 20,000 times
OFF_MONOLAYER_TO_FLAG = 0.25
TRAVEL_MARGIN_UM = 1000


class Scan:
    """Returns from `run` with the count full. Otherwise it raises RunShort, HardwareError or Stopped."""

    autofocus_type = Autofocus

    def __init__(self, plan: ScanPlan, rig: Rig, recorder: RunRecorder, operator: Operator) -> None:
        self._plan, self._rig, self._recorder, self._operator = plan, rig, recorder, operator
        self._run = recorder.run
        self._target = self._run.target_count or plan.protocol.count
        self._spares = min(math.floor(SPARES_PER_CELL * self._target), MOST_SPARES)
        self._deadline_s = rig.clock.now_s() + 60 * plan.protocol.max_minutes
        self._phase = ""
        self.autofocus = self.autofocus_type(rig, recorder.append)
        self._visitor = Visitor(rig, self.autofocus, recorder)
        rig.watch.on_passing_fault = self._note_fault

    def run(self) -> None:
        try:
            if self.needed():
                self._count()
        finally:
            self._rig.finish_chores()  # a captured cell is recorded, whatever ended the scan

    def strategy(self, search: Search) -> Sightings:
        return SEARCHES[self._plan.search][0](search)

    def wanted(self) -> int:
        return self._lacking(self._target + self._spares)

    def needed(self) -> int:
        return self._lacking(self._target)

    def check_time(self) -> None:
        if self._rig.clock.now_s() > self._deadline_s:
            raise RunShort(f"the time limit of {self._plan.protocol.max_minutes:g} minutes was reached")

    def check_not_barren(self, track: Track) -> None:
        if not track.fixed and track.searched_mm2 > BARREN_MM2 and self.needed() == self._target:
            raise RunShort(f"no leukocytes in {track.searched_mm2:.0f} mm² of monolayer")

    def announce(self, phase: str) -> None:
        if phase != self._phase:
            self._phase = phase
            self._recorder.append(PhaseBegan(t_s=self._rig.clock.now_s(), phase=phase))

    def keep_field(self, shot: Shot) -> None:
        self._recorder.keep_field(
            shot.image,
            shot.optics.um_per_px,
            t_s=shot.t_s,
            x_um=shot.x_um,
            y_um=shot.y_um,
            found_px=[(cell.x_px, cell.y_px) for cell in shot.cells],
        )

    def _lacking(self, total: int) -> int:
        if self._recorder.counted + self._visitor.unrecognised >= total:
            self._rig.finish_chores()  # the last captures may turn out not to be leukocytes
        return max(total - self._recorder.counted - self._visitor.unrecognised, 0)

    def _count(self) -> None:
        resumed_area = next(iter(self._run.of(AreaChosen)), None)
        area = self._find_place_again(resumed_area) if resumed_area else self._choose_area()
        track = Track(area, self._plan.protocol.area is not None, self._log_stretch)
        pending_um = []
        for stretch in self._run.of(StretchSearched):
            track.restore(stretch)
            pending_um += [
                at_um for at_um in stretch.pending_um if not self._visitor.has_captured(*at_um, SAME_CELL_UM)
            ]
        search = Search(
            self._rig, self.autofocus, track, self, self._operator, np.array(pending_um).reshape(-1, 2)
        )
        sightings = self.strategy(search)
        try:
            for sighting in sightings:
                self._visitor.visit(sighting, track)
                if not self.wanted():
                    break
                self.check_time()
        except RunShort:
            if self.needed():
                raise
        finally:
            sightings.close()
            self._flag_poor_area(track)
        self._rig.finish_chores()
        if self.needed():
            raise RunShort("area exhausted" if self._recorder.counted else "no leukocytes in the area")

    def _choose_area(self) -> AreaChosen:
        rig, fixed = self._rig, self._plan.protocol.area
        dry = self._plan.search == "survey" and bool(rig.profile.turret and rig.profile.turret.survey_dry)
        self._prepare(dry)
        self.announce("Finding the film")
        middle_um = [(500 * sum(fixed.x_mm), 500 * sum(fixed.y_mm))] if fixed else []
        x_um, y_um, thinner_toward = find_stain(rig, middle_um)
        shot = find_first_focus(rig, self.autofocus, self._operator, x_um, y_um)
        if fixed:
            x_um, y_um = middle_um[0]
            found = monolayer.walk_to(rig, self.autofocus, x_um, y_um)
            if found is None:  # the middle is bare, so the film that we know must serve as the standard
                monolayer.walk_to(rig, self.autofocus, x_um := shot.x_um, y_um := shot.y_um)
        else:
            self.announce("Finding the monolayer")
            x_um = monolayer.find_monolayer(rig, self.autofocus, shot, thinner_toward)
        if rig.surveying:
            self.autofocus.standard.learn_film(self.autofocus.look_at(x_um, y_um))
        else:
            check_calibration(rig, focus_exactly(rig, self.autofocus, x_um, y_um))

        if fixed:
            x_span_um, y_span_um = 1000 * np.array([fixed.x_mm, fixed.y_mm])
        else:
            x_span_um = 1000 * np.array(rig.profile.stage.x_mm) + (TRAVEL_MARGIN_UM, -TRAVEL_MARGIN_UM)
            surveyed = self._plan.search == "survey"  # low power sees the sides for itself
            y_span_um = np.array(
                monolayer.reachable_y_um(rig)
                if surveyed
                else monolayer.find_sides_um(rig, self.autofocus, x_um, y_um)
            )
        area = AreaChosen(
            t_s=rig.clock.now_s(),
            x_um=x_span_um.tolist(),
            y_um=y_span_um.tolist(),
            start_x_um=x_span_um[0] if fixed else x_um,
            search=self._plan.search,
        )
        self._recorder.append(area)
        return area

    def _find_place_again(self, area: AreaChosen) -> AreaChosen:
        rig = self._rig
        self._prepare(dry=False)
        self.announce("Checking the slide")
        focused = list(self._run.of(FocusMeasured))
        for point in focused:
            self.autofocus.surface.add(point.x_um, point.y_um, point.z_um, point.error_um, point.t_s)
        first = focused[0]  # where the approach succeeded before
        rig.motion.retract()
        rig.motion.move(first.x_um, first.y_um)
        x_um, y_um, _ = find_stain(rig, [])
        find_first_focus(rig, self.autofocus, self._operator, x_um, y_um)
        last = (
            self._run.cells[-1]
            if self._run.cells
            else min(focused, key=lambda point: abs(point.x_um - area.start_x_um))
        )
        monolayer.walk_to(rig, self.autofocus, last.x_um, last.y_um)
        check_calibration(rig, focus_exactly(rig, self.autofocus, last.x_um, last.y_um))
        if not self._visitor.confirm_slide(rings=2):
            raise HardwareError(
                "This is not the slide that the run began on, or it is not seated as it was: the recorded "
                "cells are not there. Put that slide back, the same way round."
            )
        return area

    def _prepare(self, dry: bool) -> None:
        rig = self._rig
        rig.motion.retract()
        rig.use_objective(survey=dry)
        if self._operator.present and (rig.bench.ask_for_oil or rig.bench.load_position_mm):
            rig.park()
            oil = "with no oil on it" if dry else "with a drop of oil on the film"
            self._operator.require(f"Load the slide, {oil}.")

    def _log_stretch(self, stretch: StretchSearched) -> None:
        # After the cells captured in it, so that a resumed run never takes it for done too soon.
        self._rig.chores.append(lambda: self._recorder.append(stretch))

    def _flag_poor_area(self, track: Track) -> None:
        if track.fixed and track.fields_off_monolayer > OFF_MONOLAYER_TO_FLAG * track.fields:
            message = "Much of the chosen area is not monolayer, where counts are unreliable."
            if message not in {flag.message for flag in self._run.of(FlagRaised)}:
                self._recorder.append(FlagRaised(t_s=self._rig.clock.now_s(), message=message))

    def _note_fault(self, message: str) -> None:
        self._recorder.append(FaultNoticed(t_s=self._rig.clock.now_s(), message=message))
