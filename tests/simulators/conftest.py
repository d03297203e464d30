from importlib.resources import files

import pytest
import yaml
from pymmcore_plus.experimental.unicore import UniMMCore

from smearscan.simulators.devices import load_devices
from smearscan.simulators.spec import RigSpec, SlideSpec
from smearscan.simulators.world import World


class Bench:
    """A built-in rig with a small camera, connected to a core."""

    def __init__(self, profile="sim-bench", start_s=0.0, camera=None, **slide):
        text = (files("smearscan.hw_profiles") / f"{profile}.yaml").read_text(encoding="utf-8")
        rig = yaml.safe_load(text)["simulator"]
        rig["camera"] |= {"width_px": 320, "height_px": 256, **(camera or {})}
        self.world = World(RigSpec(**rig), SlideSpec(**{"clock": "hardware", **slide}), start_s)
        self.clock, self.core = self.world.clock, UniMMCore()
        load_devices(self.core, self.world)

    def wait(self, *labels):
        """Returns how long the devices stayed busy."""
        began_s = self.clock.now_s()
        while any(self.core.deviceBusy(label) for label in labels or ("SimXY", "SimZ")):
            assert self.clock.now_s() < began_s + 30
        return self.clock.now_s() - began_s

    def focus_at(self, x_um=47_000, y_um=10_000):
        self.core.setShutterOpen(True)
        self.core.setXYPosition(x_um, y_um)
        self.core.setPosition(self.world.best_focus_um(x_um, y_um))
        self.clock.sleep(8)
        return self

    def snap(self):
        self.core.snapImage()
        return self.core.getImage()

    def stream(self, seconds):
        self.core.startContinuousSequenceAcquisition()
        self.clock.sleep(seconds)
        frames = [self.core.popNextImageAndMD() for _ in range(self.core.getRemainingImageCount())]
        self.core.stopSequenceAcquisition()
        return frames


@pytest.fixture
def bench():
    made = []

    def make(*arguments, **options):
        made.append(Bench(*arguments, **options))
        return made[-1]

    yield make
    for one in made:
        one.core.unloadAllDevices()
        one.world.close()
