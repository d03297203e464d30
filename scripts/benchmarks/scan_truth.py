"""Scores a simulated run's folder against the truth that the simulator wrote beside it."""

import csv
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from smearscan.analysis.labels import COUNTED_LABELS
from smearscan.analysis.record.cell_counter import PART_OF_A_CELL
from smearscan.instrument.devices import simulated
from smearscan.simulators.world import World

SAME_PLACE_UM = 10
UNPAIRED = 1e6
IN_FOCUS_UM = 0.3


@dataclass(frozen=True)
class Score:
    status: str
    reason: str
    seconds: float
    counted: int
    twice: int  # recorded cells that are one already recorded
    no_cell: int  # counted, with no nucleated cell there
    in_focus: float  # share of the counted cells within 0.3 µm
    focus_error_um: float  # their median
    right: int  # counted, and labelled as the truth has it
    missed: dict[str, tuple[int, int]]  # by label: never recorded, and all, in the area given
    collided: bool
    phases_s: dict[str, float]
    places_um: np.ndarray  # of the counted cells


@contextmanager
def watching_worlds() -> Iterator[list[World]]:
    """The simulated worlds that are made within the block."""
    worlds: list[World] = []

    def make(*arguments: Any) -> World:
        worlds.append(World(*arguments))
        return worlds[-1]

    with patch.object(simulated, "World", make):
        yield worlds


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def columns(rows: list[dict[str, str]], *names: str) -> np.ndarray:
    return np.array([[float(row[name]) for name in names] for row in rows]).reshape(-1, len(names))


def score_run(folder: Path, area_mm: dict[str, list[float]] | None = None) -> Score:
    result = json.loads((folder / "result.json").read_bytes())
    cells, truth = read_rows(folder / "cells.csv"), read_rows(folder / "truth.csv")
    frames = columns(read_rows(folder / "truth_frames.csv"), "t_s", "z_um")
    found_um, true_um = columns(cells, "x_um", "y_um"), columns(truth, "x_um", "y_um")
    owners, twice = pair_up(found_um, true_um)
    # What the run itself set aside as a part of its neighbour was not taken for a second cell.
    twice = {number for number in twice if PART_OF_A_CELL not in cells[number]["review_reasons"]}
    counted = [number for number, cell in enumerate(cells) if cell["counted"] == "true"]
    paired = [(cells[number], truth[owners[number]]) for number in counted if number in owners]
    errors_um = np.array(
        [
            abs(frames[np.abs(frames[:, 0] - float(cell["t_s"])).argmin(), 1] - float(true["z_um"]))
            for cell, true in paired
        ]
        or [np.nan]
    )
    return Score(
        status=result["status"],
        reason=result["reason"],
        seconds=result["seconds"],
        counted=result["counted"],
        twice=len(twice),
        no_cell=sum(number not in owners and number not in twice for number in counted),
        in_focus=float(np.mean(errors_um <= IN_FOCUS_UM)),
        focus_error_um=float(np.median(errors_um)),
        right=sum(cell["label"] == true["label"] for cell, true in paired),
        missed=_missed(truth, true_um, set(owners.values()), area_mm) if area_mm else {},
        collided=(folder / "truth_collision.txt").exists(),
        phases_s=_phases_s(folder, result["seconds"]),
        places_um=found_um[counted],
    )


def pair_up(found_um: np.ndarray, true_um: np.ndarray) -> tuple[dict[int, int], set[int]]:
    """As many pairs as can be, since the stage's scatter can put a cell nearer to its neighbour's place.

    A cell whose only partners are taken was recorded twice.
    """
    if not len(found_um) or not len(true_um):
        return {}, set()
    near = KDTree(found_um).sparse_distance_matrix(KDTree(true_um), SAME_PLACE_UM, output_type="ndarray")
    candidates, column = np.unique(near["j"], return_inverse=True)
    cost = np.full((len(found_um), len(candidates)), UNPAIRED)
    cost[near["i"], column] = near["v"] ** 2
    pairs = zip(*linear_sum_assignment(cost), strict=True)
    owners = {int(found): int(candidates[true]) for found, true in pairs if cost[found, true] < UNPAIRED}
    return owners, set(near["i"].tolist()) - set(owners)


def _missed(
    truth: list[dict[str, str]], true_um: np.ndarray, recorded: set[int], area_mm: dict[str, list[float]]
) -> dict[str, tuple[int, int]]:
    low_um, high_um = 1000 * np.array([area_mm["x_mm"], area_mm["y_mm"]]).T
    inside = np.flatnonzero(((true_um >= low_um) & (true_um <= high_um)).all(axis=1))
    present = Counter(truth[index]["label"] for index in inside)
    lost = Counter(truth[index]["label"] for index in inside if index not in recorded)
    return {label: (lost[label], present[label]) for label in COUNTED_LABELS if present[label]}


def _phases_s(folder: Path, seconds: float) -> dict[str, float]:
    events = map(json.loads, (folder / "events.jsonl").read_bytes().splitlines())
    begins = [(event["t_s"], event["phase"]) for event in events if event["kind"] == "phase"]
    phases_s: Counter[str] = Counter()
    for (from_s, phase), (to_s, _) in pairwise([*begins, (seconds, "")]):
        phases_s[phase] += to_s - from_s
    return dict(phases_s)
