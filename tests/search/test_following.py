import numpy as np
import pytest

from smearscan.analysis.record.events import FocusMeasured
from smearscan.instrument.focus.arrival import FIRST_TRIALS, Arrivals
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.focus.rocking import Rocking
from smearscan.instrument.focus.surface import FocusSurface
from smearscan.instrument.search.film_end import PAST_FILM_UM, FilmEnd
from smearscan.instrument.search.sweep import Sweep
from smearscan.instrument.search.track import Lane
from smearscan.instrument.slide.checks import focus_exactly

SMALL_CAMERA = {"simulator.camera.width_px": 640, "simulator.camera.height_px": 640}
ROCKED_UM = np.array([0.55, -0.55, -0.55, 0.55])


@pytest.fixture
def in_focus(simulated_rig, edited_profile):
    """A rig that knows the film's height at one place only."""

    def focused(y_um, changes=None, **simulation):
        profile = edited_profile("sim-bench", SMALL_CAMERA | (changes or {}))
        rig, world = simulated_rig(profile, start_mm=[45, y_um / 1000], **simulation)
        rig.take_blank()
        autofocus, z_um = Autofocus(rig), world.best_focus_um(45_000, y_um)
        rig.envelope.close_in(z_um + 5)
        autofocus.start_on(rig.look(45_000, y_um, z_um), 0.5)
        focus_exactly(rig, autofocus, 45_000, y_um)
        return rig, world, autofocus

    return focused


@pytest.mark.parametrize("steepness", [0.6, 1.3])
@pytest.mark.parametrize("focus_um", [-1.5, -0.4, 0, 0.8])
def test_rocking_tells_which_way_focus_lies(steepness, focus_um):
    blurs = steepness * np.log1p(((ROCKED_UM - focus_um) / 1.5) ** 2)
    found = Rocking().focus_between(ROCKED_UM, blurs, smear_um=0)
    assert np.sign(round(found.z_um, 2)) == np.sign(focus_um)
    assert found.z_um == pytest.approx(focus_um, abs=1.5 * found.error_um)


def test_a_blur_that_z_does_not_change_gives_no_height():
    assert Rocking().focus_between(ROCKED_UM, np.full(4, 2.0), smear_um=0) is None


def test_a_glide_s_own_offset_is_kept_from_the_cells():
    surface = FocusSurface()
    for y_um in range(0, 3000, 300):
        surface.add(FocusMeasured(t_s=0, x_um=0, y_um=y_um, z_um=-1, error_um=0.25, in_passing=True))
    for y_um in range(0, 1500, 150):
        surface.add(FocusMeasured(t_s=0, x_um=0, y_um=y_um, z_um=0, error_um=0.18, on_cell=True))
    assert surface.predict(0, 2500).z_um == pytest.approx(0, abs=0.1)
    assert surface.predict(0, 2500, in_passing=True).z_um == pytest.approx(-1, abs=0.1)


def test_a_glide_follows_a_tilted_film_to_its_side(in_focus):
    rig, world, autofocus = in_focus(7000, seed=1, tilt_um_per_mm=3)
    end = FilmEnd(7000)
    list(Sweep(rig, autofocus, anywhere=False).scout(Lane(45_000, 60), (7000, 1000), end))
    assert [world.zone(45_000, end.film_um + by_um) for by_um in (-400, 400)] == ["glass", "monolayer"]
    assert rig.motion.position_um[1] == pytest.approx(end.film_um - PAST_FILM_UM, abs=300)
    for y_um in (6000, 5000, 4000):
        assert autofocus.predict_um(45_000, y_um) == pytest.approx(world.best_focus_um(45_000, y_um), abs=0.5)
    assert not world.collided


def _seconds_a_visit(rig, autofocus):
    arrivals = Arrivals(rig)
    for visit in range(1, FIRST_TRIALS + 2):
        began_s = rig.clock.now_s()
        autofocus.start_toward(45_000, 12_000 + 250 * visit)
        shot = arrivals.look()
    return rig.clock.now_s() - began_s, shot


def test_a_frame_taken_on_arrival_is_sharp_and_saves_the_settling(in_focus):
    rig, _, autofocus = in_focus(12_000)
    seconds, shot = _seconds_a_visit(rig, autofocus)
    assert seconds < 0.14  # the move takes 0.1, the frame 0.03 and settling 0.05
    assert shot.middle_sharpness == pytest.approx(rig.look().middle_sharpness, abs=0.06)


@pytest.mark.parametrize(
    "changes",
    [
        {"simulator.xy.acceleration_mm_s2": 70},
        {"simulator.camera.well_lit_exposure_ms": 20, "calibration.exposure_ms": 20},
    ],
    ids=["a stage slower than its profile", "a long exposure"],
)
def test_a_rig_that_would_smear_it_settles_first(in_focus, changes):
    rig, _, autofocus = in_focus(12_000, changes)
    assert _seconds_a_visit(rig, autofocus)[0] > 0.18
