"""Where the slide comes into focus."""

import math

import numpy as np

from smearscan.simulators.seeds import stream
from smearscan.simulators.spec import SLIDE_UM, SlideSpec

_THICK_SLIDE_UM = 200.0


class FocusSurface:
    """An offset, a tilt about the slide's centre, and a wave along each of two directions."""

    def __init__(self, spec: SlideSpec) -> None:
        rng = stream(spec.seed, "focus surface")
        self._offset_um = rng.uniform(-40, 40)
        if any(fault.kind == "thick_slide" for fault in spec.faults):
            self._offset_um -= _THICK_SLIDE_UM
        tilt, heading = rng.uniform(0.5, 3), rng.uniform(0, 2 * math.pi)
        if spec.tilt_um_per_mm is not None:
            tilt = spec.tilt_um_per_mm
        self._slope = (tilt / 1e3 * math.cos(heading), tilt / 1e3 * math.sin(heading))
        heading = rng.uniform(0, math.pi)
        self._waves = []
        for angle in (heading, heading + rng.uniform(1.0, 2.1)):
            amplitude_um, per_um = rng.uniform(0.5, 2) / math.sqrt(2), 2 * math.pi / rng.uniform(3e3, 10e3)
            phase = rng.uniform(0, 2 * math.pi)
            self._waves.append((amplitude_um, per_um * math.cos(angle), per_um * math.sin(angle), phase))
        reach_um = sum(abs(slope) * size / 2 for slope, size in zip(self._slope, SLIDE_UM, strict=True))
        self.lowest_um = self._offset_um - reach_um - 10

    def __call__(self, x_um: np.ndarray | float, y_um: np.ndarray | float) -> np.ndarray:
        x, y = x_um - SLIDE_UM[0] / 2, y_um - SLIDE_UM[1] / 2
        z_um = np.asarray(self._offset_um + self._slope[0] * x + self._slope[1] * y)
        for amplitude_um, per_x, per_y, phase in self._waves:
            z_um = z_um + amplitude_um * np.sin(per_x * x + per_y * y + phase)
        return z_um
