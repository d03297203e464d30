"""Things drawn into a window of RGB density, of which the real fields have too few or no labels.

Each takes the generator, the window, its red cells' colour and a place, and draws in place.
"""

import cv2
import numpy as np
from views import chromatin_colour, log_uniform, noise

from smearscan.analysis.film.patch import UM_PER_PX, WINDOW_PX

_Y, _X = np.mgrid[:WINDOW_PX, :WINDOW_PX].astype(np.float32)
Rng = np.random.Generator


def _from_centre_um(rng: Rng, at_px: np.ndarray, most_elongation: float = 1.3) -> np.ndarray:
    angle, long = np.pi * rng.random(), (1 + (most_elongation - 1) * rng.random() ** 2) ** 0.5
    cos, sin = float(np.cos(angle)) * UM_PER_PX, float(np.sin(angle)) * UM_PER_PX
    x, y = _X - float(at_px[0]), _Y - float(at_px[1])
    return cv2.magnitude((x * cos + y * sin) / long, (y * cos - x * sin) * long)


def _blob(
    rng: Rng, at_px: np.ndarray, radius_um: float, edge_um: float = 0.3, rough: float = 0
) -> np.ndarray:
    distance_um = _from_centre_um(rng, at_px, 1.3 + 10 * rough)
    if rough:
        distance_um *= 1 + rough * noise(rng, smooth=True)[..., 0]
    return ((radius_um - distance_um) / edge_um + 0.5).clip(0, 1)


def _stain(window: np.ndarray, amount: np.ndarray, colour: np.ndarray) -> None:
    window += amount[..., None] * colour.astype(np.float32)


def _grey(rng: Rng) -> np.ndarray:
    """To brown."""
    return rng.normal(1, 0.05, 3) + rng.uniform(-0.07, 0.3) * np.array([-1, 0, 1])


def platelet(rng: Rng, window: np.ndarray, red_cell: np.ndarray, at_px: np.ndarray, count: int = 1) -> None:
    colour, distinct = chromatin_colour(rng, red_cell)
    on_glass = window[int(at_px[1]), int(at_px[0]), 1] < 0.3 * red_cell[1]
    colour *= log_uniform(rng, 0.18 if distinct and on_glass else 0.35 if distinct else 0.55, 0.8)
    for index in range(count):
        radius_um = float(np.clip(rng.lognormal(0.22, 0.3), 0.7, 3))
        place = at_px + rng.normal(0, 8, 2) * (index > 0)
        body = _blob(rng, place, radius_um, log_uniform(rng, 0.3, 1.1), 0.1 * rng.random())
        core = _blob(rng, place, radius_um * rng.uniform(0.5, 0.9), 0.9)
        rim, grains = rng.uniform(0.3, 0.9), 1 + 0.3 * rng.random() * noise(rng, smooth=True)[..., 1]
        if rng.random() < 0.6:  # it presses a pale bed into a red cell under it
            window *= 1 - rng.uniform(0.2, 0.9) * _blob(rng, place, radius_um + 0.35, 0.6)[..., None]
        _stain(window, body * (rim + (1 - rim) * core) * grains, colour)


def fragment(rng: Rng, window: np.ndarray, red_cell: np.ndarray, at_px: np.ndarray) -> None:
    corners = rng.normal(0, rng.uniform(4, 9, 2), (5, 2))
    corners += 4 * corners / np.linalg.norm(corners, axis=1, keepdims=True)
    hull = cv2.convexHull((corners - corners.mean(axis=0) + at_px).astype(np.int32))
    body = cv2.GaussianBlur(cv2.fillConvexPoly(np.zeros_like(_X), hull, 1), (0, 0), 0.9)
    window *= 1 - body[..., None]
    _stain(window, body * rng.uniform(0.7, 1.25), red_cell)


def dust(rng: Rng, window: np.ndarray, red_cell: np.ndarray, at_px: np.ndarray) -> None:
    """On the camera or the slide: grey, and often far out of focus."""
    radius_um = log_uniform(rng, 0.4, 2.2)
    amount = _blob(rng, at_px, radius_um, radius_um * rng.uniform(0.5, 2), 0.12 * rng.random())
    _stain(window, amount, _grey(rng) * log_uniform(rng, 0.05, 0.8))


def water_mark(rng: Rng, window: np.ndarray, red_cell: np.ndarray, at_px: np.ndarray) -> None:
    """Left in a red cell by slow drying. It bends light, so it has a dark rim about a bright middle."""
    radius_um, width_um = log_uniform(rng, 0.35, 1.6), rng.uniform(0.2, 0.42)
    distance_um = _from_centre_um(rng, at_px, 3) * (1 + 0.08 * noise(rng, smooth=True)[..., 0])
    rim = np.exp(-(((distance_um - radius_um) / width_um) ** 2))
    middle = ((radius_um - distance_um) / width_um).clip(0, 1)
    halo = np.exp(-(((distance_um - radius_um - 2 * width_um) / width_um) ** 2))
    strength = log_uniform(rng, 0.25, 0.9) * float(red_cell[1]) ** 0.5
    window *= 1 - rng.uniform(0.3, 1.2) * middle[..., None]
    _stain(window, rim - rng.uniform(0, 0.4) * halo, _grey(rng) * strength)
    # A plain lens gives such edges a violet fringe.
    violet = np.array([0, 0.35, -0.6]) * strength * rng.random() * (rng.random() < 0.75)
    _stain(window, rng.random() * middle + rim, violet)


def specks(rng: Rng, window: np.ndarray, red_cell: np.ndarray, at_px: np.ndarray) -> None:
    """Stain deposit, which lies on glass and cells alike."""
    amount = np.zeros_like(_X)
    count = int(log_uniform(rng, 8, 70))
    spread_px = log_uniform(rng, 4, 25)
    columns, rows = rng.normal(at_px, spread_px, (count, 2)).astype(int).T % WINDOW_PX
    amount[rows, columns] = rng.uniform(0.5, 3, count)
    amount[int(at_px[1]), int(at_px[0])] = rng.uniform(1, 3)
    colour = chromatin_colour(rng, red_cell)[0] if rng.random() < 0.6 else _grey(rng)
    _stain(window, cv2.GaussianBlur(amount, (0, 0), rng.uniform(0.55, 0.9)), colour * rng.uniform(0.3, 0.8))


def ring_form(rng: Rng, window: np.ndarray, red_cell: np.ndarray, at_px: np.ndarray) -> None:
    """A young parasite: a loop of blue cytoplasm, with one or two dots of chromatin on it."""
    radius_um, angle = rng.uniform(0.65, 1.6), 2 * np.pi * rng.random()
    way = np.array([np.cos(angle), np.sin(angle)])
    distance_um = _from_centre_um(rng, at_px, 1.6)
    toward_dot = ((_X - at_px[0]) * way[0] + (_Y - at_px[1]) * way[1]) * UM_PER_PX / radius_um
    width_um = rng.uniform(0.2, 0.35) * (1 - rng.uniform(0, 0.5) * toward_dot.clip(-1, 1)).astype(np.float32)
    strength = float(red_cell[1]) ** 0.5
    window *= 1 - rng.uniform(0, 0.45) * (radius_um - distance_um).clip(0, 0.5)[..., None] * 2
    blue = np.array([rng.uniform(0.8, 1.3), rng.uniform(0.6, 1), rng.uniform(0, 0.4)])
    loop = np.exp(-(((distance_um - radius_um) / width_um) ** 2))
    _stain(window, loop, blue * strength * log_uniform(rng, 0.15, 0.7))
    chromatin = np.array([rng.uniform(0.35, 0.9), 1, rng.uniform(0.3, 0.6)]) * log_uniform(rng, 0.5, 1.5)
    for turn in (0, rng.uniform(0.7, 3))[: 1 + (rng.random() < 0.25)]:
        place = at_px + radius_um / UM_PER_PX * np.array([np.cos(angle + turn), np.sin(angle + turn)])
        _stain(window, _blob(rng, place, rng.uniform(0.3, 0.55)), chromatin * strength)


def howell_jolly_body(rng: Rng, window: np.ndarray, red_cell: np.ndarray, at_px: np.ndarray) -> None:
    colour = chromatin_colour(rng, red_cell)[0] * rng.uniform(0.7, 1.2)
    _stain(window, _blob(rng, at_px, rng.uniform(0.4, 0.75)), colour)
