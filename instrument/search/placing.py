"""Where on the slide each streamed frame was taken, from time stamps and stage read-backs."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import median_filter

from smearscan.instrument.search.track import Interval

STAMPS_TO_SMOOTH = 15


def steady_times_s(numbers: np.ndarray, stamps_s: np.ndarray) -> np.ndarray:
    """Frames are exposed at a steady rate, and only their arrival jitters. A step in the stamps stays."""
    if len(numbers) < 3:
        return stamps_s
    line_s = np.polyval(np.polyfit(numbers, stamps_s, 1), numbers)
    return line_s + median_filter(stamps_s - line_s, STAMPS_TO_SMOOTH, mode="reflect")


def stage_path(
    read_backs: np.ndarray, velocity_um_s: float, corners_um: np.ndarray, end_um: float
) -> tuple[np.ndarray, np.ndarray]:
    """Times and positions to interpolate between, from rows of (time, position).

    The stage is taken to keep its speed, and to lose at the corners of its route any time that it lost.
    """
    under_way = np.vstack([read_backs[:1], read_backs[1:][np.abs(read_backs[1:, 1] - end_um) > 5]])
    points = [tuple(row) for row in under_way]
    for (before_s, before_um), (after_s, after_um) in pairwise(under_way):
        passed_um = corners_um[(corners_um - before_um) * (corners_um - after_um) < 0]
        if len(passed_um) == 1:
            reached_s = before_s + (passed_um[0] - before_um) / velocity_um_s
            left_s = after_s - (after_um - passed_um[0]) / velocity_um_s
            points += [(reached_s, passed_um[0]), (left_s, passed_um[0])] if reached_s < left_s else []
    last_s, last_um = under_way[-1]
    points.append((last_s + max((end_um - last_um) / velocity_um_s, 0), end_um))
    times_s, positions_um = np.array(sorted(points)).T
    return times_s, positions_um


def covered_spans_um(
    centres_um: np.ndarray, reach_um: float, frame_um: float, gap_um: Interval
) -> list[Interval]:
    """What frames `reach_um` long cover of the gap, when the camera gives one every `frame_um`."""
    centres_um = np.sort(centres_um)
    # The placing is not exact enough to see a small hole, but a lost frame makes a large one.
    runs = np.split(centres_um, np.flatnonzero(np.diff(centres_um) > reach_um + 0.4 * frame_um) + 1)
    low_um, high_um = sorted(gap_um)
    spans_um = [
        (max(run[0] - reach_um / 2, low_um), min(run[-1] + reach_um / 2, high_um)) for run in runs if len(run)
    ]
    return [(float(from_um), float(to_um)) for from_um, to_um in spans_um if to_um > from_um]
