import math
import shutil

import pytest

from smearscan.instrument.config.calibration import stored_calibration_path
from smearscan.instrument.config.profile import BUILT_IN_FOLDER
from smearscan.instrument.config.protocol import Simulation
from smearscan.instrument.setup.doctor import computer, micro_manager
from smearscan.instrument.setup.doctor.examination import examine

CCD = "examples/micro-manager-ccd"


@pytest.fixture(autouse=True)
def no_real_cameras(monkeypatch):
    monkeypatch.setattr(computer, "CAMERA_INDEXES", ())


def doctor(path, *faults):
    lines = []
    simulation = Simulation(clock="hardware", faults=[{"kind": kind} for kind in faults])
    findings = examine(path and str(path), lines.append, simulation)
    return findings.exit_status, [part for part, _ in findings.faults], "\n".join(lines)


@pytest.fixture
def ccd(write_profile):
    pytest.importorskip("mm_test_adapters")

    def write(**changes):
        path = write_profile(CCD, **changes)
        shutil.copy(BUILT_IN_FOLDER / f"{CCD}.cfg", path.parent)
        return path

    return write


def test_a_healthy_rig_passes_and_nothing_moves(write_profile, worlds):
    status, _, text = doctor(write_profile("sim-turret"))
    assert status == 0 and "40 frames a second" in text and "Ready to scan" in text
    assert worlds[0].mechanics.first_motion_s(0) == math.inf and not worlds[0].lamp_on


def test_with_no_profile_it_lists_what_is_attached():
    status, _, text = doctor(None)
    assert status == 0 and all(part in text for part in ("Serial ports", "USB cameras", "Micro-Manager"))


def test_every_fault_is_reported_at_once(write_profile):
    path = write_profile("sim-turret", turret={"oil_objective": "60x"})
    stored_calibration_path(path).write_text("{", encoding="utf-8")
    status, parts, text = doctor(path, "lamp_out", "stage_stuck")
    assert (status, parts) == (4, ["Calibration", "Camera", "Stage", "Turret"])
    assert all(mend in text for mend in ("Delete it", "lamp is on", "nothing blocks it", "100x, 10x"))


@pytest.mark.parametrize(("fault", "named"), [("camera_dead", "no frame"), ("frozen_frames", "frozen")])
def test_camera_faults_are_named(write_profile, fault, named):
    status, parts, text = doctor(write_profile(), fault)
    assert (status, parts) == (4, ["Camera"]) and named in text


def test_a_wrong_profile_is_bad_input(write_profile, smearscan):
    done = smearscan("doctor", write_profile(stage={"speed_property": "Speed"}))
    assert done.returncode == 2 and "Speed-mm/s" in done.stdout
    assert doctor(write_profile(stage={"sped": 1}))[:2] == (2, ["Profile"])


def test_a_missing_port_does_not_hide_the_other_devices(ccd, tmp_path):
    stage = {"driver": "grbl", "device": None, "port": str(tmp_path / "no port")}
    focus = {"driver": "asi", "device": None, "port": str(tmp_path / "nor this")}
    status, parts, text = doctor(ccd(stage=stage, focus=focus, camera={"bayer": None}))
    assert (status, parts) == (4, ["Stage", "Focus", "Camera"])
    assert "no port cannot be opened" in text and "monochrome" in text
    assert "ok     Stage" not in text


def test_a_new_micro_manager_rig_is_told_to_calibrate(ccd):
    status, _, text = doctor(ccd())
    assert status == 0 and "Calibrate next" in text


def test_an_interface_mismatch_is_named_as_such(ccd, monkeypatch):
    monkeypatch.setattr(micro_manager, "get_device_interface_version", lambda path: 71)
    status, parts, text = doctor(ccd())
    assert (status, parts) == (4, ["Micro-Manager"])
    assert "device interface mismatch: DemoCamera" in text and "interface 71" in text


def test_each_missing_adapter_is_named_once(ccd):
    path = ccd()
    config = path.with_name("micro-manager-ccd.cfg")
    config.write_text("Device,Camera,PVCAM,Camera-1\r\nDevice,XY,ASIStage,XYStage\r\n", encoding="utf-8")
    status, parts, text = doctor(path)
    assert (status, parts) == (4, ["Micro-Manager"] * 2)
    assert "adapter PVCAM is not in" in text and "adapter ASIStage is not in" in text
