import threading

import cv2
import numpy as np
import pytest


def green(image):
    return image[..., 1].astype(np.float32)


def shift_px(first, second):
    first, second = (cv2.GaussianBlur(green(image), (0, 0), 1) for image in (first, second))
    return cv2.phaseCorrelate(first, second, cv2.createHanningWindow(first.shape[::-1], cv2.CV_32F))[0]


def differ(first, second):
    return np.abs(green(first) - green(second)).mean() > 6


@pytest.mark.parametrize(
    ("profile", "snap_s", "rate", "latency_s", "jitter_s"),
    [("sim-bench", 0.03, 40, 0.025, 0.003), ("sim-budget", 0.1, 15, 0.07, 0.01)],
)
def test_snaps_and_streams_keep_the_rigs_time(bench, profile, snap_s, rate, latency_s, jitter_s):
    rig = bench(profile, camera={"width_px": 64, "height_px": 64})
    rig.snap()
    assert rig.clock.now_s() == pytest.approx(snap_s)
    frames = rig.stream(8)
    assert [int(tags["SensorFrame"]) for _, tags in frames] == list(range(len(frames)))
    assert len(frames) == pytest.approx(8 * rate, abs=1.5)
    camera = rig.world.rig.camera
    first_s = snap_s + (rig.world.rig.command_ms + camera.rolling_shutter_ms / 2) / 1e3
    late_s = [float(tags["ArrivalTime-s"]) - first_s - i / rate for i, (_, tags) in enumerate(frames)]
    assert np.mean(late_s) == pytest.approx(latency_s, abs=jitter_s / 3)
    assert np.std(late_s) == pytest.approx(jitter_s, rel=0.25)


def test_streams_end_cleanly_and_can_be_finite(bench):
    rig = bench()
    threads = threading.active_count()
    for _ in range(3):
        rig.stream(0)
    rig.core.startSequenceAcquisition(4, 0, True)
    rig.clock.sleep(1)
    assert rig.core.getRemainingImageCount() == 4
    rig.core.stopSequenceAcquisition()
    assert threading.active_count() == threads


def test_a_hardware_clock_repeats_exactly(bench):
    runs = []
    for _ in range(2):
        rig = bench("sim-budget").focus_at()
        rig.core.setXYPosition(47_000, 10_500)
        runs.append([(image.tobytes(), tags["ArrivalTime-s"]) for image, tags in rig.stream(0.5)])
    assert runs[0] and runs[0] == runs[1]


def test_brightness_follows_the_lamp_and_the_exposure(bench):
    rig = bench(blank=True)
    assert rig.snap().mean() < 2
    rig.core.setShutterOpen(True)
    middle = np.s_[100:156, 130:190, 1]
    assert np.median(rig.snap()[middle]) == pytest.approx(220, abs=6)
    assert np.median(rig.snap()[:20, :20, 1]) < 205
    rig.core.setExposure(0.1)
    assert np.median(rig.snap()[middle]) == pytest.approx(110, abs=4)
    rig.core.setExposure(0.4)
    assert (rig.snap()[middle] == 255).mean() > 0.97


def test_the_budget_lamp_flickers(bench):
    rig = bench("sim-budget", blank=True, camera={"width_px": 64, "height_px": 64}).focus_at()
    levels = np.array([image.mean() for image, _ in rig.stream(8)[1:]])
    assert levels.std() / levels.mean() == pytest.approx(0.02, rel=0.25)


@pytest.mark.parametrize(("profile", "stale"), [("sim-bench", False), ("sim-budget", True)])
def test_only_the_budget_camera_gives_a_stale_frame(bench, profile, stale):
    rig = bench(profile).focus_at()
    before = [rig.snap(), rig.snap()][1]
    rig.focus_at(47_300)
    first, second = rig.snap(), rig.snap()
    assert differ(before, second)
    assert not differ(first, before if stale else second)


def test_a_rolling_shutter_slants_a_moving_frame(bench):
    rig = bench(
        "sim-budget", camera={"rotation_deg": 0, "mirrored": False, "stale_frame_after_move": False}
    ).focus_at(30_000)
    rig.core.setProperty("SimXY", "Speed-mm/s", 0.1)
    rig.core.setXYPosition(30_200, 10_000)
    rig.clock.sleep(1)
    rig.snap()
    x_um, y_um, _ = rig.world.mechanics.true_position(rig.clock.now_s() + 0.0155)
    moving, still = rig.snap(), rig.world.render(x_um, y_um)
    top, bottom = (shift_px(still[rows], moving[rows])[0] for rows in (np.s_[:64], np.s_[192:]))
    assert (top, bottom) == pytest.approx((11.25, -11.25), abs=3)  # 30 px over the frame


def test_the_10x_is_off_centre_and_off_focus(bench):
    rig = bench("sim-turret")
    rig.core.setStateLabel("SimTurret", "10x")
    rig.wait("SimTurret")
    image = rig.focus_at().snap()
    x_um, y_um, z_um = rig.world.true_position()
    assert not differ(image, rig.world.render(x_um + 32, y_um - 24, 15, objective="10x"))
    assert differ(image, rig.world.render(x_um, y_um, 15, objective="10x"))
    assert rig.world.view(rig.clock.now_s(), 0.2).plane_um == pytest.approx(z_um + 15, abs=0.1)


def test_truth_runs_on_through_a_resume(bench, tmp_path):
    rig = bench()
    rig.world.record_truth(tmp_path)
    rig.focus_at().clock.sleep(600)
    rig.snap()
    t_s, z_um = rig.clock.now_s(), rig.world.true_position()[2]
    cells = (tmp_path / "truth.csv").read_text(encoding="utf-8")
    assert cells.startswith("label,x_um,y_um,z_um\n") and "smudge" in cells and "artefact" not in cells
    resumed = bench(start_s=100)
    resumed.world.record_truth(tmp_path)
    resumed.snap()
    frames = np.loadtxt(tmp_path / "truth_frames.csv", delimiter=",", skiprows=1)
    assert frames[0, 0] == pytest.approx(t_s) and frames[1, 0] > t_s
    assert abs(frames[0, 1] - z_um) == pytest.approx(0.2 * t_s / 60, abs=0.01)
    assert (tmp_path / "truth.csv").read_text(encoding="utf-8") == cells
