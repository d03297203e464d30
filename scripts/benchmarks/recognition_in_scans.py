"""Scans simulated films that hold a lab's real leukocytes, and scores the labels against the lab's own."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import yaml
from scan_truth import columns, pair_up, read_rows

from smearscan.analysis.labels import FIVE_TYPES
from smearscan.analysis.methods.confusion import Confusion
from smearscan.analysis.record.events import CellRecorded
from smearscan.analysis.record.run import read_run
from smearscan.instrument.scan.plan import load_plan
from smearscan.instrument.scan.session import start_scan

MIXES = {"equal": (20, 20, 20, 20, 20), "normal": (60, 30, 6, 3, 1)}
LEUKOCYTES_PER_MM2 = 40  # more than usual, which only shortens the search


def scanned_cells(options: argparse.Namespace, seed: int) -> list[tuple[str, CellRecorded]]:
    """Each recorded cell with its true label."""
    protocol = {
        "hardware": options.rig,
        "method": options.method,
        "simulation": {
            "seed": seed,
            "clock": "hardware",
            "cells": str(options.cells.resolve()),
            "mix": dict(zip(FIVE_TYPES, MIXES[options.mix], strict=True)),
            "leukocytes_per_mm2": LEUKOCYTES_PER_MM2,
        },
    }
    with tempfile.TemporaryDirectory() as scratch:
        path, folder = Path(scratch, "protocol.yaml"), (options.keep or Path(scratch)) / f"seed-{seed}"
        path.write_text(yaml.safe_dump(protocol), encoding="utf-8")
        start_scan(load_plan(path), folder)
        cells, truth = read_run(folder).cells, read_rows(folder / "truth.csv")
        found_um = columns(read_rows(folder / "cells.csv"), "x_um", "y_um")
    owners, _ = pair_up(found_um, columns(truth, "x_um", "y_um"))
    return [(truth[true]["label"], cells[found]) for found, true in owners.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", type=Path, help="holds a folder of images for each of the five types")
    parser.add_argument("--method", default="network", help="or a model folder's full path")
    parser.add_argument("--rig", default="sim-bench")
    parser.add_argument("--mix", choices=MIXES, default="equal")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4])
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the runs")
    options = parser.parse_args()
    cells = [cell for seed in options.seeds for cell in scanned_cells(options, seed) if cell[0] in FIVE_TYPES]
    confusion = Confusion.of((label for label, _ in cells), (cell.label for _, cell in cells))
    for label in confusion.true_labels:
        print(f"{label:12}{confusion.recall_percent(label):6.1f}% of {confusion.total(label)}")
    print(f"Mean sensitivity {confusion.mean_recall_percent(FIVE_TYPES):.1f}%")
    flagged = sum(bool(cell.review_reasons) for _, cell in cells)
    print(f"Flagged {flagged / len(cells):.1%} of {len(cells)}:", end=" ")
    print(dict(Counter(reason for _, cell in cells for reason in cell.review_reasons)))
    wrong = [cell for label, cell in cells if cell.label != label]
    print(f"Wrong {len(wrong)}, of which unflagged {sum(not cell.review_reasons for cell in wrong)}")


if __name__ == "__main__":
    main()
