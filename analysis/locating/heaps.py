"""Tells a heap of red cells from a nucleus: it is as dark, but keeps the hue of the frame's other red cells."""

import cv2
import numpy as np

from smearscan.analysis.images import Image
from smearscan.analysis.locating.circles import on_circles
from smearscan.analysis.locating.flat_field import optical_density

SAME_HUE_DEG = 4.0  # between two optical densities, as vectors
SAMPLE_PIXELS = 10_000
LEAST_SAMPLE_PIXELS = 500


def has_red_cell_hue(flat: Image, centre_px: np.ndarray, radius_px: np.ndarray) -> np.ndarray:
    """For each of the frame's candidates. All False where there is too little film beside them to tell."""
    step = max(1, round(np.sqrt(flat[..., 0].size / SAMPLE_PIXELS)))
    density = optical_density(flat[::step, ::step])
    film = np.ones(density.shape[:2], np.uint8)
    for (x, y), radius in zip(centre_px / step, (radius_px + 1) / step, strict=True):
        cv2.circle(film, (round(x), round(y)), round(radius), (0,), -1)
    sample = density[film > 0]
    if len(sample) < LEAST_SAMPLE_PIXELS:
        return np.zeros(len(centre_px), bool)
    sample = sample[np.argsort(sample[:, 1], kind="stable")]
    glass = sample[: len(sample) // 10].mean(axis=0)
    red_cells = np.median(sample[-len(sample) // 7 :], axis=0) - glass
    x, y = centre_px.T
    inside = optical_density(np.hstack([on_circles(flat, x, y, share * radius_px) for share in (0.25, 0.6)]))
    darker_half = inside[..., 1:2] >= np.median(inside[..., 1:2], axis=1, keepdims=True)
    core = ((inside - glass) * darker_half).sum(axis=1)
    lengths = np.linalg.norm(core, axis=1) * np.linalg.norm(red_cells)
    return core @ red_cells > np.cos(np.radians(SAME_HUE_DEG)) * lengths
