from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import yaml

import smearscan.hw_profiles
from smearscan.instrument.config.profile import load_profile
from smearscan.instrument.config.protocol import Simulation
from smearscan.instrument.devices.connection import connect

EXAMPLES = Path(smearscan.hw_profiles.__file__).parent / "examples"


def _example(name):
    return yaml.load((EXAMPLES / f"{name}.yaml").read_bytes(), yaml.BaseLoader)


@pytest.fixture
def examples():
    return EXAMPLES


@pytest.fixture(params=["grbl", "marlin", "asi", "prior", "sangaboard"])
def driver(request):
    return request.param


@pytest.fixture
def emulated_profile(tmp_path):
    """Writes an example profile with its devices emulated. Keywords update its sections."""

    def write(example, **changes):
        profile = _example("emulated") | _example(example)
        streaming = {"frames_per_s", "rolling_shutter_ms"}
        profile["camera"] = {key: value for key, value in profile["camera"].items() if key in streaming}
        profile["camera"]["driver"] = "simulated"
        for section, drive in (("stage", "xy"), ("focus", "z")):
            if "port" in profile[section]:
                profile[section]["port"] = "simulated"
            for key in ("speed_mm_s", "acceleration_mm_s2"):
                profile["simulator"][drive][key] = profile[section][key]
        for section, values in changes.items():
            profile[section] = profile[section] | values
        path = tmp_path / f"{example}.yaml"
        path.write_text(yaml.safe_dump(profile), encoding="utf-8")
        return path

    return write


class Stage:
    """A driver in a core, and the simulated rig behind its emulator."""

    def __init__(self, connection, profile):
        self.core, self.xy, self.z = connection.core, connection.xy, connection.z
        self.clock, self.world, self.profile = connection.clock, connection.simulation.world, profile
        self.wire = next(iter(connection.simulation.wires.values()))
        self.firmware = self.wire.firmware

    def read(self):
        return (*self.core.getXYPosition(self.xy), self.core.getPosition(self.z))

    def motors(self):
        return self.world.mechanics.position()

    def path_um(self, axis):
        times_s = np.linspace(0, self.clock.now_s(), 500)
        return [self.world.mechanics.position(t_s)[axis] for t_s in times_s]

    def wait(self, poll_s=0.02):
        give_up_s = self.clock.now_s() + 5000 * poll_s
        while self.core.deviceBusy(self.xy) or self.core.deviceBusy(self.z):
            assert self.clock.now_s() < give_up_s
            self.clock.sleep(poll_s)

    def start_x_move(self, seconds):
        """Returns its target."""
        x_um, y_um, _ = self.motors()
        target_um = round(x_um) - 1000 * self.profile.stage.speed_mm_s * seconds, y_um
        self.core.setXYPosition(self.xy, *target_um)
        return target_um

    def patiently(self, action):
        """Tries again as the scan does. Returns the result, and the messages of the tries that failed."""
        messages = []
        for _ in range(20):
            began_s = self.clock.now_s()
            try:
                return action(), messages
            except Exception as error:
                messages.append(str(error))
            finally:
                assert self.clock.now_s() - began_s < 2
            self.clock.sleep(0.2)
        raise AssertionError(messages)


@pytest.fixture
def open_stage(emulated_profile):
    with ExitStack() as stack:

        def open_(example, faults=(), **changes):
            profile = load_profile(emulated_profile(example, **changes))
            simulation = Simulation(clock="hardware", blank=True, faults=faults)
            return Stage(stack.enter_context(connect(profile, simulation)), profile)

        yield open_
