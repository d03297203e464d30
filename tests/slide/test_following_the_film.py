import cv2
import numpy as np
import pytest

from smearscan.analysis.images.quality import FieldQuality
from smearscan.analysis.images.shading import Shading
from smearscan.instrument.errors import HardwareError
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.slide.checks import focus_exactly
from smearscan.instrument.slide.first_focus import find_first_focus
from smearscan.instrument.slide.monolayer import find_monolayer, walk_to


def approach(rig):
    autofocus = Autofocus(rig)
    first = find_first_focus(rig, autofocus)
    return autofocus, first.shot, first.thinner_toward


def test_dust_on_bare_glass_is_not_taken_for_focus(simulated_rig):
    rig, _ = simulated_rig("sim-budget")
    autofocus, first, _ = approach(rig)
    points = len(autofocus.surface)
    glass = rig.look(first.x_um, 1000, first.z_um - 60)
    assert autofocus.focus_field(glass) is None
    assert autofocus.climb_field(glass, 2)[1] is None
    assert len(autofocus.surface) == points


def test_a_jump_in_focus_is_followed_and_recorded(simulated_rig):
    rig, world = simulated_rig(faults=[{"kind": "focus_jump", "at_s": 20}])
    autofocus, _, _ = approach(rig)
    walk_to(rig, autofocus, 45_000, 12_500)
    before_um = focus_exactly(rig, autofocus, 45_000, 12_500).z_um
    noted = []
    rig.waiter.on_passing_fault = noted.append
    rig.clock.sleep(20)
    shot = autofocus.focus_field(autofocus.look_at(45_000, 12_500))
    assert abs(shot.z_um - before_um) > 3
    assert world.view(rig.clock.now_s(), 0.2).plane_um - world.true_position()[2] + autofocus.predict_um(
        45_000, 12_500
    ) == pytest.approx(world.best_focus_um(45_000, 12_500), abs=0.7)
    assert "jumped" in noted[0]


@pytest.mark.parametrize("rig_name", ["sim-bench", "sim-budget"])
@pytest.mark.parametrize(
    ("offset_mm", "reverse"), [(0, False), (12, False), (-12, False), (0, True), (12, True), (-25, False)]
)
def test_the_monolayer_is_found_wherever_the_film_lies(simulated_rig, rig_name, offset_mm, reverse):
    rig, world = simulated_rig(rig_name, seed=5, film_offset_mm=offset_mm, reversed=reverse)
    autofocus, first, thinner_toward = approach(rig)
    _, shot = find_monolayer(rig, autofocus, first, thinner_toward)
    assert world.zone(shot.x_um, shot.y_um) == "monolayer"
    assert not world.collided


def test_a_walk_that_meets_a_dark_label_turns_back(simulated_rig, monkeypatch):
    rig, world = simulated_rig("sim-bench")
    autofocus, first, _ = approach(rig)
    snap, darkened = rig.camera._checked, []

    def dark_toward_the_head(frame):
        if world.true_position()[0] < first.x_um - 2000:
            darkened.append(frame)
            frame.image[:] = 0
        return snap(frame)

    monkeypatch.setattr(rig.camera, "_checked", dark_toward_the_head)
    _, shot = find_monolayer(rig, autofocus, first, thinner_toward=-1)
    assert darkened
    assert world.zone(shot.x_um, shot.y_um) == "monolayer"


@pytest.mark.parametrize("red_cells", ["normal", "pale", "dark_rings"])
def test_a_film_with_no_oil_is_refused_whatever_its_red_cells(simulated_rig, red_cells):
    rig, _ = simulated_rig(
        "sim-budget", red_cells=red_cells, oil={"drop_mm": 0}, start_mm=[46, 12], thicker_um=200
    )
    autofocus, first, _ = approach(rig)
    with pytest.raises(HardwareError, match=r"blurred even at its best.*oil"):
        focus_exactly(rig, autofocus, first.x_um, first.y_um)


def test_a_pale_film_is_not_refused_for_the_noise_of_a_dim_blank():
    random = np.random.default_rng(0)
    film = np.ones((400, 400))
    for x_px, y_px in random.integers(0, 400, (25, 2)).tolist():
        cv2.circle(film, (x_px, y_px), 18, 0.96, -1)

    def frame(light):
        return np.dstack(3 * [light + random.normal(0, 1.5, film.shape)]).round().astype(np.uint8)

    def crispness(blank_level):
        flat_field = np.full((400, 400, 3), blank_level, np.uint8)
        return FieldQuality(frame(225 * film), 0.2, Shading(frame(blank_level), flat_field)).crispness

    assert crispness(80) == pytest.approx(crispness(225), abs=0.2)
