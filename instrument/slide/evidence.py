"""Earning the right to rise past the blind limit, by showing that a film is coming into focus.

The danger is a slide that lies upside down: its film tints the frame, but the glass comes first. So Z passes
the blind limit only for a film that is shown to be much nearer than such a film could be: by the growth of
its unevenness along a few rows, or else by a map.
"""

import math

import cv2
import numpy as np

from smearscan.analysis.images import far_texture
from smearscan.analysis.images.pixels import Image
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.slide import mapping
from smearscan.instrument.slide.rows import PLACES_IN_A_ROW, SPACING_UM, Place, RowCamera, rows_around

ROW_COUNTS = (1, 2, 4, 6)  # more are looked at only while the answer is in doubt
NOISE_REPEATS = 4
DIMMING = 0.011  # a few grey levels
VISIBLE_OVER_NOISE = 3.0  # in energy; JPEG alone can double it
PLAIN_OVER_NOISE = 8  # a fainter film is worth more places only with several frames at each
MAPPABLE_OVER_NOISE = 30  # in the slope, at a quarter of the places
MOST_MAPS = 2
FILM_PLACES = 6
# Unevenness grows as the cube of nearness by theory. Beside an edge, or near focus, it grows more slowly.
SLOWEST_POWER = 1.5
NEAREST_TO_EXPECT_UM = 60
FACES_US_UM = 850  # past the blind limit. Nearer than this, no slide is thin enough to be upside down
SECOND_TEST_UM = 150


class Evidence:
    """Of one site. Making it looks at the site from far off, and takes the day's flat field there."""

    def __init__(self, rig: Rig, site_um: Place, frames_a_place: int = 1) -> None:
        """More frames at each place show a fainter film through the camera's noise."""
        self._rig, self._far_um, self._frames_a_place = rig, rig.envelope.far_um, frames_a_place
        self._rows = rows_around(rig, site_um)
        self._camera = RowCamera(rig, may_glide=frames_a_place == 1)
        first = self._rows[0]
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
        self.far_level = self._finest(far_texture.unevenness(self._far))
        self.earned_um = rig.envelope.blind_limit_um
        self.has_seen_film = False
        self.is_upside_down = False  # as shown by a map
        self.film_places_um = first[::-1]  # in the order in which to look
        self._last_test = self._far_um, 0.0, 0.0  # its height and unevenness, and the furthest Z of the film

    @property
    def film_faces_us(self) -> bool:
        return self.earned_um > self._rig.envelope.blind_limit_um

    def look(self, place_um: Place, z_um: float) -> tuple[Shot, float]:
        """A frame, and its finest unevenness over the noise."""
        shot = self._rig.look(*place_um, z_um, settled=False)
        patterns = self._patterns([shot.image, *self._dimmer_frames(self._frames_a_place - 1)])
        return shot, self._finest(far_texture.band_energies(patterns - far_texture.shared_pattern(self._far)))

    def least_at(self, z_um: float) -> float:
        """The unevenness that a film no further off than the last test allowed must have reached there."""
        from_um, level, film_um = self._last_test
        return (
            level * (max(film_um - from_um, 1) / max(film_um - z_um, NEAREST_TO_EXPECT_UM)) ** SLOWEST_POWER
        )

    def earn_rise(self, from_um: float) -> None:
        """Tests the film at a height that is already allowed, and raises `earned_um` if it is near."""
        energies, distance_um = self._test_rows(from_um)
        blind_um, limits = self._rig.envelope.blind_limit_um, self._rig.profile.thresholds
        if distance_um < FACES_US_UM:
            # One lucky test must not lift the limit, so that takes another from well past the blind limit.
            is_second = from_um > blind_um + SECOND_TEST_UM
            self.earned_um = math.inf if is_second else blind_um + limits.upside_down_um - distance_um
        elif self._maps_show_near(energies[:, 0] / self._noise[0]):
            self.earned_um, distance_um = math.inf, FACES_US_UM
        else:
            return
        self._last_test = from_um, self._finest(energies), blind_um + distance_um
        self._choose_film_places(self._over_noise(energies))

    def _test_rows(self, from_um: float) -> tuple[np.ndarray, float]:
        """Each place's unevenness, and the most by which the film can lie past the blind limit."""
        rig, near = self._rig, list[np.ndarray]()
        for rows in dict.fromkeys(min(rows, len(self._rows)) for rows in ROW_COUNTS):
            self._extend(self._far, rows, self._far_um)
            self._extend(near, rows, from_um)
            if self._far_glided and not self._camera.glides:  # moving frames compare only with their like
                self._far, self._far_glided = [], False
                return self._test_rows(from_um)
            if rows == 1:  # the light may have changed, as where oil came or went, and the noise with it
                self._noise = np.maximum(self._far_noise, self._measure_noise())
            energies = far_texture.unevenness(near)
            level = float(np.median(self._over_noise(energies)))
            least, most = far_texture.growth_bounds(
                self._far[: len(near)],
                near,
                (self._far_noise, self._noise),
                rig.profile.thresholds.evidence_sigmas,
            )
            rig.diary.note(
                "unevenness",
                z_um=from_um,
                places=len(near),
                over_noise=level,
                least_growth=least,
                most_growth=most,
            )
            # Close places share one blur, so they can agree by luck.
            if level < VISIBLE_OVER_NOISE or math.dist(*self._rows[0][:2]) < SPACING_UM / 3:
                break
            self.has_seen_film = True
            if (distance_um := self._distance_um(from_um, least)) < FACES_US_UM:
                return energies, distance_um
            # Each further test is another chance to err, so a film that can be mapped gets only two.
            is_faint = self._frames_a_place == 1 and level < PLAIN_OVER_NOISE
            is_hopeless = self._distance_um(from_um, most) > FACES_US_UM
            if is_hopeless or (rows > 1 and (is_faint or _is_mappable(energies[:, 0] / self._noise[0]))):
                break
        return energies, math.inf

    def _maps_show_near(self, slopes: np.ndarray) -> bool:
        """Around the places where the light slopes most."""
        if not _is_mappable(slopes):
            return False
        places_um, mapped_um, log_odds = self._places_um, list[Place](), 0.0
        for place_um in (places_um[place] for place in np.argsort(-slopes)):
            if all(math.dist(place_um, other_um) > mapping.SIDE * mapping.PITCH_UM for other_um in mapped_um):
                log_odds += mapping.log_odds_of_near(self._rig, place_um, self._mean_pattern)
                mapped_um.append(place_um)
            if abs(log_odds) > mapping.SURE or len(mapped_um) == MOST_MAPS:
                break
        self.is_upside_down = log_odds < -mapping.SURE
        self.has_seen_film |= abs(log_odds) > mapping.SURE
        return log_odds > mapping.SURE

    def _mean_pattern(self, place_um: Place, z_um: float) -> np.ndarray:
        return _coarse(self._still_frames(place_um, z_um)).mean(axis=0)

    @property
    def _places_um(self) -> list[Place]:
        return [place_um for row in self._rows for place_um in row]

    def _over_noise(self, energies: np.ndarray) -> np.ndarray:
        """Leaves out the slope, which a hole's rim keeps up when all else is gone."""
        return (energies / self._noise)[:, 1:].max(axis=1)

    def _finest(self, energies: np.ndarray) -> float:
        """The median over the noise. Only this band falls steeply past focus under a narrow condenser."""
        return float(np.median(energies[:, -1]) / self._noise[-1])

    def _choose_film_places(self, levels: np.ndarray) -> None:
        """The most usual film, as the highest are rims of holes. Back and out again, for short moves."""
        usual = np.median(levels[levels >= min(VISIBLE_OVER_NOISE, levels.max())])
        chosen = sorted(np.argsort(np.abs(np.log(levels / usual)))[:FILM_PLACES].tolist(), reverse=True)
        self.film_places_um = [self._places_um[place] for place in chosen + chosen[-2:0:-1]]

    def _extend(self, places: list[np.ndarray], rows: int, z_um: float) -> None:
        for row in self._rows[len(places) // PLACES_IN_A_ROW : rows]:
            places += map(self._patterns, self._frames(row, z_um))

    def _frames(self, row: list[Place], z_um: float) -> list[list[Image]]:
        return self._camera.frames_in_passing(row, z_um) or [self._still_frames(at_um, z_um) for at_um in row]

    def _still_frames(self, place_um: Place, z_um: float) -> list[Image]:
        first = self._rig.look(*place_um, z_um, settled=False).image
        return [first, *self._dimmer_frames(self._frames_a_place - 1)]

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


def _is_mappable(slopes_over_noise: np.ndarray) -> bool:
    return bool(np.percentile(slopes_over_noise, 75) > MAPPABLE_OVER_NOISE)


def _coarse(frames: list[Image]) -> np.ndarray:
    return np.array([far_texture.coarse_pattern(frame) for frame in frames])


def _stain(image: Image) -> float:
    red, green, blue = np.log(np.array(cv2.mean(image)[:3]) + 1)
    return float((red + blue) / 2 - green)
