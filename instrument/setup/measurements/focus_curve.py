"""Exact focus, and the Z backlash: how far apart it lies when met from below and from above."""

from contextlib import suppress

import numpy as np

from smearscan.instrument.errors import HardwareError
from smearscan.instrument.setup.raw_rig import Z_RUN_UP_UM, RawRig

STEP_UM = 0.2
LEAD_UM = 2.4
WIDE_REACH_UM = 8
WIDE_SEARCHES = 4  # a friction drive can have lost tens of micrometres on the way
TOP = 0.5  # of the score, below its best: the part of the curve that places the peak


class _NoPeak(HardwareError):
    pass


def exact_focus_um(rig: RawRig, near_um: float) -> float:
    """As met from below."""
    for _ in range(WIDE_SEARCHES):
        with suppress(_NoPeak):
            return _rise_through_focus(rig, near_um)[0]
        heights_um = near_um + np.arange(-WIDE_REACH_UM, WIDE_REACH_UM + 1)
        near_um = max(heights_um, key=lambda z_um: rig.look(z_um=z_um).middle_sharpness)
    return _rise_through_focus(rig, near_um)[0]


def measure_z_backlash_um(rig: RawRig, focus_um: float) -> float:
    passes = []  # where focus was met, whether rising, and how far Z had been lifted in all
    for _ in range(2):
        focus_um, best = _rise_through_focus(rig, focus_um)
        passes.append((focus_um, 1, rig.motion.lifted_um))
        # Turning round here leaves the objective where it is until the slack is taken up.
        rig.motion.move(z_um=focus_um + LEAD_UM)
        passes.append((_pass_through_focus(rig, -1, Z_RUN_UP_UM, best)[0], 0, rig.motion.lifted_um))
    passes.append((exact_focus_um(rig, focus_um), 1, rig.motion.lifted_um))
    # A friction drive loses a share of each run-up, which is no backlash. The same term takes up drift.
    met_um, rising, lifted_um = np.transpose(passes)
    terms = np.column_stack([rising, lifted_um, np.ones(len(passes))])
    return max(float(np.linalg.lstsq(terms, met_um, rcond=None)[0][0]), 0.0)


def _rise_through_focus(rig: RawRig, near_um: float) -> tuple[float, float]:
    rig.motion.move(z_um=near_um - Z_RUN_UP_UM - LEAD_UM)
    rig.motion.move(z_um=near_um - LEAD_UM)
    return _pass_through_focus(rig, 1, 2.5 * LEAD_UM)


def _pass_through_focus(
    rig: RawRig, direction: int, reach_um: float, known_best: float = -np.inf
) -> tuple[float, float]:
    """Steps one way only. Returns the middle of the peak, and the best score."""
    drive_um = rig.profile.focus.step_um
    step_um = max(round(STEP_UM / drive_um), 1) * drive_um
    z_um = start_um = round(rig.motion.position_um[2] / drive_um) * drive_um
    curve: dict[float, float] = {}
    while abs(z_um - start_um) <= reach_um:
        z_um += direction * step_um
        rig.motion.move(z_um=z_um)
        score = curve[z_um] = rig.look().middle_sharpness
        best = max(curve.values())
        if score < best - TOP and best > max(known_best - TOP, next(iter(curve.values())) + TOP):
            heights_um, scores = np.array(sorted(curve.items())).T
            fine_um = np.linspace(heights_um[0], heights_um[-1], 40 * len(curve))
            weights = np.maximum(np.interp(fine_um, heights_um, scores) - (best - TOP), 0)
            return float(np.average(fine_um, weights=weights)), best
    raise _NoPeak(
        "Focus: the film does not come sharp and blur again as Z moves. Check the oil, that the focus motor "
        "does not slip, and its scale in the profile."
    )
