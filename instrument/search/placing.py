"""Where on the slide each streamed frame was taken, from time stamps and stage read-backs."""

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


def positions_um(
    times_s: np.ndarray, read_backs: np.ndarray, velocity_um_s: float, end_um: float
) -> np.ndarray:
    """`read_backs` has rows of (time, position). After the last one under way, the stage keeps its speed."""
    under_way = read_backs[np.abs(read_backs[:, 1] - end_um) > 5]
    last_s, last_um = under_way[-1]
    arrival = last_s + max((end_um - last_um) / velocity_um_s, 0), end_um
    return np.interp(times_s, *np.vstack([under_way, arrival]).T)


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
