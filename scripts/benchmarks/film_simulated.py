"""The film's analysis on simulated frames, against their truth. Run through film.py."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import get_args

import numpy as np
from film_scoring import boxes_about, outcome, paired, print_recalls

from smearscan.analysis.film.field import assess_field
from smearscan.analysis.film.summary import summarise_platelets
from smearscan.analysis.images.pixels import Image
from smearscan.analysis.locating.nuclei import locate_cells
from smearscan.simulators.slide.film_truth import FilmThing
from smearscan.simulators.spec import CameraSpec, RedCellShape, RigSpec, SlideSpec
from smearscan.simulators.world import World

UM_PER_PX, SIZE_PX = 0.1, np.array([1920, 1200])
RBC_E12_PER_L = 4.5


def frames(
    count: int, defocus_um: float = 0.3, **slide
) -> Iterator[tuple[Image, list[FilmThing], np.ndarray]]:
    """Frames of monolayer, each with its truth and the truth's places in pixels."""
    world = World(RigSpec(camera=CameraSpec(rotation_deg=0)), SlideSpec(**slide))
    half_um = SIZE_PX * UM_PER_PX / 2
    for middle_um in np.random.default_rng(slide["seed"]).uniform(
        (44_000, 6000), (51_000, 19_000), (count, 2)
    ):
        things = world.film_in((*(middle_um - half_um), *(middle_um + half_um)))
        at_um = np.array([(thing.x_um, thing.y_um) for thing in things]) - middle_um + half_um
        yield world.render(*middle_um, defocus_um), things, at_um / UM_PER_PX - 0.5


def _measure_shapes(title: str, **slide) -> None:
    outcomes, tally, errors = Counter(), Counter(), []
    for frame, things, at_px in frames(8, **slide):
        found = assess_field(frame, UM_PER_PX, calibrated=True)
        red = [index for index, thing in enumerate(things) if thing.kind == "red_cell"]
        for index, cell in zip(red, paired(boxes_about(at_px[red], 28), found.red_cells), strict=True):
            thing = things[index]
            outcomes[thing.shape, outcome(cell)] += 1
            if cell and not cell.cut:
                tally[
                    "infected" if thing.inclusion else "clean", "candidate" if cell.inclusion else "not"
                ] += 1
                errors += [cell.diameter_um - thing.diameter_um] * cell.free
        tally.update(
            {"red cells": len(red), "found": len(found.red_cells), found.not_monolayer or "monolayer": 1}
        )
    print(f"\n{title}: {dict(tally)}\n  diameter's error {np.mean(errors):.2f} ± {np.std(errors):.2f} µm")
    print_recalls(outcomes)


def _measure_platelets(e9_per_l: float, seed: int) -> None:
    true, seen = Counter(), Counter()
    count = int(np.clip(4000 / e9_per_l, 8, 40))
    for frame, things, _ in frames(count, seed=seed, platelets_per_1000_red_cells=e9_per_l / RBC_E12_PER_L):
        found = assess_field(frame, UM_PER_PX, calibrated=True)
        true.update(thing.kind for thing in things)
        seen.update(red_cells=len(found.red_cells), platelets=sum(not one.clump for one in found.platelets))
    summary = summarise_platelets(**seen, large=0, clumps=0, rbc_e12_per_l=RBC_E12_PER_L)
    print(
        f"  {e9_per_l} ×10⁹/L, {count} frames: {seen['platelets']} of {true['platelet']} platelets, "
        f"{seen['red_cells']} of {true['red_cell']} red cells; estimate {summary.estimate_e9_per_l}, "
        f"interval {np.round(summary.estimate_ci95)}"
    )


def measure_simulated() -> None:
    shapes = dict.fromkeys(get_args(RedCellShape), 4)
    _measure_shapes("A normal film", seed=101)
    _measure_shapes("Every shape, and parasites", seed=102, red_cell_shapes=shapes, parasitised_percent=4)
    _measure_shapes("Few schistocytes", seed=108, red_cell_shapes={"schistocyte": 1.5})
    print("\nPlatelets")
    for seed, e9_per_l in enumerate((20, 100, 250, 800), 103):
        _measure_platelets(e9_per_l, seed)


def measure_speed() -> None:
    seconds, counts = [], []
    for frame, _, _ in frames(12, seed=101):
        cells, started = locate_cells(frame, UM_PER_PX), time.process_time()
        counts.append(len(assess_field(frame, UM_PER_PX, cells).red_cells))
        seconds.append(time.process_time() - started)
    print(
        f"\n1920×1200 frame with {np.mean(counts):.0f} red cells: {1000 * np.median(seconds):.0f} ms of CPU"
    )
