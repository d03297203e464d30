"""Maps of a film that is drawn and blurred here, with nothing of the simulator in it."""

import cv2
import numpy as np
import pytest
from scipy.signal import fftconvolve

from smearscan.analysis.images.blur_discs import TwoMaps, slope_of

PX_UM, LEVER_UM = 10, 280
PUPILS = {
    "even": lambda radius: np.clip((1 - radius) * 30 + 0.5, 0, 1),
    "gaussian": lambda radius: np.exp(-2 * radius**2),
}


def log_odds_of_near(seed, distance_um, spread, pupil, turn=((1, 0), (0, 1))):
    random = np.random.default_rng(seed)
    covered = np.ones((640, 640))
    for x_px, y_px, radius_px in random.integers((0, 0, 8), (640, 640, 40), (30, 3)).tolist():
        cv2.circle(covered, (x_px, y_px), radius_px, 0, -1)
    film = 1 - covered * random.normal(0.2, 0.1, covered.shape)
    places_px = 240 + 17 * np.indices((10, 10)).reshape(2, -1).T

    def slopes(away_um):
        radius = np.hypot(*np.indices((441, 441)) - 220) * PX_UM / (spread * away_um)
        picture = np.log(fftconvolve(film, PUPILS[pupil](radius), "same"))
        found = np.array([slope_of(picture[y - 6 : y + 6, x - 8 : x + 8]) for x, y in places_px])
        return (found + random.normal(0, 5e-6, found.shape)) @ turn

    maps = TwoMaps(
        PX_UM * places_px, slopes(distance_um), slopes(distance_um + LEVER_UM), LEVER_UM, 12 * PX_UM
    )
    return max(map(maps.fit, (600, 400, 250))) - max(map(maps.fit, (1035, 1380)))


@pytest.mark.parametrize("turn", [((1, 0), (0, 1)), ((0, 1), (1, 0))], ids=["upright", "on its side"])
def test_a_near_film_is_shown_to_be_near_whichever_way_the_camera_lies(turn):
    assert log_odds_of_near(1, 620, 0.5, "even", turn) > 20


@pytest.mark.parametrize("pupil", PUPILS)
def test_a_far_film_is_not_taken_for_near_however_the_condenser_is_lit(pupil):
    assert log_odds_of_near(2, 1200, 0.3, pupil) < 10
