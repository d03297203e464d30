"""How long the picture goes on moving after a drive says that it has stopped."""

from collections.abc import Callable

import numpy as np

from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.errors import HardwareError
from smearscan.instrument.setup.measurements.shifts import Pattern
from smearscan.instrument.setup.raw_rig import Z_RUN_UP_UM, RawRig

XY_MOVE_UM = 300
XY_STILL_UM = 0.12
Z_STILL_UM = 0.04
Z_FLANK_UM = 0.7  # off focus, where sharpness changes fastest with height
LONGEST_S = 2.0
SHORTEST_S = 0.004
FINE_RATIO = 1.1  # close enough not to step over the last swing of a ringing stage
MARGIN = 1.08
TRIALS_OF_A_SHAKE = 3  # a drive rings the same way each time, and noise does not


def measure_xy_settle_ms(rig: RawRig) -> float:
    x_um, y_um, _ = rig.motion.position_um

    def arrive() -> None:
        rig.motion.move(x_um - XY_MOVE_UM, y_um - XY_MOVE_UM)
        rig.motion.move(x_um, y_um)

    def apart_um(one: Shot, other: Shot) -> float:
        shift_px = Pattern(one.image, rig.shading).shift_px(Pattern(other.image, rig.shading))
        return np.inf if shift_px is None else float(np.hypot(*shift_px)) * rig.optics.um_per_px

    return _settle_ms(rig, "Stage", arrive, apart_um, XY_STILL_UM)


def measure_z_settle_ms(rig: RawRig, focus_um: float) -> float:
    z_um = focus_um - Z_FLANK_UM
    lower, higher = (rig.look(z_um=z_um + side * Z_FLANK_UM / 2).middle_sharpness for side in (-1, 1))
    score_per_um = max(higher - lower, 0.01) / Z_FLANK_UM

    def arrive() -> None:
        rig.motion.move(z_um=z_um - Z_RUN_UP_UM)
        rig.motion.move(z_um=z_um)

    def apart_um(one: Shot, other: Shot) -> float:
        return abs(one.middle_sharpness - other.middle_sharpness) / score_per_um

    return _settle_ms(rig, "Focus drive", arrive, apart_um, Z_STILL_UM)


def _settle_ms(
    rig: RawRig,
    device: str,
    arrive: Callable[[], None],
    apart_um: Callable[[Shot, Shot], float],
    still_um: float,
) -> float:
    """The shortest wait from which on a frame is like one taken much later."""
    arrive()
    rig.clock.sleep(LONGEST_S)
    at_rest = rig.look()
    still_um = max(
        still_um, 2 * max(apart_um(at_rest, rig.look()) for _ in range(4))
    )  # the bench's own shake

    def trial(wait_s: float) -> tuple[float, bool]:
        """The wait as it really was, which stale frames may lengthen, and whether it was enough."""
        arrive()
        rig.discard_stale_frames()
        rig.motion.wait_until_still(early_s=-wait_s)
        waited_s = -rig.motion.seconds_until_still
        early = rig.look()
        rig.clock.sleep(max(0.5, wait_s))
        return waited_s, apart_um(early, rig.look()) <= still_um

    # Swings pass through rest, so one still frame proves nothing: the wait comes down from a safe one.
    shortest_s, still = trial(SHORTEST_S)
    wait_s = shaken_s = shortest_s
    while wait_s < max(4 * shaken_s, 0.1) and wait_s < LONGEST_S:
        wait_s *= 1.6
        if not any(trial(wait_s)[1] for _ in range(TRIALS_OF_A_SHAKE)):
            shaken_s = wait_s
    if shaken_s > LONGEST_S / 2:
        raise HardwareError(
            f"{device}: the picture still moves {shaken_s:.1f} s after a move. Check that the slide is held "
            "firmly and that nothing shakes the bench."
        )
    wait_s = 2.6 * shaken_s
    while wait_s / FINE_RATIO > shortest_s and trial(wait_s / FINE_RATIO)[1]:
        wait_s /= FINE_RATIO
    if wait_s / FINE_RATIO <= shortest_s and still:
        return float(np.ceil(1000 * shortest_s))
    # A rolling shutter's first row is exposed earlier than the picture as a whole.
    return float(np.ceil(1000 * MARGIN * wait_s + rig.profile.camera.rolling_shutter_ms / 2))
