"""The simulated microscope as Python devices for a pymmcore-plus core."""

from collections.abc import Collection

from pymmcore_plus.experimental.unicore import Device, UniMMCore

from smearscan.simulators.devices.camera import SimCamera
from smearscan.simulators.devices.light_path import SimLamp, SimTurret
from smearscan.simulators.devices.stages import SimXY, SimZ, StageController
from smearscan.simulators.world import World


def load_devices(core: UniMMCore, world: World, only: Collection[str] | None = None) -> None:
    """Loads and initialises the rig's devices, or `only` some, and makes each the core's current one."""
    with world.clock.simulating():
        controller = StageController(world)
        devices: dict[str, Device] = {
            "SimCamera": SimCamera(world),
            "SimXY": SimXY(controller),
            "SimZ": SimZ(controller),
            "SimLamp": SimLamp(world),
        }
        if world.rig.turret:
            devices["SimTurret"] = SimTurret(world)
        make_current = {
            "SimCamera": core.setCameraDevice,
            "SimXY": core.setXYStageDevice,
            "SimZ": core.setFocusDevice,
            "SimLamp": core.setShutterDevice,
        }
        for label, device in devices.items():
            if only is None or label in only:
                core.loadPyDevice(label, device)
                core.initializeDevice(label)
                if label in make_current:
                    make_current[label](label)
