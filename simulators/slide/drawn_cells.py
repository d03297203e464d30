"""Leukocytes and their look-alikes as Wright's stain shows them. No two are the same."""

from collections.abc import Callable

import numpy as np

from smearscan.simulators.slide import nuclei
from smearscan.simulators.slide.brush import Brush, Colour, inset, rim, soften, toward

CLUMP_RADIUS_UM = 3.0  # a smaller one is drawn as one large platelet

_DENSE_NUCLEUS: Colour = (0.30, 0.14, 0.52)
_OPEN_NUCLEUS: Colour = (0.44, 0.23, 0.60)
_AZURE_GRANULE: Colour = (0.66, 0.38, 0.66)


def draw(label: str, radius_um: float, thickness: float, rng: np.random.Generator) -> np.ndarray:
    """RGB absorbance at 0.1 µm/px. `thickness` is the film's: where it is thin, cells tear."""
    brush = Brush(rng, radius_um * (1.7 if label in ("smudge", "artefact") else 1.3) + 0.8)
    _PAINTERS[label](brush, radius_um)
    if rng.random() < (0.8 - thickness) * 1.4:
        torn = brush.rounded(brush.specks(9, radius_um * 1.1, (0.6, 2.2)), 0.4, rough=0.8)
        brush.fade(0.2 + 0.6 * soften(torn, 0.3))
    # A cell that never spread holds the same stain in less area.
    return soften(brush.absorbance(), 0.07) * np.float32(np.interp(thickness, [1.15, 2.5], [1, 1.45]))


def _cytoplasm(brush: Brush, radius_um: float, colour: Colour, rough: float, edge: float) -> np.ndarray:
    cell = brush.blob(radius_um, oval=brush.rng.uniform(0, 0.06 + 1.5 * rough), rough=rough)
    depth = 1 + 0.09 * brush.grain(0.16) + 0.07 * brush.grain(0.5) + edge * rim(cell, 0.5)
    brush.cover(cell, colour, depth)
    return cell


def _granules(brush: Brush, cell: np.ndarray, size_um: float, sparseness: float) -> np.ndarray:
    return cell * np.clip(brush.grain(size_um) + 0.25 * brush.grain(0.8) - sparseness, 0, 1.3)


def _neutrophil(brush: Brush, radius_um: float) -> None:
    rng = brush.rng
    cell = _cytoplasm(brush, radius_um, (0.89, 0.79, 0.87), 0.018, 0.25)
    brush.tint(_granules(brush, cell, 0.11, rng.uniform(0.1, 1.0)) * rng.uniform(0.15, 0.55), _AZURE_GRANULE)
    if rng.random() < 0.12:
        nucleus = nuclei.band(brush, radius_um, rng.uniform(0.22, 0.27), rng.uniform(3.2, 4.5))
    else:
        nucleus = nuclei.lobed(brush, radius_um, int(rng.choice([2, 3, 4, 5], p=[0.14, 0.48, 0.3, 0.08])))
    nuclei.paint(brush, nucleus * inset(cell, 0.3), _DENSE_NUCLEUS, clumped=0.17, fine=0.05)


def _eosinophil(brush: Brush, radius_um: float) -> None:
    rng = brush.rng
    cell = _cytoplasm(brush, radius_um, (0.86, 0.70, 0.78), 0.014, 0.15)
    packed = np.clip(0.75 + 0.27 * brush.grain(0.2) + 0.1 * brush.grain(0.8), 0, 1.4)
    brush.tint(cell * packed, (0.88, 0.60, 0.61))
    brush.fade(0.7 * soften(brush.specks(int(rng.integers(0, 4)), radius_um * 0.85, (0.25, 0.5)), 0.1))
    nucleus = nuclei.lobed(brush, radius_um, int(rng.choice([2, 3], p=[0.78, 0.22])))
    nuclei.paint(brush, nucleus * inset(cell, 0.3), (0.33, 0.19, 0.56), clumped=0.16, fine=0.06)


def _basophil(brush: Brush, radius_um: float) -> None:
    rng = brush.rng
    cell = _cytoplasm(brush, radius_um, (0.74, 0.54, 0.76), 0.02, 0.1)
    nucleus = nuclei.band(brush, radius_um, rng.uniform(0.33, 0.42), rng.uniform(2.5, 4.5))
    nuclei.paint(brush, soften(nucleus, 0.25) * cell, (0.42, 0.22, 0.58), clumped=0.1, fine=0.05)
    for _ in range(2):
        count = int(radius_um**2 * rng.uniform(1.5, 3.0))
        granules = brush.specks(count, radius_um * 0.98, (0.18, 0.45))
        brush.tint(granules * (1 - 0.55 * nucleus), (0.42, 0.30, 0.64))


def _lymphocyte(brush: Brush, radius_um: float) -> None:
    rng = brush.rng
    large = float(np.clip((radius_um - 4.2) / 1.8, 0, 1))
    colour = (0.58 + 0.16 * large, 0.58 + 0.15 * large, 0.83 + 0.06 * large)
    cell = _cytoplasm(brush, radius_um, colour, 0.016 + 0.015 * large, 0.55)
    if rng.random() < 0.4 * large:
        brush.tint(cell * brush.specks(int(rng.integers(8, 25)), radius_um, (0.12, 0.24)), _AZURE_GRANULE)
    notch = rng.uniform(0.1, 0.3) if rng.random() < 0.25 else 0.0
    nucleus = nuclei.oval(brush, radius_um, 0.88 - 0.14 * large + rng.normal(0, 0.02), notch)
    nuclei.paint(brush, nucleus * inset(cell, 0.15), (0.33, 0.145, 0.53), clumped=0.1, fine=0.04)


def _monocyte(brush: Brush, radius_um: float) -> None:
    rng = brush.rng
    cell = _cytoplasm(brush, radius_um, (0.69, 0.66, 0.84), rng.uniform(0.015, 0.05), 0.35)
    brush.tint(_granules(brush, cell, 0.11, 0.5) * rng.uniform(0.1, 0.35), _AZURE_GRANULE)
    vacuoles = brush.specks(int(rng.choice([0, 3, 8, 16])), radius_um * 0.88, (0.2, 0.6))
    brush.fade(0.8 * soften(vacuoles, 0.1))
    if rng.random() < 0.35:
        nucleus = nuclei.band(brush, radius_um, rng.uniform(0.33, 0.4), rng.uniform(3.0, 4.2))
    else:
        nucleus = nuclei.oval(brush, radius_um, rng.uniform(0.66, 0.76), rng.uniform(0.4, 1.0), rough=0.05)
    nucleus = nucleus * inset(cell, 0.4)
    nuclei.paint(brush, nucleus, _OPEN_NUCLEUS, clumped=0.08, fine=0.1)
    folds = brush.stroke(brush.scatter(3, radius_um * 0.7), np.full(3, 0.2))
    brush.tint(soften(folds, 0.25) * nucleus * 0.25, _OPEN_NUCLEUS)


def _immature_granulocyte(brush: Brush, radius_um: float) -> None:
    """From a promyelocyte, blue and coarsely granular, to a metamyelocyte, pink with a bean for a nucleus."""
    rng = brush.rng
    age = rng.random()
    colour = (0.64 + 0.2 * age, 0.60 + 0.1 * age, 0.84)
    cell = _cytoplasm(brush, radius_um, colour, 0.022, 0.3)
    size = rng.uniform(0.64, 0.72) - 0.05 * age
    nucleus = nuclei.oval(brush, radius_um, size, max(age - 0.5, 0) * 1.1) * inset(cell, 0.25)
    nuclei.paint(brush, nucleus, (0.36, 0.17, 0.55), 0.06 + 0.1 * age, 0.08, nucleoli=int(age < 0.25))
    exposed = cell * (1 - 0.6 * nucleus)
    brush.tint(_granules(brush, exposed, 0.11, 0.3) * 0.45, _AZURE_GRANULE)
    brush.tint(_granules(brush, exposed, 0.16, 0.6 + 1.1 * age) * 1.3, _AZURE_GRANULE)


def _blast(brush: Brush, radius_um: float) -> None:
    rng = brush.rng
    cell = _cytoplasm(brush, radius_um, (0.55, 0.54, 0.82), 0.028, 0.55)
    notch = rng.uniform(0.1, 0.3) if rng.random() < 0.3 else 0.0
    nucleus = nuclei.oval(brush, radius_um, rng.uniform(0.8, 0.89), notch, rough=0.025) * inset(cell, 0.2)
    brush.fade(0.5 * soften(nucleus, 0.6) * (1 - nucleus))
    nuclei.paint(
        brush, nucleus, (0.44, 0.20, 0.59), clumped=0.025, fine=0.07, nucleoli=int(rng.integers(1, 4))
    )


def _nrbc(brush: Brush, radius_um: float) -> None:
    rng = brush.rng
    age = rng.random()
    cell = brush.blob(radius_um, oval=rng.uniform(0, 0.15), rough=0.025)
    colour = (0.62 + 0.17 * age, 0.57 + 0.04 * age, 0.79 - 0.07 * age)
    brush.cover(cell, colour, 1 + 0.04 * brush.grain(0.5))
    size = 0.63 - 0.13 * age
    nucleus = brush.blob(radius_um * size, brush.scatter(1, radius_um * 0.25)[0], 0.02, 0.006) * cell
    brush.fade(0.5 * soften(nucleus, 0.3))
    nuclei.paint(brush, nucleus, (0.19, 0.08, 0.40), clumped=0.16 * (1 - age), fine=0.02)


def _smudge(brush: Brush, radius_um: float) -> None:
    """A burst nucleus with no cytoplasm, dragged into strands."""
    rng = brush.rng
    heading = rng.uniform(0, 2 * np.pi)
    body = brush.blob(radius_um * 0.85, oval=rng.uniform(0.05, 0.35), rough=0.09, heading=heading)
    for angle in heading + rng.normal(0, 0.6, rng.integers(0, 6)):
        path = (
            toward(angle + rng.normal(0, 0.1, 3))
            * radius_um
            * np.array([[0.5], [1], [rng.uniform(1.2, 1.6)]])
        )
        body = np.maximum(body, 0.7 * brush.stroke(path, np.array([1.6, 0.6, 0.15])))
    body = soften(brush.rounded(body, 0.3, rough=0.8), rng.uniform(0.12, 0.4))
    holes = np.clip(brush.grain(0.35) - rng.uniform(0.4, 1.6), 0, 1)
    depth = (1 + 0.15 * brush.grain(0.8) + 0.07 * brush.grain(0.16)) * (1 - 0.6 * holes)
    brush.cover(body, (0.62, 0.35, 0.66), depth * rng.uniform(0.7, 1.2))


def _platelets(brush: Brush, radius_um: float) -> None:
    """One platelet when small, and a clump when large."""
    rng = brush.rng
    if radius_um < CLUMP_RADIUS_UM:
        body = brush.blob(radius_um, oval=rng.uniform(0, 0.2), rough=0.06)
        centres = inset(body, 0.4)
    else:
        count = int(radius_um**2 * rng.uniform(0.45, 0.8))
        points, radii_um = brush.scatter(count, radius_um - 0.8), rng.uniform(0.8, 1.45, count)
        body = brush.rounded(brush.discs(points, radii_um), 0.2, rough=0.7)
        centres = soften(brush.discs(points, radii_um * 0.62), 0.2)
    brush.cover(soften(body, 0.12), (0.76, 0.69, 0.87), 1 + 0.15 * brush.grain(0.2))
    brush.tint(centres * np.clip(0.55 + 0.5 * brush.grain(0.16), 0, 1.5), (0.58, 0.33, 0.66))


def _deposit(brush: Brush, radius_um: float) -> None:
    """Precipitated stain: dark grit in loose heaps, sometimes around a solid flake."""
    rng = brush.rng
    colour = (rng.uniform(0.25, 0.42), rng.uniform(0.2, 0.28), rng.uniform(0.4, 0.58))
    heaps = brush.scatter(int(rng.integers(2, 7)), radius_um * 0.75)
    for coarse in (0.25, 0.55):
        count = int(4 + radius_um**2 * rng.uniform(1, 3.5))
        spread = np.clip(rng.normal(0, 0.25, (count, 2)), -0.55, 0.55) * radius_um
        grit = brush.discs(
            heaps[rng.integers(0, len(heaps), count)] + spread, rng.uniform(0.1, coarse, count)
        )
        brush.tint(0.75 * grit + 0.3 * soften(grit, 0.5), colour)
    if rng.random() < 0.45:
        flake = brush.blob(radius_um * rng.uniform(0.3, 0.6), oval=rng.uniform(0, 0.6), rough=0.17)
        brush.tint(brush.rounded(flake, 0.2, rough=1.0) * (1.1 + 0.2 * brush.grain(0.35)), colour)


_PAINTERS: dict[str, Callable[[Brush, float], None]] = {
    "neutrophil": _neutrophil,
    "lymphocyte": _lymphocyte,
    "monocyte": _monocyte,
    "eosinophil": _eosinophil,
    "basophil": _basophil,
    "immature_granulocyte": _immature_granulocyte,
    "blast": _blast,
    "nrbc": _nrbc,
    "smudge": _smudge,
    "platelet": _platelets,
    "artefact": _deposit,
}
