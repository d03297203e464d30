"""Finding the film's two sides, and searching on the way there."""

from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.scan.counting import Counting
from smearscan.instrument.search.film_end import PAST_FILM_UM, FilmEnd
from smearscan.instrument.search.pace import quicker_direction
from smearscan.instrument.search.seen import Search
from smearscan.instrument.search.sweep import Sweep
from smearscan.instrument.search.track import Interval, Lane
from smearscan.instrument.slide.geometry import searchable_y_um
from smearscan.instrument.slide.monolayer import find_side_um
from smearscan.instrument.slide.places import KnownPlaces

INSIDE_UM = 300  # from the film's side, where there is enough of it for a landmark


class SideFinder:
    """The half lane to the first side lies just behind the start, so its cells rank last."""

    def __init__(
        self, rig: Rig, autofocus: Autofocus, places: KnownPlaces, search: Search, counting: Counting
    ) -> None:
        self._rig, self._autofocus, self._places = rig, autofocus, places
        self._search, self._counting, self._track = search, counting, counting.track
        self._middle_um = rig.motion.position_um[1]
        self._first_side = quicker_direction(rig) or -1  # so that the stage ends where a quick glide begins

    def find(self) -> None:
        """Narrows the track's area to the film."""
        search, side = self._search, self._first_side
        sweeps_both_ways = isinstance(search, Sweep) and not self._rig.profile.camera.rolling_shutter_ms
        if isinstance(search, Sweep) and sweeps_both_ways and search.can_scout:
            near_um = self._scout(search, self._lane_beside_start(-1), self._middle_um, side)
            far_um = self._scout(search, self._lane_beside_start(1), near_um, -side)
        else:
            near_um = self._walk(self._middle_um, side)
            if sweeps_both_ways:  # the stage must come back to the middle in any case
                self._narrow_to((near_um, self._middle_um))
                self._counting.cover(self._lane_beside_start(-1))
            far_um = self._walk(self._middle_um, -side)
        self._narrow_to((near_um, far_um))

    def _scout(self, sweep: Sweep, lane: Lane, from_um: float, side: int) -> float:
        rig, end = self._rig, FilmEnd(from_um)
        widest_um = searchable_y_um(rig)[side > 0]
        if side * (widest_um - from_um) > PAST_FILM_UM:
            self._counting.take_in(sweep.scout(lane, (from_um, widest_um), end))
        if side * (widest_um - end.film_um) > PAST_FILM_UM:  # a hole, or lagging oil, stops a glide too
            return self._walk(side * max(side * end.film_um, side * self._middle_um), side)
        shot = self._autofocus.look_at(lane.x_um, end.film_um - side * INSIDE_UM)
        if self._autofocus.standard.coarse_blur(shot) < rig.profile.thresholds.heavy_blur:
            self._places.add_field(shot)
        return side * min(side * end.film_um, side * widest_um)

    def _walk(self, from_um: float, side: int) -> float:
        start_um = self._track.area.start_x_um, from_um
        return find_side_um(self._rig, self._autofocus, self._places, start_um, side)

    def _lane_beside_start(self, way: int) -> Lane:
        """The first lane, or with -1 the one behind it."""
        area, width_um = self._track.area, self._search.begin()
        return Lane(area.start_x_um + way * area.first_side * width_um / 2, width_um)

    def _narrow_to(self, sides_um: Interval) -> None:
        update = {"y_um": tuple(sorted(sides_um)), "t_s": self._rig.clock.now_s()}
        self._track.area = self._track.area.model_copy(update=update)
