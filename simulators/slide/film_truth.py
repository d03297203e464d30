"""The red cells, platelets and clumps that really lie on a piece of drawn film."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from smearscan.simulators.slide.canvas import Box
from smearscan.simulators.slide.drawn_cells import CLUMP_RADIUS_UM
from smearscan.simulators.slide.honeycomb import Honeycomb
from smearscan.simulators.slide.population import LABELS, Population
from smearscan.simulators.slide.red_cell_bank import GRID_UM
from smearscan.simulators.slide.red_cells import RedCells
from smearscan.simulators.slide.scene import Scene


class FilmThing(NamedTuple):
    kind: Literal["red_cell", "platelet", "platelet_clump"]
    x_um: float
    y_um: float
    diameter_um: float
    shape: str = ""
    inclusion: bool = False


def film_truth(scene: Scene, box: Box) -> list[FilmThing]:
    carpet = scene.carpet
    if not (isinstance(carpet, RedCells) and isinstance(carpet.layout, Honeycomb)):
        raise ValueError("real film has no truth about its red cells and platelets")
    assortment, things = carpet.layout.assortment, list(_large_platelets_and_clumps(scene.population, box))
    for x_um, y_um, pictures in carpet.cells(box):
        stamped_um = np.rint(np.column_stack([x_um, y_um]) / GRID_UM) * GRID_UM
        outlines_um = assortment.outlines_um[pictures]
        outlines_um[:, :2] += stamped_um
        for picture, outline_um in zip(pictures.tolist(), outlines_um.tolist(), strict=True):
            x, y, diameter_um = outline_um
            if picture < assortment.red_cells:
                things.append(
                    FilmThing("red_cell", x, y, diameter_um, *assortment.shape_and_inclusion(picture))
                )
            else:
                things.append(FilmThing("platelet", x, y, diameter_um))
    return [each for each in things if box[0] <= each.x_um < box[2] and box[1] <= each.y_um < box[3]]


def _large_platelets_and_clumps(population: Population, box: Box) -> Iterator[FilmThing]:
    for index in population.within(*box).tolist():
        if LABELS[population.label[index]] == "platelet":
            radius_um = float(population.radius_um[index])
            place_um = float(population.x_um[index]), float(population.y_um[index])
            yield FilmThing(
                "platelet" if radius_um < CLUMP_RADIUS_UM else "platelet_clump", *place_um, 2 * radius_um
            )
