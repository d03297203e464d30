"""Where the nucleated cells, stain deposits and platelet clumps lie."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from smearscan.simulators.seeds import stream
from smearscan.simulators.slide.canvas import grown
from smearscan.simulators.slide.drawn_cells import CLUMP_RADIUS_UM
from smearscan.simulators.slide.film import Film
from smearscan.simulators.slide.surface import FocusSurface
from smearscan.simulators.spec import DEFAULT_MIX, SLIDE_UM, SlideSpec

RADIUS_UM = {
    "neutrophil": (5.7, 7.2),
    "lymphocyte": (4.0, 6.0),
    "monocyte": (7.0, 9.2),
    "eosinophil": (6.0, 7.6),
    "basophil": (5.2, 6.6),
    "immature_granulocyte": (6.5, 9.0),
    "blast": (6.5, 9.0),
    "nrbc": (4.0, 5.6),
    "smudge": (6.0, 9.0),
    "platelet": (1.0, 7.0),
    "artefact": (1.5, 6.5),
}
LABELS = tuple(RADIUS_UM)
NOT_NUCLEATED = ("platelet", "artefact")

_PER_LEUKOCYTE = {"smudge": 0.05, "artefact": 0.20, "platelet": 0.02}
_TOWARD_THE_SIDES = {"neutrophil": 0.15, "monocyte": 0.35, "lymphocyte": -0.25}
_TOUCHING = 0.03
_CELL_TO_CELL_FOCUS_UM = 0.15
_DENSEST = 3.0  # in monolayers: the thick head holds more cells, but no one can count them
_GAP_UM = 1.5
_NEIGHBOUR_UM = 22.0
_CLUMPS_OFF_THE_TAIL = 0.01
_CLUMP_ROOM_UM = 18.0


@dataclass(frozen=True)
class Population:
    """Parallel arrays, sorted by X."""

    label: np.ndarray  # an index into LABELS
    x_um: np.ndarray
    y_um: np.ndarray
    z_um: np.ndarray
    radius_um: np.ndarray
    thickness: np.ndarray  # of the film around it

    def within(self, left: float, top: float, right: float, bottom: float) -> np.ndarray:
        first, last = np.searchsorted(self.x_um, (left, right))
        y_um = self.y_um[first:last]
        return first + np.flatnonzero((y_um >= top) & (y_um <= bottom))

    def has_neighbour(self, index: int) -> bool:
        """Whether a much larger cell in its place could lie on another."""
        x_um, y_um = self.x_um[index], self.y_um[index]
        near = self.within(*grown((x_um, y_um, x_um, y_um), _NEIGHBOUR_UM))
        return int((np.hypot(self.x_um[near] - x_um, self.y_um[near] - y_um) < _NEIGHBOUR_UM).sum()) > 1


def populate(
    spec: SlideSpec, film: Film, surface: FocusSurface, photographed_um: Mapping[str, tuple[float, float]]
) -> Population:
    """`photographed_um` has the range of radius of each label that is not drawn."""
    rng = stream(spec.seed, "population")
    shares = _shares(spec)
    per_mm2 = 0.0 if spec.mosaic else spec.leukocytes_per_mm2 * shares.sum()
    points = _scatter(rng, film, per_mm2)
    label = _choose_labels(rng, shares, film.across(points[:, 1]))
    low, high = np.array([photographed_um.get(name, RADIUS_UM[name]) for name in LABELS])[label].T
    radius_um = low + (high - low) * rng.beta(1.6, 2.2, len(label))
    # In a thick film cells dry slowly and never spread.
    radius_um *= np.interp(film.thickness(*points.T), [0.3, 0.85, 1.15, 2.5], [1.1, 1, 1, 0.68])
    _separate(rng, points, radius_um)
    _pair_up(rng, points, radius_um, label)
    if spec.tail_clumps_per_mm2:
        clumps_um, clump_radius_um = _clumps(spec, film, points)
        points, radius_um = np.vstack([points, clumps_um]), np.append(radius_um, clump_radius_um)
        label = np.append(label, np.full(len(clumps_um), LABELS.index("platelet")))
    order = np.argsort(points[:, 0])
    x_um, y_um = np.ascontiguousarray(points[order].T)
    z_um = surface(x_um, y_um) + rng.normal(0, _CELL_TO_CELL_FOCUS_UM, len(order))
    return Population(label[order], x_um, y_um, z_um, radius_um[order], film.thickness(x_um, y_um))


def _shares(spec: SlideSpec) -> np.ndarray:
    """How many of each label there are for one leukocyte."""
    mix: dict[str, float] = {str(label): share for label, share in (spec.mix or DEFAULT_MIX).items()}
    leukocytes = sum(share for label, share in mix.items() if label != "nrbc") or mix["nrbc"]
    return np.array([_PER_LEUKOCYTE.get(label, mix.get(label, 0) / leukocytes) for label in LABELS])


def _scatter(rng: np.random.Generator, film: Film, per_mm2: float) -> np.ndarray:
    count = rng.poisson(per_mm2 * _DENSEST * SLIDE_UM[0] * SLIDE_UM[1] / 1e6)
    points = rng.random((count, 2)) * SLIDE_UM
    density = np.interp(film.thickness(*points.T), [0, 0.85, 1.15, _DENSEST], [0, 1, 1, _DENSEST])
    return points[rng.random(count) * _DENSEST < density]


def _clumps(spec: SlideSpec, film: Film, others_um: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their places and radii. The spreader drags them to where the film thins out: its tail and sides."""
    rng = stream(spec.seed, "clumps")
    points = (
        rng.random((rng.poisson(spec.tail_clumps_per_mm2 * SLIDE_UM[0] * SLIDE_UM[1] / 1e6), 2)) * SLIDE_UM
    )
    share = np.interp(film.thickness(*points.T), [0, 0.02, 0.7, 0.85], [0, 1, 1, _CLUMPS_OFF_THE_TAIL])
    points = points[rng.random(len(points)) < share]
    points = points[cKDTree(others_um).query(points)[0] > _CLUMP_ROOM_UM]
    return points, rng.uniform(CLUMP_RADIUS_UM + 1, RADIUS_UM["platelet"][1], len(points))


def _choose_labels(rng: np.random.Generator, shares: np.ndarray, across: np.ndarray) -> np.ndarray:
    """The gradient averages out across the width, and moves leukocytes between types without adding any."""
    is_leukocyte = np.arange(len(LABELS)) < LABELS.index("nrbc")
    gradient = np.array([_TOWARD_THE_SIDES.get(label, 0.0) for label in LABELS])
    gradient = (gradient - gradient @ shares) * is_leukocyte
    sideness = (3 * np.minimum(across**2, 1) - 1) / 2
    drawn = rng.random(len(across)) * shares.sum()
    label = np.zeros(len(across), np.intp)
    for bound, lean in zip(np.cumsum(shares)[:-1], np.cumsum(shares * gradient)[:-1], strict=True):
        label += drawn >= bound + lean * sideness
    return label


def _separate(rng: np.random.Generator, points: np.ndarray, radius_um: np.ndarray) -> None:
    """Moves apart the cells that fell on each other."""
    for _ in range(2):
        first, second = (
            cKDTree(points, balanced_tree=False).query_pairs(_NEIGHBOUR_UM, output_type="ndarray").T
        )
        distance_um = np.hypot(*(points[first] - points[second]).T)
        crowded = second[distance_um < radius_um[first] + radius_um[second] + _GAP_UM]
        points[crowded] += _headings(rng, len(crowded)) * rng.uniform(40, 80, (len(crowded), 1))


def _pair_up(rng: np.random.Generator, points: np.ndarray, radius_um: np.ndarray, label: np.ndarray) -> None:
    leukocytes = rng.permutation(np.flatnonzero(label < LABELS.index("nrbc")))
    pairs = int(len(leukocytes) * _TOUCHING / 2)
    stays, moves = leukocytes[:pairs], leukocytes[pairs : 2 * pairs]
    apart_um = 0.97 * (radius_um[stays] + radius_um[moves])
    points[moves] = points[stays] + _headings(rng, pairs) * apart_um[:, None]


def _headings(rng: np.random.Generator, count: int) -> np.ndarray:
    angle = rng.uniform(0, 2 * np.pi, count)
    return np.column_stack([np.cos(angle), np.sin(angle)])
