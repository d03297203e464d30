"""From a slide that is only loaded to one that is in focus, with an area to search."""

from dataclasses import dataclass

import numpy as np

from smearscan.analysis.record.events import AreaChosen, CellRecorded
from smearscan.instrument.config.protocol import Area
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.errors import HardwareError, RunShort
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.scan.earlier import Earlier
from smearscan.instrument.scan.progress_log import ProgressLog
from smearscan.instrument.slide.bearings import Bearings
from smearscan.instrument.slide.checks import check_calibration, focus_exactly
from smearscan.instrument.slide.first_focus import FirstFocus, find_first_focus
from smearscan.instrument.slide.geometry import searchable_x_um, searchable_y_um
from smearscan.instrument.slide.monolayer import find_monolayer, walk_to
from smearscan.instrument.slide.places import KnownPlaces
from smearscan.instrument.slide.wedge import LEAST_RED_CELLS


@dataclass(frozen=True)
class Preparation:
    rig: Rig
    autofocus: Autofocus
    places: KnownPlaces
    log: ProgressLog
    search: str

    def load(self, dry: bool) -> None:
        rig = self.rig
        rig.motion.retract()
        rig.use_objective(survey=dry)
        if rig.operator.present and (rig.bench.ask_for_oil or rig.bench.load_position_mm):
            rig.park()
            rig.require(f"Load the slide, with {'no oil' if dry else 'a drop of oil'} on the film.")

    def go_to_area(self, area: Area) -> AreaChosen:
        self.log.announce("Finding the film")
        low_um, high_um = self.rig.profile.between_clips_um
        x_um = max(1000 * area.x_mm[0], low_um), min(1000 * area.x_mm[1], high_um)
        y_um = 1000 * area.y_mm[0], 1000 * area.y_mm[1]
        clips = f"outside x {low_um / 1000:g} to {high_um / 1000:g} mm, where the objective could hit a clip"
        if x_um[0] >= x_um[1]:
            raise RunShort(f"the area lies {clips}")
        if x_um != (1000 * area.x_mm[0], 1000 * area.x_mm[1]):
            self.log.flag(f"Part of the area was left out, as it lies {clips}.")
        middle_um = sum(x_um) / 2, sum(y_um) / 2
        first = self._first_focus(middle_um).shot
        self.log.announce("Going to the area")
        # Where the area's middle has no red cells, the film that we know must serve as the standard.
        middle = walk_to(self.rig, self.autofocus, *middle_um)
        self._settle_on(middle if middle and len(middle.film.red_cells) >= LEAST_RED_CELLS else first)
        t_s = self.rig.clock.now_s()
        return AreaChosen(t_s=t_s, x_um=x_um, y_um=y_um, start_x_um=x_um[0], search=self.search)

    def go_to_monolayer(self) -> AreaChosen:
        """The area spans the whole slide, as the film's sides are not known yet."""
        rig, autofocus = self.rig, self.autofocus
        self.log.announce("Finding the film")
        first = self._first_focus(None)
        self.log.announce("Finding the monolayer")
        try:
            monolayer, shot = find_monolayer(rig, autofocus, first.shot, first.thinner_toward)
        except RunShort:  # with no oil or at another scale, no film would show good red cells
            self._settle_on(walk_to(rig, autofocus, first.shot.x_um, first.shot.y_um) or first.shot)
            raise
        self._settle_on(shot)
        autofocus.standard.learn_monolayer(rig.optics, monolayer.film_density)
        autofocus.standard.has_zones = monolayer.has_zones
        if monolayer.doubt:
            self.log.flag(f"The film is poor: {monolayer.doubt}. It was counted there.")
        return AreaChosen(
            t_s=rig.clock.now_s(),
            x_um=searchable_x_um(rig),
            y_um=searchable_y_um(rig),
            start_x_um=float(np.clip(monolayer.start_x_um, *searchable_x_um(rig))),
            monolayer_density=None if rig.surveying else monolayer.film_density,
            first_side=1 if monolayer.room_toward > 0 else -1,
            search=self.search,
            tail_x_um=float(np.clip(monolayer.tail_x_um, *searchable_x_um(rig))),
        )

    def find_place_again(self, earlier: Earlier, first: CellRecorded, bearings: Bearings) -> None:
        """The slide may have been out and back, so its height is found afresh and its cells by sight."""
        rig, autofocus = self.rig, self.autofocus
        self.log.announce("Checking the slide")
        for point in earlier.focused:
            autofocus.surface.add(point)
        rig.motion.lifted_um += earlier.focused[-1].lifted_um
        self._first_focus((earlier.focused[0].x_um, earlier.focused[0].y_um))  # where it succeeded before
        if walk_to(rig, autofocus, first.x_um, first.y_um):
            check_calibration(rig, autofocus, focus_exactly(rig, autofocus, first.x_um, first.y_um))
            if bearings.find_slide_again():
                if slip := bearings.find_earlier_slip():
                    self.log.note_slip(slip)
                if earlier.area.monolayer_density:
                    autofocus.standard.learn_monolayer(rig.optics, earlier.area.monolayer_density)
                return
        raise HardwareError(
            "This is not the slide that the run began on, or it is not seated as it was: the recorded cells "
            "are not there. Put that slide back, the same way round."
        )

    def _first_focus(self, near_um: tuple[float, float] | None) -> FirstFocus:
        return find_first_focus(self.rig, self.autofocus, near_um, checks_camera=True)

    def _settle_on(self, shot: Shot) -> None:
        if self.rig.surveying:
            self.autofocus.standard.learn_film(self.autofocus.look_at(shot.x_um, shot.y_um))
        else:
            shot = focus_exactly(self.rig, self.autofocus, shot.x_um, shot.y_um)
            self.places.add_field(shot)
            check_calibration(self.rig, self.autofocus, shot)
