"""Cuts a window from a field, and shows it as another stain, lens and camera would."""

import sys
from pathlib import Path

import cv2
import numpy as np

from smearscan.analysis.film.patch import WINDOW_PX, channel_mix

sys.path.append(str(Path(__file__).resolve().parents[1] / "locator"))
from stains import hues_apart_deg, nucleus_colour, recolouring, red_cell_colour

MIDDLE_PX = (WINDOW_PX - 1) / 2
_NOISE = np.random.default_rng(0).normal(size=(400, 400, 3)).astype(np.float32)
_MOTTLE = cv2.GaussianBlur(_NOISE, (0, 0), 1.2) * 4.2


def noise(rng: np.random.Generator, smooth: bool = False) -> np.ndarray:
    """A window of three layers, with a spread of 1."""
    left, top = (rng.random(2) * (len(_NOISE) - WINDOW_PX)).astype(int)
    return (_MOTTLE if smooth else _NOISE)[top : top + WINDOW_PX, left : left + WINDOW_PX]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def chromatin_colour(rng: np.random.Generator, red_cell: np.ndarray) -> tuple[np.ndarray, bool]:
    """One that is not grey, and whether its hue alone tells it from these red cells."""
    colour = nucleus_colour(rng, red_cell)
    colour[2] = min(colour[2], 0.6 * colour[1])
    return colour, hues_apart_deg(colour, red_cell) > 17


def rotation(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def any_turn(rng: np.random.Generator, scale: float) -> np.ndarray:
    mirror = 1 if rng.random() < 0.5 else -1
    return rotation(2 * np.pi * rng.random()) * [scale * mirror, scale]


def cut_window(picture: np.ndarray, middle_px: np.ndarray, turn: np.ndarray) -> np.ndarray:
    move = np.empty((2, 3))
    move[:, :2], move[:, 2] = turn, MIDDLE_PX - turn @ middle_px
    return cv2.warpAffine(picture, move, (WINDOW_PX, WINDOW_PX), flags=cv2.INTER_CUBIC)


def through_optics(rng: np.random.Generator, window: np.ndarray, most_blur_px: float) -> np.ndarray:
    """Blur, the fringes of a closed condenser or of sharpening, and sometimes the frame's edge."""
    if rng.random() < 0.55:
        window = cv2.GaussianBlur(window, (0, 0), log_uniform(rng, 0.4, most_blur_px))
    if rng.random() < 0.45:
        amount = 2.2 * rng.random() ** 2
        soft = cv2.GaussianBlur(window, (0, 0), log_uniform(rng, 0.8, 2.5))
        window = cv2.addWeighted(window, 1 + amount, soft, -amount, 0)
    if rng.random() < 0.06:
        np.rot90(window, rng.integers(4))[: rng.integers(10)] = 0
    return window


def restained(
    rng: np.random.Generator, window: np.ndarray, red_cell: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Red cells take any colour, and what differs from them keeps its difference."""
    new = red_cell_colour(rng)
    return cv2.transform(window, recolouring(red_cell, new)), new


def _with_colour_errors(rng: np.random.Generator, window: np.ndarray, red_cell: np.ndarray) -> np.ndarray:
    """A plain lens focuses each colour apart, and a camera gives thin and thick parts different hues."""
    layers = list(cv2.split(window))
    soft = rng.choice([0, 2, 2])
    layers[soft] = cv2.GaussianBlur(layers[soft], (0, 0), rng.uniform(0.5, 1.8))
    depth = (layers[1] / float(red_cell[1])).clip(0, 1.5)
    bend = (red_cell * rng.normal(0, 0.3, 3)).astype(np.float32)
    return cv2.merge(layers) + (depth * (1 - depth))[..., None] * bend


def photographed(
    rng: np.random.Generator, window: np.ndarray, red_cell: np.ndarray, channels: int, most_blur_px: float
) -> np.ndarray:
    """A colour network's input, through a random camera."""
    window = through_optics(rng, window, most_blur_px)
    if rng.random() < 0.4:
        window = _with_colour_errors(rng, window, red_cell)
    strength = float(np.linalg.norm(red_cell))
    window = window + noise(rng, rng.random() < 0.4) * (0.025 * rng.random() ** 2 * strength**0.5)
    saturation = log_uniform(rng, 0.6, 1.5)
    leaks = rng.normal(0, 0.06, (3, 3))
    camera = saturation * np.eye(3) + (1 - saturation) / 3 + leaks - 0.8 * leaks.mean(axis=1, keepdims=True)
    camera *= log_uniform(rng, 0.65, 1.4)
    seen = (camera @ red_cell * rng.normal(1, 0.025, 3) * log_uniform(rng, 0.85, 1.18)).clip(0.03)
    mix = (channel_mix(seen)[:channels] @ camera).astype(np.float32)
    window += rng.normal(0, 0.012 * strength, 3).astype(np.float32)
    return (window.reshape(-1, 3) @ mix.T).reshape(WINDOW_PX, WINDOW_PX, channels)
