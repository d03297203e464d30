"""Where along a slide there is stain, seen from far off. It says where to look, and never how near."""

from dataclasses import dataclass

import cv2
import numpy as np

from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.slide.geometry import FIRST_FOCUS_X_UM, SLIDE_UM

MOST_DIMMINGS = 3
SITES = 9  # under 4 mm apart, and the shortest film is 15 mm long
OVER_NOISE = 6  # standard errors; the range of nine reaches 4.4 once in 20 times
TINT_OF_DARKENING = 0.035  # a camera's three colours do not follow the light quite alike
TINT_OF_STAIN = 0.07  # a webcam's rounding gives up to 0.05, and a pale film beside the oil's edge 0.12
PLAIN_TINT = 2
NEARLY_AS_THICK = 0.6
# From the logarithms of red, green and blue, to darkness and two tints.
_AXES = np.array([[-1, -1, -1], [1.5, -3, 1.5], [-1.5, 0, 1.5]]) / 3


@dataclass(frozen=True)
class Stain:
    # The first is of middling stain, and so near the monolayer and its oil. The last is the easiest to see.
    sites_um: list[tuple[float, float]]
    thinner_toward: int  # along X
    is_tinted: bool  # else only darker in places, which the edge of the oil can do too


def find_stain(rig: Rig) -> Stain | None:
    """None if the slide looks the same everywhere."""
    limits, motion = rig.profile.thresholds, rig.motion
    rig.envelope.go_blind()
    motion.move(z_um=rig.envelope.far_um)
    low_um, high_um = (motion.nearest_reachable_um(x_um, SLIDE_UM[1] / 2) for x_um in FIRST_FOCUS_X_UM)
    sites_um = np.linspace(low_um, high_um, SITES)
    if abs(motion.position_um[0] - high_um[0]) < abs(motion.position_um[0] - low_um[0]):
        sites_um = sites_um[::-1]
    for _ in range(MOST_DIMMINGS):  # clipping tints a frame
        frames = [rig.look(x_um, y_um, settled=False).image for x_um, y_um in sites_um for _ in range(2)]
        if not rig.dim_if_clipped(frames):
            break
    colours = np.reshape([cv2.mean(frame)[:3] for frame in frames], (SITES, 2, 3))
    twice = np.log(colours + 1) @ _AXES.T
    stains, noise = twice.mean(axis=1), np.sqrt(twice.var(axis=1, ddof=1).mean(axis=0) / 2)
    least_tint = max(limits.least_tint, TINT_OF_DARKENING * np.ptp(stains[:, 0]))
    least = np.maximum(OVER_NOISE * noise, (limits.least_darkening, least_tint, least_tint))
    clearness = np.ptp(stains, axis=0) / least
    rig.diary.note(
        "stain", darkening=np.ptp(stains[:, 0]), tint=np.ptp(stains[:, 1]), over_least=clearness.max()
    )
    if clearness.max() < 1:
        return None
    # Every stain darkens a frame, and takes more green than red and blue together.
    # The edge of the oil darkens it too, so a plain tint is the better guide.
    weights = (0, 1) if clearness[1] > PLAIN_TINT else clearness[:2]
    amounts = (stains[:, :2] - stains[:, :2].min(axis=0)) / least[:2] @ weights
    most = int(amounts.argmax())
    # A film thins slowly toward its tail, and ends at once at its head.
    toward = 1 if amounts @ (sites_um[:, 0] - sites_um[most, 0]) > 0 else -1
    tailward = np.flatnonzero(toward * (sites_um[:, 0] - sites_um[most, 0]) >= 0)
    # The head's own edge would swamp the unevenness of its cells.
    thick = most + toward * int(np.sign(sites_um[1, 0] - sites_um[0, 0]))
    thick = thick if thick in tailward and amounts[thick] > NEARLY_AS_THICK * amounts[most] else most
    stained = dict.fromkeys([tailward[np.abs(amounts[tailward] - amounts[most] / 2).argmin()], thick])
    places_um = [(float(sites_um[site, 0]), float(sites_um[site, 1])) for site in stained]
    is_tinted = (clearness[1:] >= 1) & (np.ptp(stains[:, 1:], axis=0) > TINT_OF_STAIN * np.ptp(stains[:, 0]))
    return Stain(places_um, toward, bool(is_tinted.any()))
