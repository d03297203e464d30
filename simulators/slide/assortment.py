"""The pictures of a slide's red cells and platelets, what each shows, and how often it is stamped."""

from functools import cached_property

import numpy as np
from scipy.ndimage import binary_fill_holes

from smearscan.simulators.seeds import stream
from smearscan.simulators.slide import red_cell_bank as bank
from smearscan.simulators.slide.abnormal_cells import draw_parasite, draw_shape
from smearscan.simulators.slide.stain import Stain
from smearscan.simulators.spec import SlideSpec

_PICTURES_OF_A_KIND = 48
_PARASITISED = "parasitised"
_SHOWS_BELOW = 235  # of a picture's green, in which 255 is clear


class Assortment:
    """The pictures are of normal red cells, then abnormal ones, then platelets, then large platelets."""

    def __init__(self, spec: SlideSpec, stain: Stain, kind: bank.Kind) -> None:
        usual = bank.draw_bank(spec.seed, stain, kind)
        percents = {str(shape): percent for shape, percent in (spec.red_cell_shapes or {}).items()}
        percents[_PARASITISED] = spec.parasitised_percent
        self._kinds = [name for name, percent in percents.items() if percent]
        self._bounds = np.cumsum([percents[name] for name in self._kinds]) / 100
        self._large_share = spec.large_platelet_percent / 100
        self.red_cells = bank.RED_CELLS + len(self._kinds) * _PICTURES_OF_A_KIND
        abnormal = [self._draw(name, usual, spec.seed, stain, kind) for name in self._kinds]
        large = [stain.transmittance(bank.large_platelets(spec.seed))] if self._large_share else []
        self.pictures = np.concatenate([usual[: bank.RED_CELLS], *abnormal, usual[bank.RED_CELLS :], *large])

    def choose(self, dice: np.ndarray, is_platelet: np.ndarray) -> np.ndarray:
        """A picture for each row of four random bytes."""
        picture = dice[:, 0].astype(np.intp)
        picture[is_platelet] = self.red_cells + picture[is_platelet] % bank.PLATELETS
        if self._kinds or self._large_share:
            chance = dice[:, 1:] @ 256.0 ** -np.arange(1, 4)
            kind = np.searchsorted(self._bounds, chance, side="right")
            abnormal = ~is_platelet & (kind < len(self._kinds))
            picture[abnormal] %= _PICTURES_OF_A_KIND
            picture[abnormal] += bank.RED_CELLS + kind[abnormal] * _PICTURES_OF_A_KIND
            picture[is_platelet & (chance < self._large_share)] += bank.PLATELETS
        return picture

    def shape_and_inclusion(self, picture: int) -> tuple[str, bool]:
        """Of a red cell."""
        if picture < bank.RED_CELLS:
            return "normal", False
        kind = self._kinds[(picture - bank.RED_CELLS) // _PICTURES_OF_A_KIND]
        return ("normal", True) if kind == _PARASITISED else (kind, False)

    @cached_property
    def outlines_um(self) -> np.ndarray:
        """For each picture: its centre's X and Y from the middle, and the diameter of a disc as large."""
        rows = []
        for picture in self.pictures:
            down, across = np.nonzero(binary_fill_holes(picture[..., 1] < _SHOWS_BELOW))
            middle_px = (bank.SPRITE_PX - 1) / 2
            rows.append((across.mean() - middle_px, down.mean() - middle_px, 2 * np.sqrt(len(down) / np.pi)))
        return np.array(rows) * bank.FINEST_UM

    @staticmethod
    def _draw(name: str, usual: np.ndarray, seed: int, stain: Stain, kind: bank.Kind) -> np.ndarray:
        rng = stream(seed, name)
        if name == _PARASITISED:
            parasites = stain.transmittance(
                np.array([draw_parasite(rng) for _ in range(_PICTURES_OF_A_KIND)])
            )
            return (usual[:_PICTURES_OF_A_KIND] * (parasites / 255)).round().astype(np.uint8)
        haemoglobin = np.array([draw_shape(name, rng) for _ in range(_PICTURES_OF_A_KIND)])
        haemoglobin *= 1 + 0.025 * bank.grain(rng, _PICTURES_OF_A_KIND, 2.5)
        return stain.transmittance(haemoglobin[..., None] * kind.depth * stain.red_cell)
