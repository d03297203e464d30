from collections import Counter
from typing import get_args

import numpy as np
import pytest

from smearscan.simulators.spec import CameraSpec, RedCellShape, RigSpec, SlideSpec
from smearscan.simulators.world import World

MONOLAYER_UM = (46_000, 10_000, 48_000, 12_000)
CAMERA = CameraSpec(width_px=800, height_px=800, um_per_px=0.2, rotation_deg=0)


def world_with(**film):
    return World(RigSpec(camera=CAMERA), SlideSpec(seed=2, **film))


def test_shapes_parasites_and_platelets_come_in_the_numbers_asked_for():
    things = world_with(
        red_cell_shapes={"schistocyte": 2, "target": 20},
        parasitised_percent=1,
        platelets_per_1000_red_cells=160,
        large_platelet_percent=10,
    ).film_in(MONOLAYER_UM)
    cells = [each for each in things if each.kind == "red_cell"]
    platelets = [each for each in things if each.kind == "platelet"]
    percents = {shape: 100 * n / len(cells) for shape, n in Counter(each.shape for each in cells).items()}
    assert percents == pytest.approx({"normal": 78, "target": 20, "schistocyte": 2}, rel=0.15)
    assert 100 * np.mean([each.inclusion for each in cells]) == pytest.approx(1, rel=0.2)
    assert 1000 * len(platelets) / len(cells) == pytest.approx(160, rel=0.06)
    # The largest usual platelets reach a little over 4 µm.
    assert 100 * np.mean([each.diameter_um > 4.4 for each in platelets]) == pytest.approx(10, rel=0.2)


def test_shapes_have_their_sizes():
    things = world_with(red_cell_shapes=dict.fromkeys(get_args(RedCellShape), 8)).film_in(MONOLAYER_UM)
    sizes_um = {
        shape: np.mean([each.diameter_um for each in things if each.shape == shape])
        for shape in ("schistocyte", "microcyte", "normal", "macrocyte")
    }
    assert sizes_um == pytest.approx(
        {"schistocyte": 4.5, "microcyte": 5.6, "normal": 7.5, "macrocyte": 9.5}, abs=0.5
    )


def test_the_truth_is_what_a_frame_shows():
    world = world_with(parasitised_percent=20)
    frame = world.render(47_000, 12_000)
    darkest = {True: [], False: []}
    for each in world.film_in((46_930, 11_930, 47_070, 12_070)):
        column, row = (round(400 + um / 0.2) for um in (each.x_um - 47_000, each.y_um - 12_000))
        if each.kind == "red_cell":
            darkest[each.inclusion].append(frame[row - 12 : row + 12, column - 12 : column + 12, 1].min())
    assert np.percentile(darkest[True], 90) < np.percentile(darkest[False], 10)


def test_clumps_gather_at_the_tail_and_move_no_leukocyte():
    world = world_with(tail_clumps_per_mm2=50)
    at_tail, in_monolayer = (
        sum(each.kind == "platelet_clump" for each in world.film_in(box))
        for box in ((56_500, 11_000, 57_500, 13_000), (46_000, 11_000, 47_000, 13_000))
    )
    assert at_tail == pytest.approx(100, rel=0.3) and in_monolayer < 6
    assert [cell[:3] for cell in world.cells()] == [cell[:3] for cell in world_with().cells()]
