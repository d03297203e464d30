"""Everything on one slide."""

from functools import cache, lru_cache

import cv2
import numpy as np

from smearscan.simulators.seeds import stream
from smearscan.simulators.slide import drawn_cells
from smearscan.simulators.slide.canvas import Box, Canvas, grown
from smearscan.simulators.slide.film import Zone
from smearscan.simulators.slide.honeycomb import Honeycomb
from smearscan.simulators.slide.mosaic import Mosaic
from smearscan.simulators.slide.patchwork import Patchwork
from smearscan.simulators.slide.population import LABELS, NOT_NUCLEATED, populate
from smearscan.simulators.slide.real_cells import Photographs, Placed
from smearscan.simulators.slide.red_cells import RedCells
from smearscan.simulators.slide.stain import Stain
from smearscan.simulators.slide.surface import FocusSurface
from smearscan.simulators.slide.tongue import film_of
from smearscan.simulators.spec import DEFAULT_MIX, SLIDE_UM, SlideSpec

_KEPT_PICTURES = 400
_SPARE_UM = 1.0


class Scene:
    def __init__(self, spec: SlideSpec) -> None:
        self._seed = spec.seed
        mix = spec.mix or DEFAULT_MIX
        needed = [label for label in mix if mix[label] > 0]
        rng = stream(spec.seed, "photographs")
        self._photographs = Photographs(spec.cells, needed, rng) if spec.cells else None
        self._placed = cache(self._place)
        self._mosaic = Mosaic(spec.mosaic) if spec.mosaic else None
        self._stain = Stain(spec)
        self.film = film_of(spec)
        self.surface = FocusSurface(spec)
        self.population = populate(
            spec, self.film, self.surface, self._photographs.radius_um if self._photographs else {}
        )
        self.carpet = self._mosaic or RedCells(
            Patchwork(spec.fields, spec.seed, self.film)
            if spec.fields
            else Honeycomb(spec, self.film, self._stain),
            self.population,
            self._edge_um,
        )
        # How much the red cells delay light, over how much green they absorb.
        self.phase = stream(spec.seed, "phase").uniform(1, 2)
        self._last: tuple[Box, float, Canvas] | None = None
        self.picture = lru_cache(_KEPT_PICTURES)(self._picture)

    @property
    def middle_um(self) -> tuple[float, float]:
        left, top, right, bottom = self._mosaic.box if self._mosaic else (0, 0, *SLIDE_UM)
        return min((left + right) / 2, SLIDE_UM[0]), min((top + bottom) / 2, SLIDE_UM[1])

    def zone(self, x_um: float, y_um: float) -> Zone:
        if self._mosaic:
            return "monolayer" if _holds(self._mosaic.box, (x_um, y_um, x_um, y_um)) else "glass"
        return self.film.zone(x_um, y_um)

    def background(self, box: Box, um_per_px: float, from_afar: bool = False) -> Canvas:
        """All that shares the film's focus. The last piece is kept: focusing asks for it again and again."""
        if not (self._last and self._last[1] == um_per_px and _holds(self._last[0], box)):
            box = grown(box, _SPARE_UM)
            if from_afar and isinstance(self.carpet, RedCells):
                canvas = self.carpet.coarse_map(box)
            else:
                canvas = self.carpet.canvas(box, um_per_px)
            self._last = (box, um_per_px, self.surface.fittings.laid_over(canvas))
        return self._last[2]

    def nucleated_cells(self) -> list[tuple[str, float, float, float]]:
        """Label, X, Y and best focus."""
        cells = self.population
        columns = (cells.label, cells.x_um, cells.y_um, cells.z_um)
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return [(LABELS[label], x, y, z) for label, x, y, z in rows if LABELS[label] not in NOT_NUCLEATED]

    def _picture(self, index: int) -> np.ndarray:
        """One member of the population in focus: 8-bit transmittance at 0.1 µm/px, centred on a square."""
        cells = self.population
        placed = self._placed(index)
        if not (self._photographs and placed):
            label, rng = LABELS[cells.label[index]], stream(self._seed, "cell", index)
            drawn = drawn_cells.draw(label, float(cells.radius_um[index]), float(cells.thickness[index]), rng)
            return self._stain.leukocyte(drawn)
        picture = self._stain.leukocyte(self._photographs.absorbance(placed))
        size = round(len(picture) * self._shrinkage(index))
        return cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA)

    def _place(self, index: int) -> Placed | None:
        """None for a member that is drawn."""
        cells = self.population
        label = LABELS[cells.label[index]]
        if not (self._photographs and label in self._photographs.radius_um):
            return None
        room_um = (
            float(cells.radius_um[index]) / self._shrinkage(index) if cells.has_neighbour(index) else None
        )
        return self._photographs.place(label, stream(self._seed, "cell", index), room_um)

    def _edge_um(self, index: int) -> np.ndarray | None:
        placed = self._placed(index)
        return placed.edge_um * self._shrinkage(index) if placed else None

    def _shrinkage(self, index: int) -> float:
        """Of a photographed cell in a thick film."""
        return round(np.interp(self.population.thickness[index], [1.15, 2.5], [16, 11])) / 16


def _holds(outer: Box, inner: Box) -> bool:
    return outer[0] <= inner[0] and outer[1] <= inner[1] and inner[2] <= outer[2] and inner[3] <= outer[3]
