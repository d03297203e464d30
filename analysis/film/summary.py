"""Sums up the red cells and platelets of many fields. Each must be given once."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import bdtrc, gammaincinv

from smearscan.analysis.binomial import exact_interval
from smearscan.analysis.film.findings import SHAPES, SIZE_SHAPES
from smearscan.analysis.film.grades import USUAL_LIMITS, GradeLimits

LEAST_RED_CELLS = 200  # with fewer, the interval of a 5% share reaches from half to double
SCHISTOCYTE_RED_CELLS = 1000  # the ICSH's least count for a percentage (Zini et al. 2012)
LEAST_PLATELETS = 180  # the count's 95% interval is then about 15% either way
USUAL_MEAN_UM = (6.6, 8.4)  # films of four labs gave 6.9 to 8.0
USUAL_CANDIDATES_PER_1000 = 3.0  # false ones, on films without parasites
STANDS_OUT_CHANCE = 0.01


class Measured(Protocol):
    """A `RedCell`, or a stored one."""

    @property
    def diameter_um(self) -> float: ...
    @property
    def shape(self) -> str | None: ...
    @property
    def pallor(self) -> float | None: ...


@dataclass(frozen=True)
class NotAssessed:
    reason: str


@dataclass(frozen=True)
class ShapeShare:
    count: int
    percent: float
    ci95: tuple[float, float]
    grade: int | None  # 0 to 3; None for a shape without limits


@dataclass(frozen=True)
class RedCellSize:
    mean_um: float
    sd_um: float
    cv_percent: float


@dataclass(frozen=True)
class RedCellSummary:
    assessed: int
    shapes: dict[str, ShapeShare]  # without macrocytes and microcytes where the size is not assessed
    size: RedCellSize | NotAssessed
    pallor: float  # the median
    notes: list[str]


@dataclass(frozen=True)
class PlateletSummary:
    counted: int
    large: int
    clumps: int
    red_cells: int
    per_1000_red_cells: float
    per_1000_ci95: tuple[float, float]
    estimate_e9_per_l: float | None  # None without an RBC or a factor, and where too few were seen
    estimate_ci95: tuple[float, float] | None  # also given where too few were seen
    too_few: bool

    @property
    def lower_bound(self) -> bool:
        return self.clumps > 0


@dataclass(frozen=True)
class InclusionSummary:
    looked_at: int
    candidates: int
    per_1000: float
    stands_out: bool


def summarise_red_cells(
    cells: Sequence[Measured], limits: Mapping[str, GradeLimits] = USUAL_LIMITS, size_known: bool = True
) -> RedCellSummary | NotAssessed:
    """Give the cells of fields in good monolayer. `size_known` is false if red cells gave the pixel size."""
    free = [cell for cell in cells if cell.shape]
    if not cells:
        return NotAssessed("no field showed good monolayer")
    if len(free) < LEAST_RED_CELLS:
        return NotAssessed(
            f"only {len(free)} red cells lay free in good monolayer, and {LEAST_RED_CELLS} are needed"
        )
    counts = Counter(cell.shape for cell in free)
    if not size_known:
        counts["normal"] += sum(counts[shape] for shape in SIZE_SHAPES)
    shapes = {
        shape: _share(counts[shape], len(free), limits.get(shape))
        for shape in SHAPES
        if size_known or shape not in SIZE_SHAPES
    }
    size = _size(free) if size_known else NotAssessed("the pixel size came from the red cells themselves")
    notes = []
    if len(free) < SCHISTOCYTE_RED_CELLS:
        notes.append(f"Schistocytes are usually counted in {SCHISTOCYTE_RED_CELLS:,} red cells or more.")
    if isinstance(size, RedCellSize) and not USUAL_MEAN_UM[0] <= size.mean_um <= USUAL_MEAN_UM[1]:
        word, finding = (
            ("small", "microcytosis") if size.mean_um < USUAL_MEAN_UM[0] else ("large", "macrocytosis")
        )
        notes.append(f"The red cells as a whole are {word}: {finding}, unless the pixel size is too {word}.")
    pallor = float(np.median([cell.pallor or 0 for cell in free]))
    return RedCellSummary(len(free), shapes, size, pallor, notes)


def _share(count: int, total: int, limits: GradeLimits | None) -> ShapeShare:
    percent = 100 * count / total
    return ShapeShare(count, percent, exact_interval(count, total), limits.grade(percent) if limits else None)


def _size(cells: Sequence[Measured]) -> RedCellSize:
    diameters_um = np.array([cell.diameter_um for cell in cells])
    mean_um, sd_um = float(diameters_um.mean()), float(diameters_um.std(ddof=1))
    return RedCellSize(mean_um, sd_um, 100 * sd_um / mean_um)


def summarise_platelets(
    *,
    platelets: int,
    large: int,
    clumps: int,
    red_cells: int,
    rbc_e12_per_l: float | None = None,
    factor: float | None = None,
) -> PlateletSummary | NotAssessed:
    """Platelets and red cells are those of the same area. Clumps may come from anywhere on the film.

    The lab's `factor` stands in for the RBC: it is the 10⁹/L that one platelet per 1,000 red cells means.
    """
    if not red_cells:
        return NotAssessed("no field showed good monolayer")
    if red_cells < LEAST_RED_CELLS:
        return NotAssessed(f"only {red_cells} red cells were seen, and {LEAST_RED_CELLS} are needed")
    per_1000 = 1000 * platelets / red_cells
    # Poisson's exact limits. The red cells are so many that their own count adds little doubt.
    low = 1000 * float(gammaincinv(platelets, 0.025)) / red_cells if platelets else 0.0
    high = 1000 * float(gammaincinv(platelets + 1, 0.975)) / red_cells
    scale, too_few = rbc_e12_per_l or factor, platelets < LEAST_PLATELETS
    return PlateletSummary(
        counted=platelets,
        large=large,
        clumps=clumps,
        red_cells=red_cells,
        per_1000_red_cells=per_1000,
        per_1000_ci95=(low, high),
        estimate_e9_per_l=per_1000 * scale if scale and not too_few else None,
        estimate_ci95=(low * scale, high * scale) if scale else None,
        too_few=too_few,
    )


def summarise_inclusions(*, candidates: int, looked_at: int) -> InclusionSummary | NotAssessed:
    """Candidates stand out if a film without parasites would rarely give as many."""
    if not looked_at:
        return NotAssessed("no red cells were seen")
    chance = bdtrc(candidates - 1, looked_at, USUAL_CANDIDATES_PER_1000 / 1000) if candidates else 1.0
    return InclusionSummary(
        looked_at, candidates, 1000 * candidates / looked_at, bool(chance < STANDS_OUT_CHANCE)
    )
