"""Measures locating: python scripts/benchmarks/locating.py [PART...]"""

import argparse
import tempfile
from pathlib import Path

import cv2
from locating_fields import measure_fields, measure_ruler
from locating_real import measure_counted, measure_crops, measure_platelets
from locating_sets import left_out_sets, unseen_sets
from locating_simulated import measure_simulated

PARTS = ("simulated", "crops", "left-out", "unseen", "counted")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[3] / "shared" / "data")
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    parts, data = set(arguments.parts or PARTS), arguments.data
    if unknown := parts - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if not data.is_dir():
        print(f"No real images at {data}: only the simulated parts run.")
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if "simulated" in parts:
            measure_simulated(range(101, 101 + arguments.seeds), None)
        if "simulated" in parts and data.is_dir():
            measure_simulated(range(201, 201 + arguments.seeds), data / "cells" / "pbc" / "val")
        if "crops" in parts and data.is_dir():
            measure_crops(data)
            measure_platelets(data)
        for part, sets in (("left-out", left_out_sets), ("unseen", unseen_sets)):
            for fields in sets(data) if part in parts and data.is_dir() else []:
                measure_fields(fields)
                measure_ruler(fields)
        if "counted" in parts and data.is_dir():
            for fields in left_out_sets(data) + unseen_sets(data):
                measure_counted(fields, scratch / fields.name)


if __name__ == "__main__":
    main()
