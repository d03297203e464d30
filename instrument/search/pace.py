"""How fast a stage may glide, and what a rolling shutter makes of it."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.devices.shot import Shot

MOST_SQUASH = 2.5  # by a rolling shutter; beyond it, too few rows are left to find a cell in


@dataclass(frozen=True)
class Rates:
    frames_per_s: float  # that the camera gives
    searches_per_s: float = math.inf  # that this computer keeps up with
    share_of_speed: float = 1.0  # under 1 where the fastest has gone wrong

    def slowed(self, factor: float) -> Rates:
        return replace(self, share_of_speed=factor * self.share_of_speed)


@dataclass(frozen=True)
class GlidePace:
    velocity_um_s: float  # along Y
    reach_um: float  # of the lane that one frame covers
    frame_um: float  # from one frame to the next
    roll_s: float  # from a frame's top row to its bottom row

    @property
    def speed_mm_s(self) -> float:
        return abs(self.velocity_um_s) / 1000

    @property
    def frames_per_search(self) -> int:
        """Where the stage is slower than the camera, only every so many frames show anything new."""
        return max(math.floor(0.95 * self.reach_um / self.frame_um), 1)

    def unrolled(self, shot: Shot) -> Shot:
        """A rolling shutter squashes or stretches a moving scene; this gives cells their shape back."""
        optics = shot.optics
        if not self.roll_s:
            return shot
        drift_px = optics.pixel_at(np.array([0, self.velocity_um_s * self.roll_s])) - optics.centre_px
        height_px = max(round(optics.height_px + drift_px[1]), 8)
        size_px = optics.width_px // 2, height_px // 2
        halved = replace(optics, um_per_px=2 * optics.um_per_px, width_px=size_px[0], height_px=size_px[1])
        linear = np.array([[1, drift_px[0] / optics.height_px], [0, height_px / optics.height_px]]) / 2
        warp = np.column_stack([linear, halved.centre_px - linear @ optics.centre_px])
        image = cv2.warpAffine(shot.image, warp, size_px, borderMode=cv2.BORDER_REPLICATE)
        return replace(shot, image=image, optics=halved)

    def row_delay_s(self, shot: Shot, y_px: float) -> float:
        """How long after the middle row this one was exposed."""
        return self.roll_s * (y_px / shot.optics.height_px - 0.5)


def quicker_direction(rig: Rig) -> int:
    """Along Y: the way that a rolling shutter rolls. 0 with a global shutter."""
    return int(np.sign(rig.profile.camera.rolling_shutter_ms * rig.optics.slide_um_per_px[1, 1]))


def fastest_pace(rig: Rig, direction: int, rates: Rates, overlap_um: float) -> GlidePace:
    """The fastest at which searched frames still overlap, and nuclei are not smeared away."""
    optics, roll_s = rig.optics, rig.profile.camera.rolling_shutter_ms / 1000
    # A shutter that rolls the way the stage goes sees more than a field; against it, less.
    gain_s = direction * roll_s * optics.slide_um_per_px[1, 1] / optics.um_per_px
    period_s = math.ceil(max(rates.frames_per_s / rates.searches_per_s, 1)) / rates.frames_per_s
    field_um = optics.length_along_y_um(optics.field_um[0] - overlap_um) - overlap_um
    speed_um_s = rates.share_of_speed * min(
        field_um / max(period_s - gain_s, period_s / MOST_SQUASH),
        1000 * rig.profile.thresholds.most_smear_um / rig.camera.exposure_ms,
        1000 * rig.profile.stage.speed_mm_s,
    )
    return GlidePace(
        direction * speed_um_s, field_um + speed_um_s * gain_s, speed_um_s / rates.frames_per_s, roll_s
    )
