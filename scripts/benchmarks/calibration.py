"""Calibrates simulated rigs whose errors are drawn at random, then counts another slide on each.

    python scripts/benchmarks/calibration.py [--rigs 9] [--first-seed 1] [--no-count]

Exits with 1 if any rig misses a target.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml
from scan_truth import score_run

from smearscan.instrument.config.profile import BUILT_IN_FOLDER, load_profile
from smearscan.instrument.config.protocol import Simulation
from smearscan.instrument.devices.connection import connect
from smearscan.instrument.errors import HardwareError
from smearscan.instrument.scan.plan import load_plan
from smearscan.instrument.scan.session import start_scan
from smearscan.instrument.setup.dialogue import Dialogue
from smearscan.instrument.setup.measuring import Measuring
from smearscan.instrument.setup.storing import store_calibration

KINDS = ("sim-bench", "sim-budget", "sim-turret")
MOST_SCALE_ERROR_PERCENT = 1
MOST_ROTATION_ERROR_DEG = 0.2
LEAST_IN_FOCUS = 0.95


def draw_rig(kind: str, seed: int) -> dict[str, Any]:
    """A built-in profile with other true values, and no calibration."""
    rng = np.random.default_rng(seed)
    profile = yaml.safe_load((BUILT_IN_FOLDER / f"{kind}.yaml").read_bytes())
    del profile["calibration"]
    true = profile["simulator"]

    def vary(section: str, key: str, factor: float) -> None:
        true[section][key] *= float(factor ** rng.uniform(-1, 1))

    vary("camera", "um_per_px", 1.5)
    vary("camera", "well_lit_exposure_ms", 4)
    vary("camera", "latency_ms", 2)
    true["camera"] |= {"rotation_deg": float(rng.uniform(-180, 180)), "mirrored": bool(rng.integers(2))}
    for drive in ("xy", "z"):
        vary(drive, "backlash_um", 4)
        vary(drive, "settle_ms", 2.5)
    if "turret" in true:
        x_um, y_um, z_um = (rng.uniform(-1, 1, 3) * (120, 120, 40)).tolist()
        true["turret"] |= {"offset_x_um": x_um, "offset_y_um": y_um, "offset_z_um": z_um}
    return profile


def calibrate_rig(path: Path, seed: int) -> tuple[dict[str, float], list[str]]:
    """Each measurement's error, and the targets missed."""
    profile = load_profile(path)
    with connect(profile, Simulation(seed=seed, clock="hardware")) as connection:
        measured = Measuring(connection, profile, Dialogue()).run()
        world, seconds = connection.simulation.world, connection.clock.now_s()
        collided = world.collided
    store_calibration(path, measured.calibration, measured.flat_field.image)
    found, true = measured.calibration, world.rig
    errors = {
        "scale %": 100 * (found.um_per_px / true.camera.um_per_px - 1),
        "rotation °": (found.rotation_deg - true.camera.rotation_deg + 180) % 360 - 180,
        "XY backlash µm": found.xy_backlash_um - true.xy.backlash_um,
        "Z backlash µm": found.z_backlash_um - true.z.backlash_um,
        "XY settling ms": found.xy_settle_ms - true.xy.settle_ms,
        "Z settling ms": found.z_settle_ms - true.z.settle_ms,
        "latency ms": (np.nan if found.latency_ms is None else found.latency_ms) - true.camera.latency_ms,
        "exposure %": 100 * (found.exposure_ms / true.camera.well_lit_exposure_ms - 1),
        "minutes taken": seconds / 60,
    }
    if (low := found.survey_objective) and (turret := true.turret):
        errors["10× scale %"] = 100 * (low.um_per_px / (10 * true.camera.um_per_px) - 1)
        errors["10× XY µm"] = np.hypot(
            low.offset_x_um - turret.offset_x_um, low.offset_y_um - turret.offset_y_um
        )
        errors["10× Z µm"] = low.offset_z_um - turret.offset_z_um
    missed = {
        "pixel size": abs(errors["scale %"]) > MOST_SCALE_ERROR_PERCENT,
        "rotation": abs(errors["rotation °"]) > MOST_ROTATION_ERROR_DEG,
        "mirroring": found.mirrored != true.camera.mirrored,
        "collision while calibrating": collided,
    }
    return errors, [target for target, is_missed in missed.items() if is_missed]


def count_on(path: Path, seed: int) -> list[str]:
    protocol = path.with_name("protocol.yaml")
    content = {"hardware": path.name, "simulation": {"seed": seed, "clock": "hardware"}}
    protocol.write_text(yaml.safe_dump(content), encoding="utf-8")
    plan = load_plan(protocol)
    start_scan(plan, path.with_name("run"))
    score = score_run(path.with_name("run"))
    print(
        f"  {plan.search}: {score.counted} counted in {score.seconds:.0f} s, {score.twice} twice, "
        f"{score.no_cell} no cell, {score.in_focus:.0%} in focus {score.reason}"
    )
    missed = {
        "100 counted": score.counted != 100,
        "none twice": score.twice > 0,
        "at most one that is no cell": score.no_cell > 1,
        "in focus": score.in_focus < LEAST_IN_FOCUS,
        "collision while counting": score.collided,
    }
    return [target for target, is_missed in missed.items() if is_missed]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rigs", type=int, default=9)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--no-count", action="store_true")
    options = parser.parse_args()
    cv2.setNumThreads(1)

    all_errors: dict[str, list[float]] = {}
    failures = 0
    for seed in range(options.first_seed, options.first_seed + options.rigs):
        kind = KINDS[seed % len(KINDS)]
        rig = draw_rig(kind, seed)
        camera = rig["simulator"]["camera"]
        print(
            f"{seed}, like {kind}: {camera['um_per_px']:.3f} µm a pixel, turned {camera['rotation_deg']:.0f}°"
        )
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "rig.yaml")
            path.write_text(yaml.safe_dump(rig), encoding="utf-8")
            try:
                errors, missed = calibrate_rig(path, seed)
            except HardwareError as error:
                errors, missed = {}, [f"calibration failed: {error}"]
            print("  " + ", ".join(f"{name} {error:.2f}" for name, error in errors.items()))
            if errors and not options.no_count:
                missed += count_on(path, 1000 + seed)
        for name, error in errors.items():
            all_errors.setdefault(name, []).append(error)
        failures += bool(missed)
        print(f"  MISSED: {'; '.join(missed)}" if missed else "  met", flush=True)

    print(f"\n{options.rigs - failures} of {options.rigs} rigs met every target. Measured less true:")
    for name, values in all_errors.items():
        print(f"  {name:<16}{min(values):8.2f} to {max(values):6.2f}")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
