"""Climbing a focus score to its peak in few frames. No hardware here: the caller takes the frames."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

STEP_GROWTH = 1.5
MOST_FRAMES = 24


@dataclass(frozen=True)
class Peak:
    z_um: float
    curvature: float  # the score's fall at 1 µm from the peak, if it stayed a parabola
    bracket_um: float  # between the frames on either side


def climb(
    score_at: Callable[[float], float],
    scores: dict[float, float],
    step_um: float,
    bounds_um: tuple[float, float],
    prominence: float,
    longest_step_um: float | None = None,
    power: float = 2,
) -> Peak | None:
    """Adds to `scores` until a best one stands between two lower ones. None if there is no peak in bounds.

    A peak must rise by `prominence` over the lowest score, which dust and the noise of bare glass do not.
    Far from focus, the score is expected to fall as `-power * log(defocus²)`.
    """
    for frame in range(MOST_FRAMES):
        heights_um = sorted(scores)
        best = max(range(len(heights_um)), key=lambda index: scores[heights_um[index]])
        inside = 0 < best < len(heights_um) - 1
        rises = scores[heights_um[best]] - min(scores.values()) >= prominence
        if inside and rises:
            return _vertex({z_um: scores[z_um] for z_um in heights_um[best - 1 : best + 2]}, power)
        if frame >= 2:
            step_um = min(step_um * STEP_GROWTH, longest_step_um or step_um)
        below_um, above_um = heights_um[0] - step_um, heights_um[-1] + step_um
        if rises and bounds_um[1] - heights_um[-1] > step_um / 4:  # a peak may lie just short of the bound
            above_um = min(above_um, bounds_um[1])
        if rises or len(scores) == 2:
            options = [below_um if best == 0 else above_um]
        else:  # nothing to go by: widen evenly, and first away from the slide
            options = sorted((below_um, above_um), key=lambda z_um: round(abs(z_um - next(iter(scores))), 3))
        z_um = next((z_um for z_um in options if bounds_um[0] <= z_um <= bounds_um[1]), None)
        if z_um is None:
            return None
        scores[z_um] = score_at(z_um)
    return None


def _vertex(three: dict[float, float], power: float) -> Peak:
    heights_um, scores = np.array(list(three)), np.array(list(three.values()))
    offsets_um = heights_um - heights_um[1]
    # Blur adds in squares, so a power of the energy's inverse is nearer a parabola than its logarithm is.
    a, b, _ = np.polyfit(offsets_um, np.exp((scores[1] - scores) / power), 2)
    vertex_um = np.clip(-b / (2 * a), offsets_um[0] / 2, offsets_um[2] / 2) if a > 0 else 0
    curvature = -np.polyfit(offsets_um, scores, 2)[0]
    return Peak(float(heights_um[1] + vertex_um), float(curvature), float(heights_um[2] - heights_um[0]))
