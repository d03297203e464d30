"""Taking a cell's first frame as the stage arrives, on a rig that shows this to be as good as settling.

A short exposure freezes the last micrometre of a move, and the frame is read out while the stage rings.
"""

import math
from collections import deque

import numpy as np

from smearscan.instrument.devices.drives import ARRIVING_S
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.devices.shot import Shot

FIRST_TRIALS = 3
TRIAL_EVERY = 30  # frames, from then on
SIDE_UM = 9  # as a cell is judged; a shift of a micrometre or two changes what such a square holds
MOST_LOSS = 0.06  # of fine sharpness: as much as 0.1 µm of defocus
MOST_CHANGE = 0.12
_SQUARES = [(across, down) for across in (0.3, 0.5, 0.7) for down in (0.3, 0.5, 0.7)]  # shares of the frame


class Arrivals:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._hurries = bool(rig.camera.stale_frames or rig.profile.stage.position_reads_per_s)
        self._frames = 0
        self._losses: deque[np.ndarray] = deque(maxlen=FIRST_TRIALS)

    @property
    def early_s(self) -> float:
        """How long before the stage is still `look` should be called."""
        return self._hurries * (self._rig.calibration.xy_settle_ms / 1000 + ARRIVING_S)

    def look(self) -> Shot:
        early = self._rig.look_on_arrival() if self._hurries else None
        if early is None:
            return self._rig.look()
        self._frames += 1
        if self._frames > FIRST_TRIALS and self._frames % TRIAL_EVERY:
            return early
        settled = self._rig.look()
        self._losses.append(_sharpnesses(settled) - _sharpnesses(early))
        losses = np.concatenate(self._losses) * math.sqrt(len(self._losses) / FIRST_TRIALS)  # one is noisy
        self._hurries = bool(np.median(losses) < MOST_LOSS and np.median(np.abs(losses)) < MOST_CHANGE)
        return settled


def _sharpnesses(shot: Shot) -> np.ndarray:
    places_px = np.array(_SQUARES) * shot.image.shape[1::-1]
    return np.array([shot.sharpness_bands_at(x_px, y_px, SIDE_UM)[1] for x_px, y_px in places_px])
