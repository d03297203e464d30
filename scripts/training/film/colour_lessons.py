"""Examples and losses for the two networks that see colour: `inclusions.onnx` and `small_things.onnx`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import drawings
import numpy as np
import torch
from marked_fields import MarkedField, outline_at
from pools import Place, Pool, as_sighted, places
from torch.nn import functional
from views import MIDDLE_PX, any_turn, cut_window, photographed, restained
from window_network import WindowNetwork

from smearscan.analysis.film.networks import (
    INCLUSIONS_NETWORK,
    NOTHING,
    PLATELET,
    RED_CELL,
    SMALL_THINGS_NETWORK,
)
from smearscan.analysis.film.small_things import distance_px

REAL_LABS = ("chula", "iml", "bionet")


@dataclass(frozen=True)
class Lesson:
    share: float
    pool: Pool
    answer: int
    draw: Callable | None = None
    reach_px: float = 0.0  # how far from the middle it may be drawn
    restain: bool = True  # not where the answer lies in a real thing's own hue


class ColourLessons:
    """Whatever the answer, a window is restained in the same ways, so its colour tells nothing."""

    restained_share: float
    most_blur_px: float
    scatter_px: float

    def __init__(self, model: WindowNetwork, lessons: list[Lesson], rng: np.random.Generator) -> None:
        self.model, self.rng = model, rng
        self.lessons = [lesson for lesson in lessons if lesson.pool.items]
        self.limits = np.cumsum([lesson.share for lesson in self.lessons])
        self.shown: list[tuple[Pool, Place]] = []

    def example(self) -> tuple[np.ndarray, np.ndarray]:
        rng = self.rng
        lesson = self.lessons[np.searchsorted(self.limits, rng.random() * self.limits[-1])]
        place = lesson.pool.draw(rng)
        self.shown.append((lesson.pool, place))
        turn = any_turn(rng, float(np.exp(rng.normal(0, 0.1))))
        window = cut_window(place.field.patch.density, place.at_px + rng.normal(0, self.scatter_px, 2), turn)
        red_cell = place.field.patch.red_cell
        if lesson.restain and rng.random() < self.restained_share:
            window, red_cell = restained(rng, window, red_cell)
        if lesson.draw:
            lesson.draw(
                rng, window, red_cell, MIDDLE_PX + any_turn(rng, lesson.reach_px * rng.random() ** 0.5)[0]
            )
        if rng.random() < 0.06:
            drawings.dust(rng, window, red_cell, MIDDLE_PX + any_turn(rng, rng.uniform(10, 26))[0])
        return photographed(rng, window, red_cell, self.model.channels, self.most_blur_px), np.array(
            lesson.answer
        )

    def loss(self, answers: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        losses = functional.cross_entropy(answers, targets.long(), reduction="none", label_smoothing=0.004)
        for (pool, place), loss in zip(self.shown, losses.tolist(), strict=True):
            pool.note(self.rng, place, loss)
        self.shown.clear()
        return losses.mean()


def _clean_cells(field: MarkedField) -> np.ndarray:
    return field.red_cells[distance_px(field.red_cells, field.marked("parasite")) > 20]


def _infected_cells(field: MarkedField) -> np.ndarray:
    return as_sighted(field.marked("parasite"), field.red_cells)


def _several(draw: Callable, rng: np.random.Generator, window, red_cell, at_px) -> None:
    draw(rng, window, red_cell, at_px)
    while rng.random() < 0.4:
        draw(rng, window, red_cell, at_px + rng.normal(0, 6, 2))


class InclusionLessons(ColourLessons):
    name = INCLUSIONS_NETWORK.name
    restained_share, most_blur_px, scatter_px = 0.5, 1.0, 1.3

    def __init__(self, fields: list[MarkedField], rng: np.random.Generator) -> None:
        def whole_cells(field: MarkedField) -> np.ndarray:
            cells, size = _clean_cells(field), np.array(field.patch.density.shape[1::-1])
            return cells[(np.minimum(cells[:, :2], size - cells[:, :2]) > 14).all(axis=1)]

        hosts = Pool(places(fields, (*REAL_LABS, "simulated"), whole_cells))
        lessons = [
            Lesson(22, Pool(places(fields, ("iml",), _infected_cells), 0.3), 1),
            Lesson(7, hosts, 1, drawings.ring_form, 7),
            Lesson(2, hosts, 1, drawings.howell_jolly_body, 9),
            Lesson(2, Pool(places(fields, ("simulated",), _infected_cells)), 1),
            Lesson(30, Pool(places(fields, ("iml",), _clean_cells), 0.9), 0),
            Lesson(12, Pool(places(fields, ("chula",), _clean_cells), 0.7), 0),
            Lesson(8, Pool(places(fields, ("bionet",), _clean_cells), 0.7), 0),
            Lesson(4, Pool(places(fields, ("simulated",), _clean_cells), 0.9), 0),
            Lesson(5, hosts, 0, drawings.platelet, 20),
            Lesson(2, hosts, 0, drawings.dust, 14),
            Lesson(6, hosts, 0, partial(_several, drawings.water_mark), 9),
            Lesson(2, hosts, 0, drawings.specks, 14),
        ]
        super().__init__(WindowNetwork(INCLUSIONS_NETWORK.channels, 2, anywhere=True), lessons, rng)


def _violet(field: MarkedField, finds: np.ndarray) -> np.ndarray:
    """How much less blue than green light each find takes out, as a share: about 0 for dust."""
    colours = [
        cv2.getRectSubPix(field.patch.density, (3, 3), at).mean(axis=(0, 1)) for at in finds[:, :2].tolist()
    ]
    _, green, blue = np.reshape(colours, (-1, 3)).T
    return (green - blue) / np.maximum(green, 0.1)


def _sure_platelets(field: MarkedField) -> np.ndarray:
    """Model-labelled: the locator is sure, they are violet, and they lie beside the red cells."""
    finds = field.platelets
    clear = distance_px(finds, np.vstack([field.red_cells, field.leukocytes])) > 13
    return finds[(field.platelet_scores > 0.68) & (_violet(field, finds) > 0.3) & clear]


def _grey_finds(field: MarkedField) -> np.ndarray:
    return field.platelets[_violet(field, field.platelets) < 0.12]


def _unmarked_finds(field: MarkedField) -> np.ndarray:
    """Where nearly everything is marked. IML marks no platelets, so there only the faintest finds count."""
    doubtful = field.platelet_scores < {"iml": 0.25, "bionet": 0.45}.get(field.lab, 1)
    finds = np.vstack([field.platelets[doubtful], field.leftovers])
    cells = np.vstack([np.empty((0, 2)), *(at for kind, at in field.marks.items() if kind != "leukocyte")])
    return finds[(distance_px(finds, cells) > 9) & (distance_px(finds, _long_cells(field)) > 24)]


def _long_cells(field: MarkedField) -> np.ndarray:
    return np.vstack([field.marked(shape) for shape in ("elliptocyte", "teardrop", "schistocyte")])


def _finds_in_long_cells(field: MarkedField) -> np.ndarray:
    """The locator often puts them near one end."""
    finds, places_px = np.vstack([field.red_cells, field.leftovers]), [np.empty((0, 2))]
    for mark in _long_cells(field):
        if outline := outline_at(field.patch, mark):
            inside = np.argwhere(outline.mask)[:, ::-1] + outline.corner_px
            places_px += [finds[distance_px(finds, inside) < 1, :2], [(mark + inside[len(inside) // 20]) / 2]]
    return np.vstack(places_px)


def _finds_in_parasites(field: MarkedField) -> np.ndarray:
    return field.platelets[distance_px(field.platelets, field.marked("parasite")) < 13]


def _marked_platelets(field: MarkedField) -> np.ndarray:
    marks = field.marked("platelet")
    return marks[_violet(field, marks) > 0.2]  # some of Bio-Net's are as grey as dust


def _odd_red_cells(field: MarkedField) -> np.ndarray:
    return np.vstack([field.marked(shape) for shape in ("schistocyte", "teardrop", "microcyte")])


def _empty_places(rng: np.random.Generator, on_glass: bool, field: MarkedField) -> np.ndarray:
    """Off the centre of anything."""
    at = rng.random((60, 2)) * (np.array(field.patch.density.shape[1::-1]) - 1)
    small = np.vstack([field.platelets[:, :2], field.leftovers[:, :2], field.marked("platelet")])
    depth = field.patch.density[at[:, 1].astype(int), at[:, 0].astype(int), 1] / field.patch.red_cell[1]
    clear = (
        (distance_px(at, small) > 14)
        & (distance_px(at, _long_cells(field)) > 24)
        & (distance_px(at, field.red_cells) > (17 if on_glass else 8))
    )
    return at[clear & ((depth < 0.2) == on_glass)]


class SmallThingLessons(ColourLessons):
    name = SMALL_THINGS_NETWORK.name
    restained_share, most_blur_px, scatter_px = 0.55, 2.0, 1.4

    def __init__(self, fields: list[MarkedField], rng: np.random.Generator) -> None:
        glass, rims = (
            Pool(places(fields, REAL_LABS, partial(_empty_places, rng, on))) for on in (True, False)
        )
        cells = Pool(places(fields, (*REAL_LABS, "simulated"), _clean_cells))
        lessons = [
            Lesson(12, Pool(places(fields, ("chula", "iml"), _sure_platelets)), PLATELET, restain=False),
            Lesson(6, Pool(places(fields, ("bionet",), _marked_platelets)), PLATELET, restain=False),
            Lesson(5, Pool(places(fields, ("simulated",), _marked_platelets), 0.7), PLATELET, restain=False),
            Lesson(9, glass, PLATELET, drawings.platelet, 2.5),
            Lesson(4, rims, PLATELET, drawings.platelet, 2.5),
            Lesson(2, cells, PLATELET, drawings.platelet, 2.5),
            Lesson(2, glass, PLATELET, partial(drawings.platelet, count=7), 5),
            Lesson(9, Pool(places(fields, ("chula", "simulated"), _odd_red_cells), 0.5), RED_CELL),
            Lesson(5, Pool(places(fields, ("chula", "simulated"), _finds_in_long_cells), 0.5), RED_CELL),
            Lesson(7, cells, RED_CELL),
            Lesson(2, glass, RED_CELL, drawings.fragment, 2),
            Lesson(2, Pool(places(fields, ("iml",), _infected_cells)), RED_CELL),
            Lesson(5, Pool(places(fields, ("chula", "iml"), _grey_finds)), NOTHING, restain=False),
            Lesson(9, Pool(places(fields, ("bionet", "iml"), _unmarked_finds), 0.3), NOTHING),
            Lesson(3, Pool(places(fields, ("simulated",), _unmarked_finds), 0.7), NOTHING, restain=False),
            Lesson(0.5, Pool(places(fields, ("iml", "simulated"), _finds_in_parasites)), RED_CELL),
            Lesson(4, Pool(places(fields, ("close-up",), lambda one: one.marked("deposit")), 0.6), NOTHING),
            Lesson(3, Pool(places(fields, ("close-up",), lambda one: one.marked("clump")), 0.6), PLATELET),
            Lesson(2, glass, NOTHING),
            Lesson(14, rims, NOTHING),
            Lesson(9, glass, NOTHING, drawings.dust, 2.5),
            Lesson(4, rims, NOTHING, drawings.dust, 2.5),
            Lesson(3, glass, NOTHING, drawings.specks, 2.5),
            Lesson(4, rims, NOTHING, partial(_several, drawings.water_mark), 2.5),
            Lesson(5, cells, RED_CELL, partial(_several, drawings.water_mark), 2.5),
            Lesson(1, cells, RED_CELL, drawings.ring_form, 2.5),
        ]
        super().__init__(WindowNetwork(SMALL_THINGS_NETWORK.channels, 3), lessons, rng)
