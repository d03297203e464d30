"""The textbook statistics of a method comparison. `x` is the manual count and `y` is ours."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

type Values = NDArray[np.float64]
Limits = tuple[float, float]

Z_95 = 1.959964
MIN_POINTS = 3


@dataclass(frozen=True)
class Line:
    """The intervals are None where the points are too few or too alike to bound them."""

    slope: float
    intercept: float
    slope_ci95: Limits | None
    intercept_ci95: Limits | None


@dataclass(frozen=True)
class Differences:
    bias: float
    bias_ci95: Limits
    sd: float
    limits_of_agreement: Limits


def passing_bablok(x: Values, y: Values) -> Line | None:
    """Passing and Bablok's line of 1983: the median of the slopes between all pairs of points, shifted."""
    if len(x) < MIN_POINTS:
        return None
    first, second = np.triu_indices(len(x), 1)
    # Rounded, or the error of floating point would hide ties and slopes of exactly -1.
    dx, dy = (np.round(values[second] - values[first], 9) for values in (x, y))
    usable = dy != -dx  # neither a slope of -1 nor the same point twice
    dx, dy = dx[usable], dy[usable]
    slopes = np.sort(np.divide(dy, dx, out=np.full(len(dx), np.inf), where=dx != 0))
    total, shift = len(slopes), int((slopes < -1).sum())

    def slope_at(rank: int) -> float:
        return float(slopes[rank + shift - 1]) if 1 <= rank <= total - shift else math.inf

    def intercept_for(slope: float) -> float:
        return float(np.median(y - slope * x))

    slope = (slope_at((total + 1) // 2) + slope_at(total // 2 + 1)) / 2
    if math.isinf(slope):
        return None
    ranks_spanned = Z_95 * math.sqrt(len(x) * (len(x) - 1) * (2 * len(x) + 5) / 18)
    low_rank = round((total - ranks_spanned) / 2)
    low, high = slope_at(low_rank), slope_at(total - low_rank + 1)
    if math.isinf(low) or math.isinf(high):
        return Line(slope, intercept_for(slope), None, None)
    return Line(slope, intercept_for(slope), (low, high), (intercept_for(high), intercept_for(low)))


def bland_altman(x: Values, y: Values) -> Differences | None:
    """Of `y - x`."""
    if len(x) < MIN_POINTS:
        return None
    bias, sd = float(np.mean(y - x)), float(np.std(y - x, ddof=1))
    margin = student_t(0.95, len(x)) * sd / math.sqrt(len(x))
    return Differences(bias, (bias - margin, bias + margin), sd, (bias - Z_95 * sd, bias + Z_95 * sd))


def correlation(x: Values, y: Values) -> float | None:
    """Pearson's r."""
    return float(np.corrcoef(x, y)[0, 1]) if len(x) >= MIN_POINTS and np.ptp(x) and np.ptp(y) else None


def pooled_sd(groups: list[Values]) -> float:
    """The standard deviation within groups of two or more."""
    squares = sum(float(np.sum((group - group.mean()) ** 2)) for group in groups)
    return math.sqrt(squares / sum(len(group) - 1 for group in groups))


def student_t(confidence: float, points: int) -> float:
    """How many standard errors of a mean lie on each side of its interval."""
    return float(stdtrit(points - 1, (1 + confidence) / 2))
