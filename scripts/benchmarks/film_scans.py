"""The film in simulated scans: python scripts/benchmarks/film_scans.py estimate|delay|tail

    estimate   the platelet estimate against the truth, from 20 to 800 x10^9/L
    delay      how much later the result comes than with leukocytes only, and the folder's size
    tail       how often clumps at the tail are found

Computing counts toward the delay, so time it on an idle machine.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import yaml

from smearscan.instrument import api

RBC_E12_PER_L = 5.0
PLATELETS_E9_PER_L = (20, 50, 100, 250, 450, 800)
MOST_ERROR = 0.15
TAIL_CLUMPS_PER_MM2 = 30


def scan(protocol: dict[str, Any], **simulation: Any) -> dict[str, Any]:
    """The run's `result.json`, with its folder's `megabytes`."""
    with tempfile.TemporaryDirectory() as scratch:
        path, folder = Path(scratch, "protocol.yaml"), Path(scratch, "run")
        path.write_text(yaml.safe_dump({**protocol, "simulation": simulation}), encoding="utf-8")
        api.run_protocol(path, folder, rbc=RBC_E12_PER_L)
        files = (each for each in folder.rglob("*") if each.is_file() and not each.name.startswith("truth"))
        megabytes = sum(each.stat().st_size for each in files) / 1e6
        return json.loads((folder / "result.json").read_bytes()) | {"megabytes": megabytes}


def measure_estimate(protocol: dict[str, Any], seeds: range) -> None:
    for true in PLATELETS_E9_PER_L:
        for seed in seeds:
            slide = {"seed": seed * 1000 + true, "platelets_per_1000_red_cells": true / RBC_E12_PER_L}
            found = scan(protocol, clock="hardware", **slide)["platelets"]
            estimate, (low, high) = found["estimate_e9_per_l"], found["estimate_ci95"]
            verdict = "too few"
            if estimate is not None:
                error = estimate / true - 1
                verdict = f"{estimate} ({error:+.0%}){'' if abs(error) <= MOST_ERROR else ', MISSED'}"
            seen = f"{found['counted']} among {found['red_cells']} red cells"
            print(f"true {true}: {verdict}; interval {low} to {high}; {seen}", flush=True)


def measure_delay(protocol: dict[str, Any], seeds: range) -> None:
    scan({**protocol, "count": 2}, clock="hardware")  # what is loaded once must burden neither side
    for seed in seeds:
        without, whole = (scan({**protocol, "leukocytes_only": only}, seed=seed) for only in (True, False))
        platelets, later_s = whole["platelets"], whole["seconds"] - without["seconds"]
        print(
            f"seed {seed}: {without['seconds']:.1f} s, and {later_s:+.1f} s with "
            f"the film: {platelets['red_cells']} red cells, {platelets['tail_fields']} fields of the tail, "
            f"{platelets['clumps']} clumps. {without['megabytes']:.0f} MB, and {whole['megabytes']:.0f} MB",
            flush=True,
        )


def measure_tail(protocol: dict[str, Any], seeds: range) -> None:
    for seed in seeds:
        slide = {"seed": seed, "tail_clumps_per_mm2": TAIL_CLUMPS_PER_MM2, "reversed": seed % 2 == 0}
        found = scan(protocol, clock="hardware", **slide)["platelets"]
        print(f"seed {seed}: {found['clumps']} clumps, {found['tail_fields']} fields of the tail", flush=True)


def main() -> None:
    parts = {"estimate": measure_estimate, "delay": measure_delay, "tail": measure_tail}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--hardware", default="sim-bench")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    protocol = {"hardware": arguments.hardware, "count": arguments.count}
    parts[arguments.part](protocol, range(1, arguments.seeds + 1))


if __name__ == "__main__":
    main()
