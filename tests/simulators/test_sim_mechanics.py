import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smearscan.simulators.clock import RigClock
from smearscan.simulators.faults import Faults
from smearscan.simulators.mechanics.stage import Mechanics
from smearscan.simulators.spec import RigSpec


@pytest.mark.parametrize(
    ("profile", "xy_s", "z_s"),
    [("sim-bench", 10 / 7 + 7 / 100, 0.2 / 1 + 1 / 20), ("sim-budget", 10 / 5 + 5 / 50, 0.2 / 0.2 + 0.2 / 5)],
)
def test_moves_take_the_time_that_speed_and_acceleration_give(bench, profile, xy_s, z_s):
    rig = bench(profile)
    rig.core.setXYPosition(37_500 + 8000, 12_500 + 6000)
    assert rig.wait("SimXY") == pytest.approx(xy_s, abs=0.006)
    rig.core.setPosition(-200)
    assert rig.wait("SimZ") == pytest.approx(z_s, abs=0.006)
    assert (*rig.core.getXYPosition(), rig.core.getPosition()) == (45_500, 18_500, -200)


def test_the_slide_lags_by_backlash_and_scatters_by_repeatability(bench):
    rig = bench("sim-budget")
    errors = {1: [], -1: []}
    for direction in (1, -1) * 100:
        rig.core.setXYPosition(37_500 + 100 * direction, 12_500)
        rig.core.setPosition(-400 + 5 * direction)
        rig.clock.sleep(1)
        x_um, _, z_um = rig.world.true_position()
        errors[direction].append(x_um - 37_500 - 100 * direction)
        assert z_um == pytest.approx(-400 + (5 - 0.75) * direction)
    for direction, values in errors.items():
        assert np.mean(values) == pytest.approx(-7.5 * direction, abs=0.6)
        assert np.std(values) == pytest.approx(2, abs=0.4)


def test_the_stage_rings_until_it_has_settled(bench):
    rig = bench()
    rig.core.setXYPosition(37_700, 12_500)
    mechanics = rig.world.mechanics
    end_s = mechanics.idle_at_s()
    rest_um = mechanics.true_position(end_s + 1)[0]
    off_um = np.abs([mechanics.true_position(end_s + ms / 1e3)[0] - rest_um for ms in range(60)])
    assert off_um[:10].max() > 1
    assert off_um[40:50].max() > 0.1
    assert off_um[50:].max() < 1e-6


def test_queued_moves_wait_their_turn_and_carry_z_along_the_line(bench):
    rig = bench("sim-budget")
    rig.core.setProperty("SimXY", "Speed-mm/s", 1)
    rig.core.setProperty("SimXY", "CarriedZ-um", -380)
    rig.core.setXYPosition(39_500, 12_500)
    rig.core.setXYPosition(39_500, 13_500)
    rig.clock.sleep(1)
    x_um, y_um, z_um = rig.world.mechanics.position()
    assert (x_um, y_um) == pytest.approx((38_500, 12_500), abs=10)
    assert z_um == pytest.approx(-400 + (x_um - 37_500) / 100, abs=0.1)
    readings = {rig.core.getXYPosition() for _ in range(100)}  # half a second
    assert len(readings) == 3
    rig.core.stop("SimXY")
    assert rig.wait() < 0.05
    assert rig.core.getXYPosition()[1] == 12_500


def test_bench_z_takes_a_new_target_while_xy_travels(bench):
    rig = bench()
    rig.core.setXYPosition(47_500, 12_500)
    rig.core.setPosition(-100)
    rig.clock.sleep(0.1)
    rig.core.setPosition(-390.02)
    rig.wait("SimZ")
    assert rig.core.getPosition() == -390
    assert rig.core.deviceBusy("SimXY")


def test_a_target_beyond_the_travel_is_refused(bench):
    rig = bench()
    with pytest.raises(ValueError, match="outside the travel"):
        rig.core.setXYPosition(-1, 0)
    assert not rig.core.deviceBusy("SimXY")


@given(
    st.lists(st.tuples(st.floats(0, 0.1), st.floats(900, 1500), st.floats(900, 1500)), min_size=1, max_size=5)
)
def test_no_sequence_of_targets_beats_the_limits(targets):
    clock = RigClock("hardware")
    mechanics = Mechanics(RigSpec(), clock, Faults([], clock, 0), 1, (1000, 1000, 0))
    for pause_s, x_um, y_um in targets:
        clock.sleep(pause_s)
        mechanics.retarget(x_um, y_um)
    assert mechanics.idle_at_s() < clock.now_s() + 1.5
    path = np.array([mechanics.position(t_s) for t_s in np.arange(0, mechanics.idle_at_s() + 1.02, 0.004)])
    assert tuple(path[-1, :2]) == pytest.approx((x_um, y_um))
    assert np.abs(np.diff(path, axis=0)).max() / 0.004 <= 7000.1
    assert np.abs(np.diff(path, 2, axis=0)).max() / 0.004**2 <= 100_001


def test_contact_is_judged_along_the_whole_path(bench, tmp_path):
    rig = bench()
    rig.world.record_truth(tmp_path)
    contact_um = rig.world.best_focus_um(37_500, 12_500) + 150
    rig.core.setPosition(contact_um - 2)
    rig.clock.sleep(2)
    assert not rig.world.collided
    rig.world.mechanics.move(z=contact_um + 2)
    rig.world.mechanics.move(z=-400)
    rig.clock.sleep(2)
    assert rig.world.collided
    assert "hit the slide" in (tmp_path / "truth_collision.txt").read_text(encoding="utf-8")


def test_a_tilted_slide_can_be_hit_by_moving_sideways(bench):
    rig = bench(tilt_um_per_mm=20)
    corners = sorted(
        ((x, y) for x in (0, 75_000) for y in (0, 25_000)), key=lambda xy: rig.world.best_focus_um(*xy)
    )
    rig.focus_at(37_500, 12_500)
    assert not rig.world.collided
    rig.core.setXYPosition(*corners[0])
    rig.world.close()
    assert rig.world.collided


@pytest.mark.parametrize(("below_focus_um", "collides"), [(205, False), (195, True)])
def test_the_turret_needs_clearance(bench, below_focus_um, collides):
    rig = bench("sim-turret")
    rig.core.setPosition(rig.world.best_focus_um(37_500, 12_500) - below_focus_um)
    rig.wait()
    rig.core.setStateLabel("SimTurret", "10x")
    assert rig.wait("SimTurret") == pytest.approx(1.5, abs=0.005)
    assert rig.world.collided == collides


@pytest.mark.parametrize(("mode", "counts_work"), [("hardware", False), ("computing", True), ("real", True)])
def test_what_each_clock_counts(mode, counts_work):
    clock = RigClock(mode, start_s=5)
    time.sleep(0.02)
    assert (clock.now_s() >= 5.02) == counts_work
    with clock.simulating():
        before_s = clock.now_s()
        time.sleep(0.02)
        assert (clock.now_s() > before_s) == (mode == "real")
    clock.sleep(0.03 if mode == "real" else 3600)
    assert clock.now_s() >= before_s + (0.05 if mode == "real" else 3600)
