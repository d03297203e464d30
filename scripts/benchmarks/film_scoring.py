"""Pairs what was found on a film with what is marked there."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from locating_sets import holds
from scipy.optimize import linear_sum_assignment

from smearscan.analysis.film.findings import SHAPES


def places_px(things: Sequence) -> np.ndarray:
    return np.array([(thing.x_px, thing.y_px) for thing in things]).reshape(-1, 2)


def boxes_about(marks_px: np.ndarray, reach_px: float) -> np.ndarray:
    marks_px = np.reshape(marks_px, (-1, 2))
    return np.c_[marks_px - reach_px, marks_px + reach_px]


def paired(boxes: np.ndarray, things: Sequence) -> list:
    """For each box, a thing inside it that no other box has, or None."""
    at_px = places_px(things)
    inside = holds(boxes, at_px)
    apart = np.linalg.norm((boxes[:, None, :2] + boxes[:, None, 2:]) / 2 - at_px, axis=2)
    pairs = dict(zip(*linear_sum_assignment(np.where(inside, apart, 1e6)), strict=True))
    return [
        things[pairs[box]] if box in pairs and inside[box, pairs[box]] else None for box in range(len(boxes))
    ]


def outcome(cell) -> str:
    return "missed" if cell is None else "cut" if cell.cut else cell.shape or "overlapped"


def print_recalls(outcomes: Counter) -> None:
    """`outcomes` counts pairs of the marked shape and the outcome."""
    recalls = {}
    for shape in SHAPES:
        own = Counter({got: count for (marked, got), count in outcomes.items() if marked == shape})
        if total := own.total():
            shaped = total - own["missed"] - own["cut"] - own["overlapped"]
            recalls[shape] = 100 * own.pop(shape, 0) / np.array([total, total - own["cut"], max(shaped, 1)])
            others = ", ".join(f"{got} {count}" for got, count in own.most_common(5))
            print(f"  {shape:12} {total:4}  {recalls[shape].round(1)}  {others}")
    named = [recall for shape, recall in recalls.items() if shape != "other"]
    print(f"  mean of the named shapes {np.mean(named, axis=0).round(1)}", end="")
    print(f"; with `other` {np.mean(list(recalls.values()), axis=0).round(1)}")
    print("  (recall of all marks, of those not cut, and of those given a shape)")
