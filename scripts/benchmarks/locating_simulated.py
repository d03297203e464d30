"""The locator against the simulator's truth. Run through locating.py."""

import time
from collections import Counter
from pathlib import Path

import numpy as np

from smearscan.analysis.locating.nuclei import locate_cells
from smearscan.simulators.slide.population import LABELS, NOT_NUCLEATED
from smearscan.simulators.spec import CameraSpec, RigSpec, SlideSpec
from smearscan.simulators.world import World

# Name, objective, defocus and smear in µm, and frames a slide.
CONDITIONS = (
    ("100×, sharp", "100x", 0, 0, 12),
    ("100×, moving, 2 µm off", "100x", 2, 1, 12),
    ("100×, moving, 4 µm off", "100x", 4, 1, 12),
    ("10×, moving, 12 µm off", "10x", 12, 1.4, 1),
)
NUCLEATED_MIX = LABELS[: LABELS.index("smudge")]
CROWDED_PER_MM2 = 100
MATCH_UM = 4.5


def compare(world: World, x_um: float, y_um: float, frame: np.ndarray, um_per_px: float, tally: dict) -> None:
    began = time.process_time()
    found = locate_cells(frame, um_per_px)
    tally["ms"].append(1e3 * (time.process_time() - began))
    half_um = np.array(frame.shape[1::-1]) * um_per_px / 2
    corner_um = np.array([x_um, y_um]) - half_um
    found_um = corner_um + um_per_px * (np.array([(c.x_px, c.y_px) for c in found]).reshape(-1, 2) + 0.5)
    things = world.scene.population
    spare = np.ones(len(found), bool)
    for index in things.within(*(corner_um - 10), *(corner_um + 2 * half_um + 10)):
        label, at_um = LABELS[things.label[index]], np.array([things.x_um[index], things.y_um[index]])
        inside = (np.abs(at_um - (x_um, y_um)) < half_um).all()
        away_um = np.where(spare, np.hypot(*(found_um - at_um).T), np.inf)
        reach_um = MATCH_UM if inside and label not in NOT_NUCLEATED else things.radius_um[index] + 3
        hit = away_um.min(initial=np.inf) < reach_um
        if hit:
            spare[away_um.argmin()] = False
        if inside:
            tally["there"][label] += 1
            tally["found"][label] += hit
            if hit and label not in NOT_NUCLEATED:
                tally["error_um"].append(away_um.min())
    tally["invented"] += spare.sum()
    tally["mm2"] += 4 * half_um.prod() / 1e6


def measure_simulated(seeds: range, cells: Path | None) -> None:
    print(f"\nSimulated films of {'real' if cells else 'drawn'} cells, {len(seeds)} seeds")
    tallies = [
        {"there": Counter(), "found": Counter(), "error_um": [], "ms": [], "invented": 0, "mm2": 0}
        for _ in CONDITIONS
    ]
    for seed in seeds:
        mix = {label: 1 for label in NUCLEATED_MIX if not cells or (cells / label).is_dir()}
        slide = SlideSpec(seed=seed, leukocytes_per_mm2=CROWDED_PER_MM2, mix=mix, cells=cells)
        world = World(RigSpec(camera=CameraSpec(rotation_deg=0)), slide)
        rng = np.random.default_rng(seed)
        for (_, objective, defocus_um, smear_um, frames), tally in zip(CONDITIONS, tallies, strict=True):
            for x_um, y_um in rng.uniform((44_000, 5000), (51_000, 20_000), (frames, 2)):
                frame = world.render(x_um, y_um, defocus_um * rng.choice([-1, 1]), (0, smear_um), objective)
                compare(world, x_um, y_um, frame, 1.0 if objective == "10x" else 0.1, tally)
    for (name, *_), tally in zip(CONDITIONS, tallies, strict=True):
        there, found = tally["there"], tally["found"]
        leukocytes = LABELS[: LABELS.index("nrbc")]
        hits, total = (sum(counts[label] for label in leukocytes) for counts in (found, there))
        print(
            f"  {name}: {hits} of {total} leukocytes ({hits / total:.1%}); "
            f"95% of centres within {np.percentile(tally['error_um'], 95):.1f} µm; "
            f"{tally['invented']} invented or twice in {tally['mm2']:.1f} mm²; "
            f"{np.median(tally['ms']):.1f} ms a frame"
        )
        print("    " + ", ".join(f"{label} {found[label]}/{there[label]}" for label in LABELS))
