import pytest

from smearscan.analysis.errors import InputError
from smearscan.instrument.config.profile import load_profile
from smearscan.instrument.config.protocol import Simulation
from smearscan.instrument.errors import HardwareError, Stopped
from smearscan.instrument.setup.calibrating import calibrate
from smearscan.instrument.setup.jogging import Jog, jog
from smearscan.instrument.setup.teaching import limits_around
from smearscan.simulators.devices.stages import SimZ

DIRECTION = ("", "z -200", "ok")
CORNERS = ("", "x 37", "y -12", "ok", "x -74", "y 24", "ok")
LOAD = ("x 5", "ok")
FILM = ("x 42", "y -12", "ok")
RECKLESS = ("closer 200",) * 8


def back_to_focus(worlds):
    def by_joystick():
        world = worlds[0]
        world.mechanics.retarget(z=world.best_focus_um(*world.true_position()[:2]))
        world.clock.sleep(3)

    return by_joystick


def teach(path, operator):
    calibrate(path, operator, teach=True, measure=False)
    return load_profile(path).bench


def test_a_reckless_operator_teaches_a_bench_and_cracks_nothing(write_profile, worlds, typist):
    path = write_profile(bench=None, calibration=None)
    operator = typist(
        *DIRECTION, "CLOSE", *CORNERS, *LOAD, *FILM, "ok", *RECKLESS, back_to_focus(worlds), "ok"
    )
    bench = teach(path, operator)
    world = worlds[0]
    focus_um = world.best_focus_um(47_500, 12_500)
    assert "shows no cells yet" in operator.heard
    assert "just past focus" in operator.heard and "could crack" in operator.heard
    assert bench.z_toward_slide == "increasing"
    assert bench.heights_um == pytest.approx((focus_um - 600, focus_um + 90, focus_um + 400), abs=1)
    assert bench.slide_corner_um == (0, 0) and bench.load_position_mm == (5.5, 24.5)
    assert world.true_position()[2] == pytest.approx(bench.z_retracted_um, abs=1)
    assert not world.collided and not world.lamp_on


def test_a_drive_that_counts_away_from_the_slide(write_profile, worlds, typist, monkeypatch):
    move, read = SimZ.set_position_um, SimZ.get_position_um
    monkeypatch.setattr(SimZ, "set_position_um", lambda drive, um: move(drive, 7000 - um))
    monkeypatch.setattr(SimZ, "get_position_um", lambda drive: 7000 - read(drive))
    path = write_profile(bench=None, calibration=None, camera={"frames_per_s": None})
    lines = ("", "z 200", "ok", "open", *CORNERS, *LOAD, *FILM, *RECKLESS[:4], back_to_focus(worlds), "ok")
    assert calibrate(path, typist(*lines)).calibration.z_backlash_um == pytest.approx(0.3, abs=0.1)
    assert load_profile(path).bench.z_toward_slide == "decreasing"
    assert worlds[0].true_position()[0] == pytest.approx(5500, abs=10)  # parked where slides are changed
    assert worlds[0].true_position()[2] < -500 and not worlds[0].collided


def test_a_wrong_direction_is_caught_before_it_is_used(write_profile, worlds, typist):
    path = write_profile(bench=None)
    blunder = ("away 500",) * 4
    operator = typist(*DIRECTION, "open", *CORNERS, "skip", *FILM, *blunder, back_to_focus(worlds), "ok")
    with pytest.raises(InputError, match="said to open the gap"):
        teach(path, operator)
    assert not worlds[0].collided and list(path.parent.iterdir()) == [path]


def test_corners_that_are_no_slide_apart_are_asked_for_again(write_profile, typist):
    operator = typist(*DIRECTION, "close", "", "ok", "x 30", "y 10", "ok")
    with pytest.raises(Stopped):
        teach(write_profile(bench=None), operator)
    assert "30 mm apart in X and 10 mm in Y" in operator.heard


def test_a_short_stage_is_taught_by_its_middle_and_keeps_that_if_measuring_fails(
    write_profile, worlds, typist
):
    path = write_profile(bench=None, calibration=None, stage={"x_mm": [40, 52], "y_mm": [6, 18]})
    lines = ("", "x 10", "ok", "x 9", "ok", "x -9", "skip", "ok", back_to_focus(worlds), "ok")
    operator = typist(*DIRECTION, "close", *lines)
    dies = Simulation(clock="hardware", faults=[{"kind": "camera_dead", "at_s": 30}])
    with pytest.raises(HardwareError, match="Camera"):
        calibrate(path, operator, simulation=dies)
    assert "Come back inside" in operator.heard and "Measuring" in operator.heard
    profile = load_profile(path)
    assert profile.bench.slide_corner_um == (1500, 500) and profile.calibration is None


def test_teaching_needs_a_terminal(write_profile, smearscan):
    done = smearscan("calibrate", write_profile(bench=None), input="\n" * 20)
    assert done.returncode == 2 and "in a terminal" in done.stderr


@pytest.mark.parametrize("sign", [1, -1])
def test_limits_clear_the_thickest_slide_and_reach_the_thinnest(sign):
    retracted_um, approach_um, limit_um = (sign * (um - 5000) for um in limits_around(5000, sign, 130))
    assert retracted_um < -300 - 130 and 0 < approach_um < 130 and limit_um >= 300


def test_jogs_are_read_as_people_type_them(typist):
    moves = []
    good = ("X 1,5", "x-2", "x +.5 mm", "x 300µm", "x − 1", "closer 20")
    bad = ("", "x", "x 1e9", "x 81", "x 1,000", "q 1", "closer -5", "closer 1 mm", "x " + "9" * 400)
    jogs = {"x": Jog(moves.append, "mm", 80), "closer": Jog(moves.append, "µm", 200, signed=False)}
    assert jog(typist(*good, *bad, " OK "), jogs, str) == "ok"
    assert moves == [1500, -2000, 500, 300, -1000, 20]
