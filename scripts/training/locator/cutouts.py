"""Cuts real cells out of their crops, as optical density. The outlines are model-labelled."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from stains import hues_apart_deg

from smearscan.analysis.images.files import read_image

UM_PER_PX = 0.4
SIDE_PX = 64
VIOLET = np.array([0.5, 1.0, -0.9], np.float32)  # high for chromatin, low for haemoglobin
_Y, _X = np.mgrid[:SIDE_PX, :SIDE_PX] - (SIDE_PX - 1) / 2
FROM_CENTRE_UM = np.hypot(_X, _Y) * UM_PER_PX


@dataclass(frozen=True)
class Cutout:
    lab: str
    label: str
    density: np.ndarray  # (SIDE_PX, SIDE_PX, 3), zero on bare glass
    mask: np.ndarray
    centre_px: np.ndarray
    radius_um: float
    nucleus_density: np.ndarray
    red_cell_density: np.ndarray  # of its neighbours
    alone: bool  # no other nucleus in the crop

    @property
    def nucleated(self) -> bool:
        """False for a red cell, or a pair of them, under a leukocyte's label."""
        darkness = self.nucleus_density[1] / self.red_cell_density[1]
        return darkness > 2.3 or hues_apart_deg(self.nucleus_density, self.red_cell_density) > 8

    def squeezed(self, rng: np.random.Generator) -> Cutout:
        """Bent out of round, as by its neighbours."""
        shift = cv2.resize(rng.normal(0, 2.3, (6, 6, 2)), (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_CUBIC)
        source = (np.dstack([_X, _Y]) + (SIDE_PX - 1) / 2 + shift).astype(np.float32)
        mask = cv2.remap(self.mask.astype(np.uint8), source, None, cv2.INTER_NEAREST) > 0
        density = cv2.remap(self.density, source, None, cv2.INTER_LINEAR)
        return replace(self, density=density, mask=mask, centre_px=np.argwhere(mask).mean(axis=0)[::-1])


def disc(diameter_px: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter_px, diameter_px))


def density_of(image: np.ndarray) -> np.ndarray:
    pixels = image.reshape(-1, 3).astype(np.float32)
    glass = pixels[pixels[:, 1] >= np.percentile(pixels[:, 1], 90)].mean(axis=0)
    return np.log((glass + 2) / (image.astype(np.float32) + 2))


def _central_piece(mask: np.ndarray, reach_um: float) -> np.ndarray:
    _, pieces = cv2.connectedComponents(mask.astype(np.uint8))
    votes = np.bincount(pieces[reach_um > FROM_CENTRE_UM], minlength=2)[1:]
    return pieces == votes.argmax() + 1


def _hull(mask: np.ndarray) -> np.ndarray:
    canvas = np.zeros(mask.shape, np.uint8)
    return cv2.fillConvexPoly(canvas, cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8))), 1) > 0


def _outline(density: np.ndarray, nucleus: np.ndarray, red_cell_density: np.ndarray) -> np.ndarray:
    """The smooth ring around a nucleus that holds the most that is neither glass nor red cell."""
    strength = np.linalg.norm(density, axis=2) + 1e-6
    red_strength = np.linalg.norm(red_cell_density)
    off_red = np.arccos(np.clip(density @ red_cell_density / strength / red_strength, -1, 1))
    evidence = np.clip((off_red - 0.14) / 0.1, -0.6, 1) + np.clip(strength / red_strength - 1.3, 0, 1)
    evidence = np.where(nucleus, 2, np.where(density[..., 1] < 0.08, -1, evidence))
    rows, columns = np.nonzero(nucleus)
    radii, angles = np.arange(32), np.linspace(0, 2 * np.pi, 32, endpoint=False)[:, None]
    x = (columns.mean() + radii * np.cos(angles)).astype(np.float32)
    y = (rows.mean() + radii * np.sin(angles)).astype(np.float32)
    gain = cv2.remap(evidence.astype(np.float32), x, y, cv2.INTER_LINEAR, borderValue=-1).cumsum(axis=1)
    cover = cv2.remap(np.minimum(density[..., 1] / 0.25, 1), x, y, cv2.INTER_LINEAR)
    gain -= 8 * np.gradient(cover, axis=1).clip(max=0)
    bend = 0.8 * (radii[:, None] - radii) ** 2
    # The best path twice round, of which the middle lap is kept, so that its ends meet.
    total, came_from = np.zeros(32), []
    for row in np.tile(gain, (2, 1)):
        came_from.append((total - bend).argmax(axis=1))
        total = (total - bend).max(axis=1) + row
    path = [total.argmax()]
    for step in came_from[:0:-1]:
        path.append(step[path[-1]])
    ring = np.roll(path[::-1][16:48], 16)
    points = np.stack([x[radii, ring], y[radii, ring]], axis=1).round().astype(np.int32)
    return _hull(cv2.fillPoly(np.zeros(nucleus.shape, np.uint8), [points], 1))


def cut_out(path: Path) -> Cutout | None:
    """None where the outline is not to be trusted."""
    lab, label = path.parts[-4], path.parts[-2]
    image = cv2.resize(read_image(path), (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)
    density = density_of(image)
    violet = cv2.GaussianBlur(density @ VIOLET, (0, 0), 1)
    small = label in ("platelet", "nrbc")
    peak = np.percentile(violet[(2.5 if small else 6) > FROM_CENTRE_UM], 90)
    dark = violet > 0.65 * peak
    lobe_gap_px = 13 if label in ("neutrophil", "eosinophil") else 3 if small else 7
    nucleus = dark & _central_piece(cv2.dilate(dark.astype(np.uint8), disc(lobe_gap_px)), 4)
    if not nucleus.any():
        return None
    hull = _hull(nucleus)
    far = cv2.dilate(hull.astype(np.uint8), disc(17)) == 0
    if far.sum() < 400:
        return None
    red_cells = far & ~dark & (density[..., 1] > max(0.08, 0.6 * np.percentile(density[far, 1], 97)))
    if red_cells.sum() < 60:
        return None
    red_cell_density = np.median(density[red_cells], axis=0)
    mask = _outline(density, hull, red_cell_density) | hull
    if FROM_CENTRE_UM[mask].max() > 13.5:
        return None
    rows, columns = np.nonzero(mask)
    centre_px = np.array([columns.mean(), rows.mean()])
    if np.hypot(*(centre_px - (SIDE_PX - 1) / 2)) * UM_PER_PX > 4.5:
        return None
    outside = cv2.dilate(mask.astype(np.uint8), disc(5)) == 0
    return Cutout(
        lab=lab,
        label=label,
        density=density,
        mask=mask,
        centre_px=centre_px,
        radius_um=float(np.sqrt(mask.sum() / np.pi) * UM_PER_PX),
        nucleus_density=np.median(density[nucleus], axis=0).clip(0.1),
        red_cell_density=red_cell_density.clip(0.02),
        alone=bool((outside & (violet > 0.55 * peak)).sum() * UM_PER_PX**2 < 6),
    )
