"""What sharp film looks like on this slide, learnt from frames known to be in focus."""

import math
import statistics
from collections import defaultdict, deque

import numpy as np

from smearscan.analysis.images.quality import FieldQuality
from smearscan.analysis.locating.lookalikes import RedCellColour
from smearscan.analysis.locating.nuclei import BEYOND_DOUBT_SCORE, SURE_SCORE, SURVEY_UM_PER_PX, Detection
from smearscan.instrument.config.thresholds import Thresholds
from smearscan.instrument.devices.optics import Optics
from smearscan.instrument.devices.shot import Shot

REMEMBERED_FRAMES = 31
LARGEST_RED_CELL_RADIUS_UM = 5.5  # a macrocyte; a larger thing may be a pale monocyte
# Heaped red cells are as dark as a nucleus but keep their hue: 19 in 20 simulated heaps to 2.6°. Of real
# leukocytes from five labs, 19 in 20 lie over 7° off, and the rare one within 3° has a high score.
HEAP_SCORES, HEAP_HUES_DEG = (SURE_SCORE, BEYOND_DOUBT_SCORE), (3.3, 1.7)
GLASS_OVER_NOISE = 1.6  # in contrast; two empty frames differ by less


def shows_cells(quality: FieldQuality, limits: Thresholds) -> bool:
    return (
        quality.contrast > limits.least_cell_contrast and quality.cells_over_noise > limits.cells_over_noise
    )


class FilmStandard:
    """Each objective has its own."""

    def __init__(self, limits: Thresholds) -> None:
        self._limits = limits
        self._coarse: dict[Optics, deque[float]] = defaultdict(lambda: deque(maxlen=REMEMBERED_FRAMES))
        self._fine: dict[Optics, deque[float]] = defaultdict(lambda: deque(maxlen=REMEMBERED_FRAMES))
        self._crisp: dict[Optics, deque[float]] = defaultdict(lambda: deque(maxlen=REMEMBERED_FRAMES))
        self._contrast: dict[Optics, float] = defaultdict(float)
        self._monolayer_density: dict[Optics, float] = {}
        self._red_cells: RedCellColour | None = None
        self.has_zones = True  # else all that is not glass counts as monolayer
        self.learnt_at_um: tuple[float, float] | None = None

    def learn_film(self, shot: Shot) -> None:
        self.learnt_at_um = shot.x_um, shot.y_um
        self._coarse[shot.optics].clear()
        self._fine[shot.optics].clear()
        self._crisp[shot.optics].clear()
        self._contrast[shot.optics] = shot.quality.contrast
        self._monolayer_density.setdefault(shot.optics, shot.quality.film_density)
        self.note_sharp(shot)

    def learn_monolayer(self, optics: Optics, film_density: float) -> None:
        self._monolayer_density[optics] = film_density

    def learn_red_cells(self, shot: Shot) -> None:
        self._red_cells = RedCellColour(shot.image, shot.optics.um_per_px)

    def is_red_cell(self, shot: Shot, cell: Detection) -> bool:
        """Or a heap of them."""
        if self._is_heap(shot, cell):
            return True
        if self._red_cells is None or cell.radius_um > LARGEST_RED_CELL_RADIUS_UM:
            return False
        return self._red_cells.matches(
            shot.image, shot.optics.um_per_px, cell.x_px, cell.y_px, cell.radius_um
        )

    def candidates(self, shot: Shot) -> list[Detection]:
        """The frame's cells, less heaps of red cells, as in rouleaux."""
        return [cell for cell in shot.cells if not self._is_heap(shot, cell)]

    def _is_heap(self, shot: Shot, cell: Detection) -> bool:
        um_per_px = shot.optics.um_per_px
        # At low power, hues run together.
        if self._red_cells is None or cell.score > HEAP_SCORES[-1] or um_per_px >= SURVEY_UM_PER_PX:
            return False
        off_deg = self._red_cells.hue_off_deg(shot.image, um_per_px, cell.x_px, cell.y_px, cell.radius_um)
        return bool(off_deg < np.interp(cell.score, HEAP_SCORES, HEAP_HUES_DEG))

    def note_sharp(self, shot: Shot) -> None:
        self._coarse[shot.optics].append(shot.quality.coarse_sharpness)
        self._fine[shot.optics].append(shot.quality.fine_sharpness)
        self._crisp[shot.optics].append(shot.quality.crispness)

    def shows_cells(self, shot: Shot) -> bool:
        return shows_cells(shot.quality, self._limits)

    def is_glass(self, shot: Shot) -> bool:
        usual = self._contrast[shot.optics]
        # A lone platelet is too little to judge focus by, unless the whole film is that faint.
        least = max(
            self._limits.glass_contrast_share * usual, min(self._limits.least_cell_contrast, usual / 5)
        )
        return shot.quality.contrast < least or shot.quality.contrast_over_noise < GLASS_OVER_NOISE

    def thickness(self, shot: Shot) -> float:
        """0 on glass and 1 in the middle of the monolayer, for a frame near focus."""
        return shot.quality.film_density / self._monolayer_density[shot.optics]

    def is_monolayer(self, thickness: float) -> bool:
        least, most = self._limits.monolayer_thickness
        return least < thickness < most if self.has_zones else thickness > least / 2

    def coarse_blur(self, shot: Shot) -> float:
        """Infinite where no cells can be made out."""
        if not self.shows_cells(shot):
            return math.inf
        return statistics.median(self._coarse[shot.optics]) - shot.quality.coarse_sharpness

    def lost_crispness(self, shot: Shot) -> float:
        """Like coarse blur, but on real film it differs a third as much from field to field."""
        return statistics.median(self._crisp[shot.optics]) - shot.quality.crispness

    def fine_blur(self, shot: Shot) -> float:
        """For a still frame that is close to focus."""
        if not self.shows_cells(shot):
            return math.inf
        return statistics.median(self._fine[shot.optics]) - shot.quality.fine_sharpness
