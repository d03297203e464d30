import cv2
import numpy as np
import pytest


def struck(bench, kind, **fault):
    """A rig in focus, and a frame from before the fault struck."""
    rig = bench(faults=[{"kind": kind, "at_s": 10, **fault}]).focus_at(35_000)
    before = rig.snap()
    rig.clock.sleep_until(10.01)
    return rig, before


def sharpness(image):
    return cv2.Laplacian(cv2.GaussianBlur(image[..., 1].astype(np.float32), (0, 0), 2), -1).var()


def test_a_dead_camera_fails_snaps_and_streams_nothing_until_it_passes(bench):
    rig, _ = struck(bench, "camera_dead", for_s=2)
    with pytest.raises(RuntimeError, match="no frame"):
        rig.snap()
    assert not rig.stream(1)
    rig.clock.sleep(1)
    assert rig.snap().mean() > 100


def test_frozen_frames_repeat_to_the_bit(bench):
    rig, _ = struck(bench, "frozen_frames")
    first = rig.snap()
    assert np.array_equal(first, rig.focus_at(48_000).snap())


def test_dropped_frames_leave_gaps_in_the_sensors_count_and_pass(bench):
    rig, _ = struck(bench, "dropped_frames")
    steps = np.diff([int(tags["SensorFrame"]) for _, tags in rig.stream(2)])
    assert steps[:10].max() > 1 and steps[-30:].max() == 1


def test_a_blown_lamp_is_dark_though_switched_on(bench):
    rig, _ = struck(bench, "lamp_out")
    assert rig.core.getShutterOpen() and rig.snap().mean() < 2


@pytest.mark.parametrize("kind", ["lost_oil", "bubble", "focus_jump"])
def test_optical_faults_spoil_the_image(bench, kind):
    rig, before = struck(bench, kind)
    assert sharpness(rig.snap()) < 0.2 * sharpness(before)


def test_a_stuck_stage_stays_busy_lets_z_retract_and_finishes_when_freed(bench):
    rig = bench(faults=[{"kind": "stage_stuck", "at_s": 0.5, "for_s": 5}])
    rig.core.setXYPosition(47_500, 12_500)
    rig.core.setPosition(-1200)
    rig.clock.sleep(4)
    assert rig.core.deviceBusy("SimXY") and not rig.core.deviceBusy("SimZ")
    assert rig.core.getXYPosition()[0] == pytest.approx(40_740, abs=20)
    assert rig.core.getPosition() == -1200
    rig.wait()
    assert rig.core.getXYPosition()[0] == 47_500


def test_lost_steps_do_not_show_in_the_reported_position(bench):
    rig, _ = struck(bench, "lost_steps")
    assert rig.world.true_position()[:2] == pytest.approx((35_000, 10_000), abs=4)
    rig.focus_at(36_000)
    assert rig.core.getXYPosition() == (36_000, 10_000)
    assert np.hypot(*np.subtract(rig.world.true_position()[:2], (36_000, 10_000))) > 35


@pytest.mark.parametrize(
    ("kind", "passes"), [("limit_switch", False), ("cable_unplugged", False), ("serial_garbage", True)]
)
def test_controller_faults_raise(bench, kind, passes):
    rig, _ = struck(bench, kind)
    with pytest.raises(RuntimeError, match="stage"):
        rig.core.setXYPosition(40_000, 10_000)
    rig.clock.sleep(2)
    assert rig.world.mechanics.position()[0] == 35_000
    assert rig.world.faults.active(kind) != passes


def test_a_reset_controller_loses_its_origin(bench):
    rig, _ = struck(bench, "controller_reset")
    z_um = rig.world.mechanics.position()[2]
    with pytest.raises(RuntimeError, match="restarted"):
        rig.core.getPosition()
    assert (*rig.core.getXYPosition(), rig.core.getPosition()) == (0, 0, 0)
    rig.core.setRelativePosition(-300)
    rig.wait()
    assert rig.world.mechanics.position()[2] == pytest.approx(z_um - 300)


def test_a_thick_slide_is_hit_at_the_usual_focus(bench):
    rig = bench(faults=[{"kind": "thick_slide"}])
    rig.core.setPosition(bench().world.best_focus_um(37_500, 12_500))
    rig.wait()
    assert rig.world.collided


def test_a_resumed_run_finds_the_rig_mended(bench):
    rig = bench(start_s=25, faults=[{"kind": "camera_dead", "at_s": 20}])
    assert rig.focus_at().snap().mean() > 100
