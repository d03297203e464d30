import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smearscan.instrument.config.profile import BUILT_IN_FOLDER, load_profile
from smearscan.instrument.config.protocol import Simulation
from smearscan.instrument.devices.optics import Optics
from smearscan.instrument.errors import HardwareError
from smearscan.instrument.setup.calibrating import calibrate
from smearscan.instrument.setup.dialogue import Dialogue
from smearscan.instrument.setup.measurements.flat_field import describe_flat_field
from smearscan.instrument.setup.measurements.geometry import decompose


def test_an_uncalibrated_copy_calibrates_unattended_and_then_counts(write_profile, smearscan):
    true = {
        "camera": {"um_per_px": 0.16, "rotation_deg": -117, "mirrored": True, "latency_ms": 90},
        "xy": {"backlash_um": 70, "settle_ms": 240},
        "z": {"backlash_um": 6, "slip": 0.03},
    }
    path = write_profile("sim-budget", calibration=None, camera={"stale_frames": None}, simulator=true)
    protocol = path.with_name("count.yaml")
    protocol.write_text(f"hardware: {path.name}\ncount: 5\nsimulation: {{seed: 4, clock: hardware}}", "utf-8")
    refused = smearscan("run", protocol, "--dry-run")
    assert refused.returncode == 2 and "smearscan calibrate" in refused.stderr

    done = smearscan("calibrate", path, input="")
    assert done.returncode == 0, done.stderr
    assert "Pixel size" in done.stdout and "my rig.calibration.json" in done.stdout
    profile = load_profile(path)
    found = profile.calibration
    assert found.um_per_px == pytest.approx(0.16, rel=0.01)
    assert found.rotation_deg == pytest.approx(-117, abs=0.2) and found.mirrored
    assert found.exposure_ms == pytest.approx(1, rel=0.1)
    assert found.xy_backlash_um == pytest.approx(70, abs=2)
    assert found.z_backlash_um == pytest.approx(6, abs=0.15)  # the drive's step is 0.1
    assert 230 < found.xy_settle_ms < 300
    assert found.latency_ms == pytest.approx(90, abs=7)
    assert profile.camera.stale_frames == 1

    counted = smearscan("run", protocol, "--out", path.with_name("run"))
    assert counted.returncode == 0, counted.stderr
    assert json.loads((path.with_name("run") / "result.json").read_bytes())["counted"] == 5


@pytest.mark.parametrize("dry", [False, True])
def test_the_low_power_objective_is_placed_beside_the_oil_one(write_profile, worlds, dry):
    offsets = {"offset_x_um": -90, "offset_y_um": 55, "offset_z_um": 22}
    path = write_profile(
        "sim-turret",
        calibration=None,
        camera={"frames_per_s": None},
        turret={"survey_dry": dry},
        simulator={"turret": offsets, "camera": {"rotation_deg": 40, "mirrored": True}},
    )
    found = calibrate(path, Dialogue()).calibration
    assert found.survey_objective.um_per_px == pytest.approx(1, rel=0.005)
    assert found.survey_objective.model_dump(include=set(offsets)) == pytest.approx(offsets, abs=3)
    assert found.latency_ms is None
    assert 45 < found.xy_settle_ms < 65 and 17 < found.z_settle_ms < 28
    assert not worlds[0].collided and not worlds[0].lamp_on


@pytest.mark.parametrize(
    ("slide", "named"),
    [
        ({"blank": True}, "no film"),
        ({"auto_exposure": True}, "automatic exposure"),
        ({"faults": [{"kind": "lamp_out"}]}, "lamp"),
        ({"faults": [{"kind": "camera_dead", "at_s": 45}]}, "Camera"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_the_rig_safe_and_nothing_stored(
    write_profile, worlds, slide, named
):
    path = write_profile()
    with pytest.raises(HardwareError, match=named):
        calibrate(path, Dialogue(), simulation=Simulation(clock="hardware", **slide))
    assert list(path.parent.iterdir()) == [path]
    assert worlds[0].true_position()[2] < -390
    assert not worlds[0].collided and not worlds[0].lamp_on


def test_a_built_in_rig_is_measured_and_nothing_is_written(smearscan, tmp_path):
    before = set(BUILT_IN_FOLDER.glob("sim-*"))
    done = smearscan("calibrate", "SIM-Budget", cwd=tmp_path, input="")
    assert done.returncode == 0, done.stderr
    assert "2.00°, mirrored" in done.stdout and "Not stored" in done.stdout
    assert set(BUILT_IN_FOLDER.glob("sim-*")) == before and not list(tmp_path.iterdir())


@given(st.floats(0.03, 0.3), st.floats(-179.9, 179.9), st.booleans())
def test_geometry_is_the_one_that_the_scan_uses(um_per_px, rotation_deg, mirrored):
    optics = Optics(um_per_px, rotation_deg, mirrored, 640, 480)
    found = decompose(np.linalg.inv(optics.slide_um_per_px))
    assert found == pytest.approx((um_per_px, rotation_deg, mirrored), abs=1e-6)


@pytest.mark.parametrize(
    ("matrix", "named"), [([[20, 0], [0, 10]], "2.00 times"), ([[10, 1], [0, 10]], "square")]
)
def test_axes_that_disagree_are_a_fault(matrix, named):
    with pytest.raises(HardwareError, match=named):
        decompose(np.array(matrix, float))


def test_dust_is_counted_apart_from_vignetting():
    flat = np.linspace(120, 220, 640).astype(np.uint8)[None, :, None].repeat(480, 0).repeat(3, 2)
    for x in (100, 300, 500):
        flat[200:212, x : x + 12] //= 2
    described = describe_flat_field(flat)
    assert described.dust_specks == 3
    assert described.darkest_share == pytest.approx(120 / 220, abs=0.02)
