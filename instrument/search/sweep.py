"""`sweep`: find cells in frames streamed from a moving stage, and in still frames where it cannot glide."""

from collections import deque
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
from scipy.ndimage import label

from smearscan.instrument.config.profile import Profile
from smearscan.instrument.devices.kinematics import travel_s
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.search.film_end import FilmEnd
from smearscan.instrument.search.following import can_follow
from smearscan.instrument.search.glide import Glide, Pass
from smearscan.instrument.search.pace import GlidePace, Rates, fastest_pace
from smearscan.instrument.search.seen import OVERLAP_UM, SAMPLE_OVERLAP_UM, Search, Seen, Sighting, judged
from smearscan.instrument.search.stepping import step_through
from smearscan.instrument.search.tile import Tile
from smearscan.instrument.search.track import SMALL_GAP_SHARE, Interval, Lane
from smearscan.instrument.slide.geometry import searchable_y_um

# Errors of the focus surface at which a frame could be too blurred to search, under oil and at low power.
UNSURE_FOCUS_UM = 1.3
UNSURE_LOW_POWER_FOCUS_UM = 8
FRAMES_TO_VOUCH = 7
VOUCH_FROM_UM = 0.9  # of the surface's error; a surer one has nothing to gain from them
VOUCH_ERROR_UM = 0.8  # slight blur is about 1 µm of defocus
REFOCUS_BLUR = 0.8  # of heavy blur; the next lane may be too far off there
FOCUS_CHECK_SPACING_UM = 1100  # a third of the film's shortest wave
SHORTEST_GLIDE_FIELDS = 5  # fewer are quicker by still frames
SIDE_FIELDS = 1.6
SLOW_CAMERA = 0.93  # of its stated rate; slower, its frames no longer overlap
ZONE_REACH_UM = 700  # about a dozen frames
MIDDLE_PERCENTILE = 80
# Of a lane's middle. Simulated films of real red cells part into islands at about 0.9.
LEAST_CURVED_UM = 4000  # a shorter lane has no middle to compare its ends with
PLAINLY_THIN, THINNING = 0.85, 0.94
ZONE_STEP_UM = 250
MOST_PER_ROUND = 140
MM2_PER_ROUND = 13  # a normal film's hundred cells; on a sparse one, cells are counted as the search goes
SLOWER = 0.7  # each time that the oil is left behind


def why_not_sweep(profile: Profile) -> str | None:
    stage = profile.stage
    needs = {
        "camera.frames_per_s": profile.camera.frames_per_s,
        "stage.speed_property": stage.speed_property,
        "stage.position_reads_per_s": stage.position_reads_per_s,
        "stage.z_while_moving": stage.z_while_moving != "no",
        "a calibrated latency": profile.calibration and profile.calibration.latency_ms is not None,
    }
    lacking = [name for name, present in needs.items() if not present]
    return f"it needs {', '.join(lacking)}" if lacking else None


class Sweep:
    phase = "Searching"
    captures_at_once = False
    most_mm2: float = MM2_PER_ROUND

    def __init__(self, rig: Rig, autofocus: Autofocus, anywhere: bool) -> None:
        self._rig, self._autofocus, self._anywhere = rig, autofocus, anywhere
        self._rates = Rates(rig.profile.camera.frames_per_s or 1.0)
        self._overlap_um = OVERLAP_UM if anywhere else SAMPLE_OVERLAP_UM
        self._blurred_um: list[float] = []  # along the last glide
        self._refocused_um: deque[float] = deque(maxlen=3)  # film that only looks blurred is tried once
        self._last_glide_fell_short = False
        self._oil_lags: int | None = None  # as the autofocus had counted them when the last glide fell short

    def goal(self, needed: int) -> int:
        return min(needed, MOST_PER_ROUND)

    def begin(self, needed: int = 0) -> float:
        return self._rig.optics.field_um[0] - self._overlap_um

    @property
    def can_scout(self) -> bool:
        """Whether a glide can find its own focus, over film that is not known yet."""
        return self._worth_gliding(searchable_y_um(self._rig)) and can_follow(self._rig, self._pace(1))

    def scout(self, lane: Lane, gap_um: Interval, end: FilmEnd) -> Seen:
        """One glide from the gap's first end, for as long as there is film in focus."""
        pace = self._pace(1 if gap_um[1] > gap_um[0] else -1)
        swept = yield from Glide(self._rig, self._autofocus, lane, gap_um, pace, end).run()
        yield from self._judge(lane, gap_um, swept)
        self._last_glide_fell_short = False  # as it was meant to

    def cover(self, lane: Lane, gap_um: Interval, wanted: int) -> Seen:
        if self._oil_lags is not None and self._autofocus.oil_lags > self._oil_lags:
            self._rates, self._oil_lags = self._rates.slowed(SLOWER), None
        worth_gliding = self._worth_gliding(gap_um)
        if worth_gliding and not self._last_glide_fell_short:
            return self._glide(lane, gap_um)
        if worth_gliding:  # a few still frames first, which refocus or name the fault
            gap_um = gap_um[0], gap_um[0] + np.sign(gap_um[1] - gap_um[0]) * 3 * self._rig.optics.field_um[1]
        self._last_glide_fell_short = False
        return step_through(self._rig, self._autofocus, lane, gap_um, self._anywhere)

    def end(self, sighted_um: np.ndarray) -> Search:
        return self

    def more_careful(self) -> Search | None:
        if self._rates.share_of_speed <= 0.5:
            return Tile(self._rig, self._autofocus, self._anywhere)
        self._rates = self._rates.slowed(0.5)
        return self

    def _worth_gliding(self, gap_um: Interval) -> bool:
        """A long exposure can make a glide slower than stopping at every field."""
        rig = self._rig
        field_um = rig.optics.field_um[1]
        if why_not_sweep(rig.profile) or abs(gap_um[1] - gap_um[0]) < SHORTEST_GLIDE_FIELDS * field_um:
            return False
        gliding_s = field_um / 1000 / self._quicker_way(gap_um)[1].speed_mm_s
        return gliding_s < travel_s(field_um, rig.profile.stage) + rig.still_frame_s

    def _glide(self, lane: Lane, gap_um: Interval) -> Seen:
        way_um, pace = self._quicker_way(gap_um)
        follows = can_follow(self._rig, pace)
        self._focus_where_unsure(lane, (way_um[0], way_um[0]) if follows else gap_um)
        swept = yield from Glide(self._rig, self._autofocus, lane, way_um, pace).run()
        if not (follows or self._rig.surveying):
            self._note_where_sharp(lane, swept)
        yield from self._judge(lane, gap_um, swept)

    def _judge(self, lane: Lane, gap_um: Interval, swept: Pass) -> Seen:
        self._last_glide_fell_short = True
        if swept.rates:
            frames_per_s = self._rates.frames_per_s
            if swept.rates.frames_per_s < SLOW_CAMERA * frames_per_s:  # its frames cannot have overlapped
                self._rates = replace(swept.rates, share_of_speed=self._rates.share_of_speed)
                self._rig.waiter.on_passing_fault(
                    f"The camera streams only {swept.rates.frames_per_s:.0f} frames a second."
                )
                return
            self._rates = replace(self._rates, searches_per_s=swept.rates.searches_per_s)
        gaps_um = [after[0] - before[1] for before, after in pairwise(swept.covered_um)]
        if max(gaps_um, default=0) > (0 if self._anywhere else SMALL_GAP_SHARE * abs(gap_um[1] - gap_um[0])):
            self._rig.waiter.on_passing_fault(
                "Frames were lost or blurred in a sweep; the gaps were searched again."
            )
        covered_um = sum(high - low for low, high in swept.covered_um)
        self._last_glide_fell_short = covered_um < 0.9 * abs(gap_um[1] - gap_um[0])
        self._oil_lags = self._autofocus.oil_lags if self._last_glide_fell_short else None
        kept = self._anywhere | self._in_monolayer(swept, swept.places_um[:, 1])
        yield from (Sighting(*place_um) for place_um in swept.places_um[kept].tolist())
        for low_um, high_um in self._out_to_the_glass(swept, gap_um):
            edges_um = np.linspace(low_um, high_um, int((high_um - low_um) / ZONE_STEP_UM) + 2)
            verdicts = self._in_monolayer(swept, (edges_um[:-1] + edges_um[1:]) / 2).tolist()
            for in_monolayer, steps in groupby(range(len(verdicts)), verdicts.__getitem__):
                run = list(steps)
                span_um = float(edges_um[run[0]]), float(edges_um[run[-1] + 1])
                yield judged(lane, span_um, in_monolayer, self._anywhere)

    def _out_to_the_glass(self, swept: Pass, gap_um: Interval) -> list[Interval]:
        """The covered spans. Past the film's side a frame can seem blurred, and is not gone back for."""
        if self._anywhere or not swept.covered_um:
            return swept.covered_um
        edges_um = np.array(swept.covered_um)
        for edge, end_um in zip((0, -1), sorted(gap_um), strict=True):
            if abs(edges_um[edge, edge] - end_um) < SIDE_FIELDS * self._rig.optics.field_um[1]:
                edges_um[edge, edge] = end_um
        return [(low_um, high_um) for low_um, high_um in edges_um.tolist()]

    def _note_where_sharp(self, lane: Lane, swept: Pass) -> None:
        """Sharp frames vouch for the surface, which saves stopping to focus as the lanes move away."""
        autofocus, limits = self._autofocus, self._rig.profile.thresholds
        blurred: list[tuple[float, float]] = []
        for start in range(0, len(swept.blurs), FRAMES_TO_VOUCH):
            blurs = swept.blurs[start : start + FRAMES_TO_VOUCH]
            middle, blur = start + len(blurs) // 2, float(np.median(blurs))
            y_um, z_um = float(swept.frame_y_um[middle]), float(swept.heights_um[middle])
            if (
                blur < limits.slight_blur
                and autofocus.surface.predict(lane.x_um, y_um).error_um > VOUCH_FROM_UM
            ):
                autofocus.record(lane.x_um, y_um, z_um, VOUCH_ERROR_UM)
            elif REFOCUS_BLUR * limits.heavy_blur < blur < limits.unsearchable_blur:
                blurred.append((blur, y_um))
        self._blurred_um = [
            y_um
            for _, y_um in sorted(blurred)
            if all(abs(y_um - tried_um) > FOCUS_CHECK_SPACING_UM for tried_um in self._refocused_um)
        ][-1:]

    def _focus_where_unsure(self, lane: Lane, gap_um: Interval) -> None:
        autofocus = self._autofocus
        unsure_um = UNSURE_LOW_POWER_FOCUS_UM if self._rig.surveying else UNSURE_FOCUS_UM
        if self._blurred_um and min(gap_um) < self._blurred_um[0] < max(gap_um):
            self._refocused_um.append(self._blurred_um.pop())
            autofocus.focus_field(autofocus.look_at(lane.x_um, self._refocused_um[-1]))
        checks = int(abs(gap_um[1] - gap_um[0]) / FOCUS_CHECK_SPACING_UM) + 2
        places_um = np.linspace(*gap_um, checks)
        # At low power a lane runs from glass to glass, where there is nothing to focus on.
        for y_um in places_um[2:-2] if self._rig.surveying and checks > 8 else places_um:
            if autofocus.surface.predict(lane.x_um, y_um).error_um > unsure_um:
                autofocus.focus_field(autofocus.look_at(lane.x_um, y_um))

    def _pace(self, direction: int) -> GlidePace:
        return fastest_pace(self._rig, direction, self._rates, self._overlap_um)

    def _quicker_way(self, gap_um: Interval) -> tuple[Interval, GlidePace]:
        """With a rolling shutter, one way can be so much faster that it pays to fly back first."""
        here_um, top_mm_s = self._rig.motion.position_um[1], self._rig.profile.stage.speed_mm_s
        low_um, high_um = sorted(gap_um)
        ways = [((low_um, high_um), self._pace(1)), ((high_um, low_um), self._pace(-1))]
        return min(
            ways, key=lambda way: abs(way[0][0] - here_um) / top_mm_s + (high_um - low_um) / way[1].speed_mm_s
        )

    def _in_monolayer(self, swept: Pass, y_um: np.ndarray) -> np.ndarray:
        """For each place along the lane, by the median of the frames near it, so that holes do not count."""
        if not len(y_um):
            return np.zeros(0, bool)
        spaced_um = np.arange(swept.frame_y_um.min(), swept.frame_y_um.max() + 1, ZONE_STEP_UM)
        in_tail = _runs_into_tail(_thickness_near(swept, spaced_um)) & (np.ptp(spaced_um) > LEAST_CURVED_UM)
        is_monolayer = map(self._autofocus.standard.is_monolayer, _thickness_near(swept, y_um).tolist())
        return np.array([*is_monolayer]) & (np.interp(y_um, spaced_um, in_tail) < 0.5)


def _runs_into_tail(thicknesses: np.ndarray) -> np.ndarray:
    """A monolayer curves back toward the film's sides. A plainly thin stretch takes its thinning with it."""
    of_middle = thicknesses / min(float(np.percentile(thicknesses, MIDDLE_PERCENTILE)), 1.0)
    stretches, _ = label(of_middle < THINNING)
    return np.isin(stretches, stretches[of_middle < PLAINLY_THIN])


def _thickness_near(swept: Pass, y_um: np.ndarray) -> np.ndarray:
    away_um = np.abs(y_um[:, None] - swept.frame_y_um)
    return np.array([np.median(swept.thicknesses[row <= max(ZONE_REACH_UM, row.min())]) for row in away_um])
