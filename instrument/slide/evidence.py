"""Earning the right to rise past the blind limit, by showing that a film is coming into focus.

The danger is a slide that lies upside down: its film tints the frame, but the glass comes first. So Z may
pass the blind limit by as much as the film is shown to be nearer than such a film could be.
"""

import math

import cv2
import numpy as np

from smearscan.analysis.images import far_texture
from smearscan.analysis.images.pixels import Image
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.slide.rows import (
    CLOSE_SPACING_UM,
    PLACES_IN_A_ROW,
    SPACING_UM,
    Place,
    RowCamera,
    rows_around,
)

ROW_COUNTS = (1, 2, 4, 6)  # more are looked at only while the answer is in doubt
NOISE_REPEATS = 4
DIMMING = 0.011  # a few grey levels
VISIBLE_OVER_NOISE = 3.0  # in energy; JPEG alone can double it
PLAIN_OVER_NOISE = 8  # a fainter film is worth more places only with several frames at each
FILM_PLACES, FILM_PERCENTILE = 6, 60
# Unevenness grows as the cube of nearness by theory. Beside an edge, or near focus, it grows more slowly.
SLOWEST_POWER = 1.5
NEAREST_TO_EXPECT_UM = 60
FACES_US_UM = 850  # past the blind limit. Nearer than this, no slide is thin enough to be upside down
SECOND_TEST_UM = 150
# Close places share one blur, so they can agree by luck. On simulated upside-down slides with holes, their
# least growth was up to 0.3 over the truth, of which the glass leaves room for 0.13.
CLOSE_ROWS_DOUBT = 0.22
CLEAR_GROWTH = 0.2  # that earns a first step
FIRST_STEP_WORKING_DISTANCES = 0.3  # the thickest slide is 0.4 from the blind limit


class Evidence:
    """Of one site. Making it looks at the site from far off, and takes the day's flat field there."""

    def __init__(self, rig: Rig, site_um: Place, frames_a_place: int = 1, tiny_film: bool = False) -> None:
        """More frames at each place show a fainter film through the camera's noise.

        A tiny film is looked at in close rows and from half as far back, where its edges blur less far in.
        """
        envelope = rig.envelope
        self._rig, self._frames_a_place = rig, frames_a_place
        self._far_um = (envelope.far_um + envelope.blind_limit_um) / 2 if tiny_film else envelope.far_um
        self._rows = rows_around(rig, site_um, CLOSE_SPACING_UM if tiny_film else SPACING_UM)
        self._camera = RowCamera(rig, may_glide=frames_a_place == 1)
        first = self._rows[0]
        self._doubt = CLOSE_ROWS_DOUBT * (math.dist(first[0], first[1]) < SPACING_UM / 3)
        rig.envelope.go_blind()
        rig.motion.move(z_um=self._far_um)
        places = self._frames(first, self._far_um)
        if rig.dim_if_clipped([frames[0] for frames in places]):
            places = self._frames(first, self._far_um)
        frames = [frames[0] for frames in places]
        self._without_contours = far_texture.ContourFilter(np.median(_coarse(frames), axis=0))
        self._far = [self._patterns(frames) for frames in places]
        self._far_glided = self._camera.glides
        rig.adopt_flat_field(rig.look().image, frames)
        self._noise = self._far_noise = self._measure_noise()
        slope = np.polyfit([x_um for x_um, _ in first], [_stain(frame) for frame in frames], 1)[0]
        self.thinner_toward = -1 if slope > 0 else 1
        self.far_level = float(np.median(self._over_noise(far_texture.unevenness(self._far))))
        self.earned_um = rig.envelope.blind_limit_um
        self.has_seen_film = False
        self.film_fills_rows = False  # it showed at most places of the last test
        self.film_places_um = first[::-1]  # in the order in which to look
        self._last_test = self._far_um, 0.0, 0.0  # its height and unevenness, and the furthest Z of the film
        self.least_distance_um = 0.0  # of the film from the blind limit, by the last test

    @property
    def film_faces_us(self) -> bool:
        rise_um = self.earned_um - self._rig.envelope.blind_limit_um
        return rise_um > self._rig.profile.thresholds.upside_down_um - FACES_US_UM

    def look(self, place_um: Place, z_um: float) -> tuple[Shot, float]:
        """A frame, and its unevenness over the noise."""
        shot = self._rig.look(*place_um, z_um, settled=False)
        patterns = self._patterns([shot.image, *self._dimmer_frames(self._frames_a_place - 1)])
        energies = far_texture.band_energies(patterns - far_texture.shared_pattern(self._far))
        return shot, float(self._over_noise(energies)[0])

    def least_at(self, z_um: float) -> float:
        """The unevenness that a film no further off than the last test allowed must have reached there."""
        from_um, level, film_um = self._last_test
        return (
            level * (max(film_um - from_um, 1) / max(film_um - z_um, NEAREST_TO_EXPECT_UM)) ** SLOWEST_POWER
        )

    def earn_rise(self, from_um: float, wanted_um: float) -> None:
        """Tests the film at a height that is already allowed, until `earned_um` reaches the one wanted."""
        rig, limits, near = self._rig, self._rig.profile.thresholds, list[np.ndarray]()
        for rows in dict.fromkeys(min(rows, len(self._rows)) for rows in ROW_COUNTS):
            count = rows * PLACES_IN_A_ROW
            self._extend(self._far, rows, self._far_um)
            self._extend(near, rows, from_um)
            if self._far_glided and not self._camera.glides:  # moving frames compare only with their like
                self._far, self._far_glided = [], False
                return self.earn_rise(from_um, wanted_um)
            if rows == 1:  # the light may have changed, as where oil came or went, and the noise with it
                self._noise = np.maximum(self._far_noise, self._measure_noise())
            levels = self._over_noise(far_texture.unevenness(near))
            level = float(np.median(levels))
            least, most = far_texture.growth_bounds(
                self._far[:count],
                near,
                (self._far_noise, self._noise),
                limits.evidence_sigmas,
                self._doubt > 0,
            )
            rig.diary.note(
                "unevenness",
                z_um=from_um,
                places=count,
                over_noise=level,
                least_growth=least,
                most_growth=most,
            )
            self.film_fills_rows = level >= VISIBLE_OVER_NOISE
            if not self.film_fills_rows:
                return
            self.has_seen_film = True
            self.least_distance_um = self._distance_um(from_um, most)
            self.earned_um = max(self.earned_um, self._earned_by(from_um, least))
            self._choose_film_places(levels)
            self._last_test = (
                from_um,
                level,
                rig.envelope.blind_limit_um + self._distance_um(from_um, least),
            )
            too_faint = self._frames_a_place == 1 and rows > 1 and level < PLAIN_OVER_NOISE
            if self.earned_um >= wanted_um or self._earned_by(from_um, most) <= from_um or too_faint:
                return

    def _over_noise(self, energies: np.ndarray) -> np.ndarray:
        """Leaves out the slope, which a hole's rim keeps up when all else is gone."""
        return (energies / self._noise)[:, 1:].max(axis=1)

    def _choose_film_places(self, levels: np.ndarray) -> None:
        """The most usual places, as the highest are rims of holes. Back and out again, for short moves."""
        unusual = np.abs(np.log(levels / np.percentile(levels, FILM_PERCENTILE)))
        chosen = sorted(np.argsort(unusual)[:FILM_PLACES].tolist(), reverse=True)
        places_um = [place_um for row in self._rows for place_um in row]
        self.film_places_um = [places_um[place] for place in chosen + chosen[-2:0:-1]]

    def _extend(self, places: list[np.ndarray], rows: int, z_um: float) -> None:
        for row in self._rows[len(places) // PLACES_IN_A_ROW : rows]:
            places += map(self._patterns, self._frames(row, z_um))

    def _frames(self, row: list[Place], z_um: float) -> list[list[Image]]:
        return self._camera.frames_in_passing(row, z_um) or [
            [
                self._rig.look(*place_um, z_um, settled=False).image,
                *self._dimmer_frames(self._frames_a_place - 1),
            ]
            for place_um in row
        ]

    def _patterns(self, frames: list[Image]) -> np.ndarray:
        """Repeats of a still place are averaged into one."""
        patterns = self._without_contours(_coarse(frames))
        return patterns.mean(axis=0, keepdims=True) if self._frames_a_place > 1 else patterns

    def _measure_noise(self) -> np.ndarray:
        repeats = self._without_contours(_coarse(self._dimmer_frames(NOISE_REPEATS)))
        return far_texture.noise_energy(repeats) / self._frames_a_place

    def _dimmer_frames(self, count: int) -> list[Image]:
        """A camera rounds a smooth picture into contours. At several exposures they average out."""
        camera, usual_ms, frames = self._rig.camera, self._rig.camera.exposure_ms, []
        for frame in range(1, count + 1):
            camera.set_exposure(usual_ms * (1 - DIMMING * frame))
            frames.append(self._rig.look().image)
        camera.set_exposure(usual_ms)
        return frames

    def _distance_um(self, from_um: float, growth: float) -> float:
        """From the blind limit to the film."""
        nearing = math.expm1(max(growth, 1e-3) / self._rig.profile.thresholds.unevenness_power)
        return from_um + (from_um - self._far_um) / nearing - self._rig.envelope.blind_limit_um

    def _earned_by(self, from_um: float, growth: float) -> float:
        profile, distance_um = self._rig.profile, self._distance_um(from_um, growth - self._doubt)
        # One lucky test must not lift the limit, so that takes another from well past the blind limit.
        if distance_um < FACES_US_UM and from_um > self._rig.envelope.blind_limit_um + SECOND_TEST_UM:
            return math.inf
        first_step_um = FIRST_STEP_WORKING_DISTANCES * profile.focus.working_distance_um
        rise_um = max(
            profile.thresholds.upside_down_um - distance_um, first_step_um * (growth > CLEAR_GROWTH)
        )
        return self._rig.envelope.blind_limit_um + rise_um


def _coarse(frames: list[Image]) -> np.ndarray:
    return np.array([far_texture.coarse_pattern(frame) for frame in frames])


def _stain(image: Image) -> float:
    red, green, blue = np.log(np.array(cv2.mean(image)[:3]) + 1)
    return float((red + blue) / 2 - green)
