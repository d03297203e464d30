"""The shapes of nuclei, and their chromatin."""

import numpy as np

from smearscan.simulators.slide.brush import Brush, Colour, inset, rim, soften, toward


def lobed(brush: Brush, cell_um: float, lobes: int) -> np.ndarray:
    """Lobes around the cell's centre, joined by necks or threads."""
    rng = brush.rng
    shares = rng.dirichlet(np.full(lobes, 9.0))
    radii_um = cell_um * np.sqrt(shares * rng.uniform(0.25, 0.33))
    ring_um = cell_um * (0.37 + 0.035 * lobes) * rng.uniform(0.9, 1.1)
    steps = (radii_um[:-1] + radii_um[1:]) * rng.uniform(1.15, 1.5, lobes - 1) / ring_um
    angles = rng.uniform(0, 2 * np.pi) + np.concatenate([[0], np.cumsum(steps * min(1, 4.7 / steps.sum()))])
    centres = toward(angles) * ring_um * rng.uniform(0.75, 1.15, (lobes, 1))
    centres -= 0.45 * shares @ centres
    mask = np.zeros((brush.size, brush.size), np.float32)
    for centre, radius_um, angle in zip(centres, radii_um, angles, strict=True):
        heading = angle + np.pi / 2 + rng.normal(0, 0.45)
        mask = np.maximum(mask, brush.blob(radius_um, centre, rng.uniform(0.05, 0.35), 0.05, heading))
    mask = brush.rounded(mask, 0.25, rough=0.35)
    necks = (centres[:-1] + centres[1:]) / 2 * rng.uniform(1.0, 1.35, (lobes - 1, 1))
    path, widths = np.empty((2 * lobes - 1, 2)), np.empty(2 * lobes - 1)
    path[::2], path[1::2] = centres, necks
    widths[::2], widths[1::2] = 0.5 * radii_um, 0.16 + rng.exponential(0.22, lobes - 1)
    return np.maximum(mask, brush.stroke(path, widths))


def band(brush: Brush, cell_um: float, width: float, arc: float) -> np.ndarray:
    """A bent sausage: `width` is its half-width in cell radii, and `arc` its bend in radians."""
    rng = brush.rng
    angles = rng.uniform(0, 2 * np.pi) + np.linspace(0, arc, 7)
    points = toward(angles) * cell_um * (0.76 - width) * rng.normal(1, 0.07, (7, 1))
    points -= 0.4 * points.mean(axis=0)
    return brush.rounded(brush.stroke(points, cell_um * width * rng.normal(1, 0.13, 7)), 0.3, rough=0.35)


def oval(brush: Brush, cell_um: float, size: float, notch: float = 0.0, rough: float = 0.015) -> np.ndarray:
    """To one side of the cell, with an indentation `notch` of its radius deep facing the middle."""
    rng = brush.rng
    heading, radius_um = rng.uniform(0, 2 * np.pi), cell_um * size
    centre = -toward(heading) * (cell_um - radius_um) * rng.uniform(0.35, 0.9)
    mask = brush.blob(radius_um, centre, rng.uniform(0, 0.06 + 0.4 * (1 - size)), rough, heading + np.pi / 2)
    if notch:
        path = centre + toward(heading + rng.normal(0, 0.2, 2)) * radius_um * np.array(
            [[1.25], [1.08 - notch]]
        )
        mask *= 1 - brush.stroke(path, radius_um * np.array([rng.uniform(0.3, 0.6), rng.uniform(0.08, 0.25)]))
    return brush.rounded(mask, 0.4, rough=0.1)


def paint(
    brush: Brush, mask: np.ndarray, colour: Colour, clumped: float, fine: float, nucleoli: int = 0
) -> None:
    """Chromatin is coarsely `clumped` in mature cells, and only `fine` in young ones."""
    clumps = np.tanh(0.5 + 0.9 * brush.grain(0.35) + 0.8 * brush.grain(0.2))
    clumps -= 0.3
    depth = (
        0.96
        + 1.5 * clumped * clumps
        + 1.4 * fine * brush.grain(0.11)
        + 0.04 * brush.grain(0.8)
        + 0.2 * rim(mask, 0.25)
    )
    brush.cover(mask, colour, depth)
    # Between the clumps the nucleus is redder.
    brush.tint(mask * clumps * clumped, (0.55, 1.0, 1.0))
    if nucleoli:
        rows, columns = np.nonzero(inset(mask, 0.8)[::4, ::4] > 0.9)
        if len(rows):
            chosen = brush.rng.integers(0, len(rows), nucleoli)
            centres = (np.column_stack([columns[chosen], rows[chosen]]) * 4 - brush.size / 2) * 0.08
            spots = soften(brush.discs(centres, brush.rng.uniform(0.6, 1.15, nucleoli)), 0.2) * mask
            brush.cover(0.6 * spots, (0.52, 0.42, 0.74))
