"""What one field shows besides its nucleated cells."""

from dataclasses import dataclass
from typing import Literal, get_args

AbnormalShape = Literal[
    "macrocyte",
    "microcyte",
    "hypochromic",
    "spherocyte",
    "target",
    "stomatocyte",
    "ovalocyte",
    "elliptocyte",
    "teardrop",
    "burr",
    "schistocyte",
]
SHAPES: tuple[str, ...] = ("normal", *get_args(AbnormalShape), "other")
SIZE_SHAPES = ("macrocyte", "microcyte")  # they mean nothing unless the pixel size is known
CANDIDATE_CHANCE = 0.5
LARGE_PLATELET_UM = 4.0  # usual platelets are 1.5 to 3 µm across


@dataclass(frozen=True, slots=True)
class RedCell:
    x_px: float
    y_px: float
    diameter_um: float  # of a disc of the same area
    cut: bool  # by the field's edge
    shape: str | None  # None where the cell is cut or overlapped
    shape_chance: float  # 0 with no shape
    pallor: float | None  # the pale centre's width as a share of the cell's; None with no shape
    inclusion_chance: float  # that it holds a parasite or another body
    crowded: bool = False  # the locator takes it for overlapped, though it may look whole

    @property
    def free(self) -> bool:
        """Whether its whole outline shows. It may touch others."""
        return self.shape is not None

    @property
    def inclusion(self) -> bool:
        return self.inclusion_chance >= CANDIDATE_CHANCE


@dataclass(frozen=True, slots=True)
class Platelet:
    """One platelet, or a clump of them."""

    x_px: float
    y_px: float
    diameter_um: float
    clump: bool

    @property
    def large(self) -> bool:
        return not self.clump and self.diameter_um >= LARGE_PLATELET_UM


@dataclass(frozen=True)
class FieldFindings:
    red_cells: list[RedCell]  # all whose centres show, from top to bottom
    platelets: list[Platelet]
    area_um2: float
    not_monolayer: str | None  # why shapes cannot be judged here; None in good monolayer

    @property
    def monolayer(self) -> bool:
        return self.not_monolayer is None
