"""Fields of the simulator with their truth, so that its drawn cells are known too."""

from collections import defaultdict
from collections.abc import Iterator
from typing import get_args

import numpy as np
from marked_fields import MarkedField, mark_field

from smearscan.analysis.locating.film import OVERLAPPED_RADII
from smearscan.analysis.locating.tiles import near_pairs
from smearscan.simulators.slide.film_truth import CLUMP_RADIUS_UM
from smearscan.simulators.slide.population import LABELS
from smearscan.simulators.spec import CameraSpec, RedCellShape, RigSpec, SlideSpec
from smearscan.simulators.world import World

FIRST_SEED = 9000  # far from those of the tests and benchmarks
SLIDES, FIELDS_PER_SLIDE = 24, 4
SIDE_UM, UM_PER_PX = 128, 0.125
CLOSE_UP_UM, CLOSE_UPS_PER_SLIDE = 48, 8  # of stain deposits, and as many of clumps
MONOLAYER_UM = ((43_000, 5000), (52_000, 20_000))


def _world(rng: np.random.Generator, seed: int, side_um: float) -> World:
    side_px = round(side_um / UM_PER_PX)
    camera = CameraSpec(width_px=side_px, height_px=side_px, um_per_px=UM_PER_PX, rotation_deg=0)
    slide = SlideSpec(
        seed=seed,
        stain=rng.choice([None] * 4 + ["grey", "pink", "deep_red", "blue"]),
        nuclei=str(rng.choice(["purple", "purple", "blue"])),
        red_cell_shapes=dict.fromkeys(get_args(RedCellShape), 4),
        parasitised_percent=5,
        platelets_per_1000_red_cells=90,
        large_platelet_percent=10,
        tail_clumps_per_mm2=20,
    )
    return World(RigSpec(camera=camera), slide)


def _field(rng: np.random.Generator, world: World) -> MarkedField:
    middle_um = rng.uniform(*MONOLAYER_UM)
    things = world.film_in((*(middle_um - SIDE_UM / 2), *(middle_um + SIDE_UM / 2)))
    places_um = np.array([(thing.x_um, thing.y_um) for thing in things]) - middle_um + SIDE_UM / 2
    radii_um = np.array([thing.diameter_um / 2 * (thing.kind == "red_cell") for thing in things])
    hidden = set(near_pairs(places_um, radii_um, OVERLAPPED_RADII).flat)
    marks = defaultdict(list)
    for index, (thing, at_um) in enumerate(zip(things, places_um, strict=True)):
        shown = thing.shape and index not in hidden
        kind = "parasite" if thing.inclusion else thing.shape if shown else thing.kind.removesuffix("_clump")
        marks[kind].append(at_um / UM_PER_PX - 0.5)
    frame = world.render(*middle_um, rng.uniform(-0.7, 0.7))
    return mark_field("simulated", frame, UM_PER_PX, marks)


def _close_ups(rng: np.random.Generator, world: World) -> Iterator[MarkedField]:
    """Stain deposits and platelet clumps are too rare to come up by chance, and are easily confused."""
    things = world.scene.population
    labels, on_film = np.array(LABELS)[things.label], things.within(42_000, 6000, 57_000, 19_000)
    is_clump = (labels == "platelet") & (things.radius_um >= CLUMP_RADIUS_UM)
    for kind, wanted in (("deposit", labels == "artefact"), ("clump", is_clump)):
        for index in rng.choice(on_film[wanted[on_film]], CLOSE_UPS_PER_SLIDE):
            frame = world.render(things.x_um[index], things.y_um[index], 2 * rng.random() ** 2)
            places_um = CLOSE_UP_UM / 2 + rng.normal(0, 0.25 * things.radius_um[index], (6, 2))
            yield mark_field("close-up", frame, UM_PER_PX, {kind: places_um / UM_PER_PX})


def simulated_close_ups(rng: np.random.Generator) -> list[MarkedField]:
    return [
        one
        for index in range(SLIDES)
        for one in _close_ups(rng, _world(rng, FIRST_SEED + index, CLOSE_UP_UM))
    ]


def simulated_fields(rng: np.random.Generator) -> list[MarkedField]:
    worlds = (_world(rng, FIRST_SEED + index, SIDE_UM) for index in range(SLIDES))
    return [_field(rng, world) for world in worlds for _ in range(FIELDS_PER_SLIDE)]
