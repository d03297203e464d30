"""Profiles and controllers as users will have them."""

import numpy as np
import pytest

from smearscan.analysis.errors import InputError
from smearscan.instrument.config.profile import load_profile
from smearscan.instrument.config.protocol import Simulation
from smearscan.instrument.devices.connection import connect
from smearscan.instrument.devices.core import UniMMCore
from smearscan.instrument.devices.pixels import to_rgb
from smearscan.instrument.devices.rig import require_set_up
from smearscan.instrument.devices.serial_stages.faults import StageFault
from smearscan.instrument.devices.serial_stages.loading import load_serial_stages
from smearscan.instrument.errors import HardwareError
from smearscan.simulators.firmware.port import FIRMWARES, Wire
from smearscan.simulators.spec import RigSpec, SlideSpec
from smearscan.simulators.world import World


@pytest.fixture
def world():
    return World(RigSpec(), SlideSpec(clock="hardware", blank=True))


@pytest.fixture
def meet(world, emulated_profile):
    """Connects a driver to a firmware that the test has prepared."""

    def connected(driver, firmware):
        core, wire = UniMMCore(), Wire(firmware)
        load_serial_stages(core, load_profile(emulated_profile(driver)), world.clock, lambda *_: wire.open())
        return core

    return connected


def settle(core, world):
    world.clock.sleep(3)
    assert not core.systemBusy()


def test_the_examples_for_real_rigs_load_and_bring_no_limits_of_their_own(examples):
    paths = [path for path in examples.glob("*.yaml") if path.stem != "emulated"]
    assert len(paths) == 7
    for path in paths:
        with pytest.raises(InputError, match="smearscan calibrate"):
            require_set_up(load_profile(path))


def test_the_ccd_example_gives_colour_through_micro_manager(examples):
    pytest.importorskip("mm_test_adapters")
    profile = load_profile(examples / "micro-manager-ccd.yaml")
    with connect(profile) as connection:
        image = to_rgb(connection.core.snap(), profile.camera.bit_depth, profile.camera.bayer, False)
    assert (image.shape, image.dtype, connection.lamp) == ((1040, 1392, 3), np.uint8, "Lamp")


def test_a_serial_stage_mixes_with_micro_managers_devices(emulated_profile, examples):
    pytest.importorskip("mm_test_adapters")
    path = emulated_profile("grbl", stage={"z_while_moving": "no"}, focus={"driver": "micro-manager"})
    with path.open("a", encoding="utf-8") as file:
        file.write(f"micro_manager: {{config: '{examples / 'micro-manager-ccd.cfg'}'}}\n")
    with connect(load_profile(path), Simulation(blank=True)) as connection:
        assert (connection.xy, connection.z) == ("SerialXY", "Z")
        assert not connection.core.hasProperty(connection.xy, "CarriedZ-um")


@pytest.mark.parametrize(
    ("example", "changes", "mend"),
    [
        ("grbl", {"stage": {"port": None}}, "Add `port` under `stage`"),
        ("grbl", {"focus": {"driver": "asi"}}, "Add `port` under `focus`"),
        ("grbl", {"stage": {"port": "COM3"}}, "mixes a simulated rig with a real port"),
        ("grbl", {"camera": {"index": "first"}}, "camera's number"),
        ("sangaboard", {"focus": {"um_per_step": None}}, "Add `um_per_step` under `focus`"),
        ("sangaboard", {"stage": {"speed_property": "Speed-mm/s"}}, "speed_property`: remove it"),
        ("marlin", {"stage": {"position_reads_per_s": 5}}, "remove `stage.position_reads_per_s`"),
        ("grbl", {"focus": {"home_switch": False}}, "homes XYZ, not XY"),
        ("prior", {"focus": {"home_switch": True}}, "homes XY, not XYZ"),
        ("asi", {"stage": {"z_while_moving": "carried"}}, "set it to independent"),
        ("prior", {"focus": {"step_um": 0.05}}, "Z step is 0.1 µm"),
        ("prior", {"stage": {"tolerance_um": 0.5}}, "XY step is 1 µm"),
    ],
)
def test_a_profile_that_cannot_be_true_is_refused_with_its_mend(open_stage, example, changes, mend):
    with pytest.raises(InputError, match=mend):
        open_stage(example, **changes)


def test_a_port_that_is_not_there_is_named(examples, tmp_path):
    text = (examples / "grbl.yaml").read_text(encoding="utf-8").replace("COM3", str(tmp_path / "gone"))
    (tmp_path / "rig.yaml").write_text(text, encoding="utf-8")
    with (
        pytest.raises(HardwareError, match="gone cannot be opened"),
        connect(load_profile(tmp_path / "rig.yaml")),
    ):
        pass


def test_the_wrong_firmware_is_refused_and_nothing_moves(meet, world, driver):
    for name, firmware in FIRMWARES.items():
        if name != driver:
            began_s = world.clock.now_s()
            with pytest.raises(HardwareError, match="Check `driver`"):
                meet(driver, firmware(world))
            assert world.clock.now_s() - began_s < 13
    assert world.mechanics.first_motion_s(0) == float("inf")


def test_a_controller_that_is_still_starting_is_waited_for_and_not_trusted(meet, world, driver):
    firmware = FIRMWARES[driver](world)
    firmware.BOOT_S = 1.8
    firmware.power_cycle()
    core = meet(driver, firmware)
    with pytest.raises(HardwareError, match="reset"):
        core.setPosition(10)


def test_grbl_is_set_to_hold_its_motors_and_report_machine_millimetres(meet, world):
    firmware = FIRMWARES["grbl"](world)
    firmware.settings |= {10: 0, 13: 1}
    assert meet("grbl", firmware).getPosition() == -400
    assert firmware.settings[1] == 255


def test_grbl_refuses_a_move_beyond_its_soft_limits_and_goes_on(meet, world):
    core = meet("grbl", FIRMWARES["grbl"](world))
    with pytest.raises(StageFault, match="soft limits"):
        core.setXYPosition(-5000, 0)
    core.setPosition(-410)
    settle(core, world)
    assert world.mechanics.position()[2] == -410


def test_grbl_left_deaf_by_an_alarm_is_woken(meet, world):
    firmware = FIRMWARES["grbl"](world)
    firmware.receive(b"G0 X-900\n")
    core = meet("grbl", firmware)
    assert core.getPosition() == -400
    assert core.getProperty(core.getFocusDevice(), "OriginKnown") == 0


def test_marlin_left_shifted_and_relative_still_goes_where_it_is_sent(meet, world):
    firmware = FIRMWARES["marlin"](world)
    firmware.receive(b"G92 X0 Y0 Z0.1234\nG91\n")
    core = meet("marlin", firmware)
    core.setPosition(-350.1)
    settle(core, world)
    assert world.mechanics.position()[2] == pytest.approx(-350.1)


def test_sangaboard_firmware_that_cannot_stop_is_refused(meet, world):
    firmware = FIRMWARES["sangaboard"](world)
    firmware.version = "v0.5"
    with pytest.raises(HardwareError, match=r"v0\.5 cannot be stopped"):
        meet("sangaboard", firmware)
