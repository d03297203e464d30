"""The path that a real rig takes: pyserial, the wall clock, and a board that outlives the connection."""

import os
import select
import sys
import threading
import time
from contextlib import contextmanager

import pytest

from smearscan.instrument.clock import WallClock
from smearscan.instrument.config.profile import load_profile
from smearscan.instrument.devices.core import UniMMCore
from smearscan.instrument.devices.serial_stages.faults import StageFault
from smearscan.instrument.devices.serial_stages.loading import XY_LABEL, Z_LABEL, load_serial_stages
from smearscan.instrument.errors import HardwareError
from smearscan.simulators.firmware.port import FIRMWARES, Wire
from smearscan.simulators.spec import RigSpec, SlideSpec
from smearscan.simulators.world import World

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a pty")


class Board(threading.Thread):
    def __init__(self, driver):
        super().__init__(daemon=True)
        self.world = World(RigSpec(), SlideSpec(clock="real", blank=True))
        self.firmware = FIRMWARES[driver](self.world)
        self.firmware.BOOT_S = 0.05
        self.far_end, self.near_end = os.openpty()
        self.port_name = os.ttyname(self.near_end)
        self.lock, self.plugged_in = threading.Lock(), True
        self._port = Wire(self.firmware, 115200).open()

    def run(self):
        while self.plugged_in:
            readable = select.select([self.far_end], [], [], 0.002)[0]
            with self.lock:
                if readable:
                    self._port.write(os.read(self.far_end, 256))
                os.write(self.far_end, self._port.read(self._port.in_waiting))
        os.close(self.far_end)
        os.close(self.near_end)

    def power_cycle(self):
        with self.lock:
            self.firmware.power_cycle()
        time.sleep(0.3)

    def unplug(self):
        self.plugged_in = False
        self.join()


@pytest.fixture
def bench(examples, tmp_path, monkeypatch):
    """Starts a board, and gives it with a way to connect to it."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    boards = []

    def start(driver):
        board = Board(driver)
        boards.append(board)
        board.start()
        text = (examples / f"{driver}.yaml").read_text(encoding="utf-8").replace("COM3", board.port_name)
        (tmp_path / "rig.yaml").write_text(text, encoding="utf-8")

        @contextmanager
        def connected():
            core = UniMMCore()
            load_serial_stages(core, load_profile(tmp_path / "rig.yaml"), WallClock())
            try:
                yield core
            finally:
                core.unloadAllDevices()

        return board, connected

    yield start
    for board in boards:
        board.unplug()


def test_each_stage_moves_and_notices_a_pulled_cable(bench, driver):
    board, connected = bench(driver)
    with connected() as core:
        x_um, y_um = core.getXYPosition()
        core.setXYPosition(x_um + 200, y_um - 100)
        core.setPosition(-390.3)
        core.waitForSystem()
        with board.lock:
            assert board.world.mechanics.position() == pytest.approx(
                (x_um + 200, y_um - 100, -390.3), abs=0.3
            )
        with pytest.raises(HardwareError, match="no other program"), connected():
            pass
        board.unplug()
        with pytest.raises(StageFault, match="unplugged"):
            core.deviceBusy(XY_LABEL)


@pytest.mark.parametrize("driver", ["marlin", "prior"])
def test_a_lost_origin_stays_lost_until_it_is_taught_again(bench, driver):
    board, connected = bench(driver)
    with connected() as core:
        assert core.getProperty(Z_LABEL, "OriginKnown") == 1
    board.power_cycle()
    with connected() as core:
        core.setRelativeXYPosition(20, 20)
        core.setRelativePosition(-10)
        core.waitForSystem()
    with connected() as core:  # which no longer reads zero
        with pytest.raises(HardwareError, match="switched off or reset"):
            core.setPosition(0)
        core.setProperty(Z_LABEL, "OriginKnown", 1)
        core.setProperty(XY_LABEL, "OriginKnown", 1)
        core.setXYPosition(0, 0)
        core.waitForSystem()
    with connected() as core:  # zero, but that is where it was left
        assert core.getProperty(Z_LABEL, "OriginKnown") == core.getProperty(XY_LABEL, "OriginKnown") == 1
    board.power_cycle()
    with connected() as core:
        assert core.getProperty(Z_LABEL, "OriginKnown") == 0
