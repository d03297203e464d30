import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smearscan.simulators.optics.view import View
from smearscan.simulators.spec import RigSpec, SlideSpec
from smearscan.simulators.world import World


def make_world(seed=1, **camera):
    return World(RigSpec(camera={"width_px": 512, "height_px": 384, **camera}), SlideSpec(seed=seed))


@pytest.fixture(scope="module")
def world():
    return make_world()


def green(image, sigma_px=1.5):
    return cv2.GaussianBlur(image[..., 1].astype(np.float32), (0, 0), sigma_px)


def edges(image, dx=1, dy=0):
    return float(np.mean(cv2.Sobel(green(image), -1, dx, dy) ** 2))


def lymphocyte(world):
    return next(
        cell[1:]
        for cell in world.cells()
        if cell[0] == "lymphocyte"
        and cell[1] > 45_000
        and 5000 < cell[2] < 20_000
        and abs(cell[3] - world.best_focus_um(*cell[1:3])) > 0.25
    )


def nucleus_px(image):
    rows, columns = np.nonzero(green(image, 4) < 60)
    return np.array([columns.mean(), rows.mean()]) - (np.array(image.shape[1::-1]) - 1) / 2


@pytest.mark.parametrize(
    "camera",
    [
        {"rotation_deg": 0},
        {"rotation_deg": 30, "mirrored": True},
        {"rotation_deg": -100, "um_per_px": 0.13, "width_px": 501, "height_px": 403},
    ],
)
def test_pixels_map_to_the_slide_as_documented(camera):
    world = make_world(**camera)
    spec, (x_um, y_um, _) = world.rig.camera, lymphocyte(world)
    u, v = nucleus_px(world.render(x_um - 8, y_um + 5)) - nucleus_px(world.render(x_um, y_um))
    v, angle = -v if spec.mirrored else v, math.radians(spec.rotation_deg)
    offset = np.array([u * math.cos(angle) - v * math.sin(angle), u * math.sin(angle) + v * math.cos(angle)])
    assert offset * spec.um_per_px == pytest.approx((8, -5), abs=0.1)


@pytest.mark.parametrize("defocus_um", [0, 1.5, -3, 6])
def test_shifts_are_true_to_a_fraction_of_a_pixel_at_any_defocus(defocus_um):
    world = make_world(rotation_deg=0)
    glass = np.mean([green(world.render(70_000, 10_000)) for _ in range(4)], axis=0)
    sharp = cv2.GaussianBlur(
        green(world.render(40_000, 10_000)) / glass, (0, 0), max(4.1 * abs(defocus_um), 0.1)
    )
    moved = green(world.render(40_000.13, 9999.94, defocus_um)) / glass
    inner = np.s_[80:-80, 80:-80]
    _, warp = cv2.findTransformECC(
        sharp[inner], moved[inner], np.eye(2, 3, dtype=np.float32), cv2.MOTION_TRANSLATION
    )
    assert warp[:, 2] == pytest.approx((-1.3, 0.6), abs=0.15 + 0.15 * abs(defocus_um))


def test_only_the_same_place_on_the_same_slide_matches(world):
    def likeness(first, second):
        first, second = (green(image)[::4, ::4] for image in (first, second))
        return cv2.matchTemplate(first, second[8:-8, 8:-8], cv2.TM_CCOEFF_NORMED).max()

    here = world.render(40_000, 10_000)
    assert likeness(here, make_world().render(40_001.2, 10_000)) > 0.97
    assert likeness(here, make_world(seed=2).render(40_000, 10_000)) < 0.6
    assert max(likeness(here, world.render(40_000 + 87 * step, 10_000)) for step in range(1, 20)) < 0.6


@pytest.mark.parametrize("side", [-1, 1])
def test_sharpness_falls_smoothly_from_each_cells_own_focus(world, side):
    x_um, y_um, z_um = lymphocyte(world)
    own_um = z_um - world.best_focus_um(x_um, y_um)
    frames = (world.render(x_um, y_um, own_um + side * step) for step in np.arange(0.05, 5, 0.1))
    steps = np.diff(np.log([edges(frame[132:252, 196:316]) for frame in frames]))
    assert steps.max() < 0
    assert np.abs(np.diff(steps)).max() < 0.07


def test_the_two_sides_of_focus_differ_and_keep_the_light(world):
    short, sharp, past = (green(world.render(40_000, 10_000, dz)) for dz in (-2, 0, 2))
    assert np.percentile(short - past, 99) > 4
    assert (short.mean(), past.mean()) == pytest.approx((sharp.mean(),) * 2, abs=1)


def test_far_from_focus_only_the_camera_is_left(world):
    glass = green(world.render(70_000, 10_000), 6)
    contrast = [(green(world.render(47_000, 10_000, dz), 6) / glass).std() for dz in (0, 5, 20, 400)]
    assert contrast == sorted(contrast, reverse=True)
    assert contrast[-1] < 0.005
    assert green(world.render(47_000, 10_000, 400)).mean() < 0.93 * glass.mean()


def test_motion_smears_along_the_way_only(world):
    still, moving = world.render(40_000, 10_000), world.render(40_000, 10_000, smear_um=(3, 0))
    assert edges(moving) < 0.4 * edges(still)
    assert edges(moving, 0, 1) / edges(moving) > 1.5


def test_noise_grows_with_the_light(world):
    x_um, y_um, _ = lymphocyte(world)
    first, second = (world.render(x_um, y_um)[..., 1].astype(float) for _ in range(2))
    noise, level = (first - second) / math.sqrt(2), (first + second) / 2
    assert 0.7 < noise[level < 60].std() < 1.4
    assert 1.7 < noise[level > 200].std() < 2.6


@given(
    st.sampled_from([(0, 0), (75_000, 25_000), (20_000, 9000), (47_000, 12_000), (57_000, 3000)]),
    st.sampled_from([0, 0.7, -4, 30, -2400]),
    st.tuples(st.floats(-300, 300), st.floats(-300, 300)),
    st.sampled_from([(0, 0), (150, 0), (0, -150)]),
    st.sampled_from(["100x", "10x"]),
)
def test_any_view_can_be_drawn(world, place_um, defocus_um, smear_um, skew_um, objective):
    view = View(*place_um, world.best_focus_um(*place_um) + defocus_um, objective, smear_um, skew_um)
    assert 60 < world.renderer.render(view).mean() < 225


def test_a_stage_that_keeps_pace_with_the_rolling_shutter_draws_stripes():
    world = make_world(rotation_deg=0)
    frame = world.renderer.render(View(*lymphocyte(world), skew_um=(0, -38.4)))
    assert green(frame)[:, 256].max() < 70
