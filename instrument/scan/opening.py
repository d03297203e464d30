"""From a slide that is only loaded to one that is in focus, with an area to search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from smearscan.analysis.record.events import AreaChosen, CellRecorded, FocusMeasured
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.errors import HardwareError
from smearscan.instrument.focus.approach import find_first_focus, find_stain, focus_exactly
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.operator import Operator
from smearscan.instrument.scan.bearings import Bearings
from smearscan.instrument.scan.checks import check_calibration
from smearscan.instrument.scan.plan import ScanPlan
from smearscan.instrument.search import monolayer
from smearscan.instrument.search.track import Interval

TRAVEL_MARGIN_UM = 1000


@dataclass(frozen=True)
class Opening:
    rig: Rig
    autofocus: Autofocus
    bearings: Bearings
    operator: Operator
    announce: Callable[[str], None]
    on_way_back: Callable[[AreaChosen], None]  # from the film's first side to its middle

    def choose_area(self, plan: ScanPlan, maybe_oiled: bool) -> AreaChosen:
        rig, autofocus, fixed, search = self.rig, self.autofocus, plan.protocol.area, plan.search
        self._load(dry=plan.surveys_dry and not maybe_oiled)
        self.announce("Finding the film")
        middle_um = [(500 * sum(fixed.x_mm), 500 * sum(fixed.y_mm))] if fixed else []
        x_um, y_um, thinner_toward = find_stain(rig, middle_um)
        first = find_first_focus(rig, autofocus, self.operator, x_um, y_um)
        if fixed:
            self.announce("Going to the area")
            # Where the area's middle is bare, the film that we know must serve as the standard.
            standard = monolayer.walk_to(rig, autofocus, *middle_um[0]) or first
            self._settle_on(standard.x_um, standard.y_um)
            x_span_um, y_span_um = ((1000 * low, 1000 * high) for low, high in (fixed.x_mm, fixed.y_mm))
            return self._area(x_span_um, y_span_um, x_span_um[0], search)

        self.announce("Finding the monolayer")
        x_um = monolayer.find_monolayer(rig, autofocus, first, thinner_toward)
        self._settle_on(x_um, y_um)
        low_mm, high_mm = rig.profile.stage.x_mm
        x_span_um = 1000 * low_mm + TRAVEL_MARGIN_UM, 1000 * high_mm - TRAVEL_MARGIN_UM
        if search == "survey" and (rig.surveying or not plan.surveys_dry):  # low power sees the sides
            return self._area(x_span_um, monolayer.reachable_y_um(rig), x_um, search)

        def come_back(side_um: float) -> None:
            self.on_way_back(self._area(x_span_um, (side_um, y_um), x_um, search))

        sides_um = monolayer.find_sides_um(rig, autofocus, x_um, y_um, self.bearings.note_field, come_back)
        return self._area(x_span_um, sides_um, x_um, search)

    def find_place_again(self, focused: Sequence[FocusMeasured], last: CellRecorded) -> None:
        """The slide may have been out and back, so its height is found afresh and its cells by sight."""
        rig, autofocus = self.rig, self.autofocus
        self._load(dry=False)
        self.announce("Checking the slide")
        for point in focused:
            autofocus.replay(point)
        rig.motion.move(focused[0].x_um, focused[0].y_um)  # where the approach succeeded before
        x_um, y_um, _ = find_stain(rig, [])
        find_first_focus(rig, autofocus, self.operator, x_um, y_um)
        self.bearings.trust_all()
        if monolayer.walk_to(rig, autofocus, last.x_um, last.y_um):
            check_calibration(rig, autofocus, focus_exactly(rig, autofocus, last.x_um, last.y_um))
            if self.bearings.find_slide():
                return
        raise HardwareError(
            "This is not the slide that the run began on, or it is not seated as it was: the recorded cells "
            "are not there. Put that slide back, the same way round."
        )

    def _area(self, x_um: Interval, y_um: Interval, start_x_um: float, search: str) -> AreaChosen:
        self.bearings.trust_all()
        return AreaChosen(
            t_s=self.rig.clock.now_s(), x_um=x_um, y_um=y_um, start_x_um=start_x_um, search=search
        )

    def _load(self, dry: bool) -> None:
        rig = self.rig
        rig.motion.retract()
        rig.use_objective(survey=dry)
        if self.operator.present and (rig.bench.ask_for_oil or rig.bench.load_position_mm):
            rig.park()
            with rig.in_other_hands():
                self.operator.require(
                    f"Load the slide, with {'no oil' if dry else 'a drop of oil'} on the film."
                )
            rig.motion.retract()

    def _settle_on(self, x_um: float, y_um: float) -> None:
        if self.rig.surveying:
            self.autofocus.standard.learn_film(self.autofocus.look_at(x_um, y_um))
        else:
            shot = focus_exactly(self.rig, self.autofocus, x_um, y_um)
            self.bearings.note_field(shot)
            check_calibration(self.rig, self.autofocus, shot)
