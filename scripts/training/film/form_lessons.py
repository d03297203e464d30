"""Examples and loss for `forms.onnx`: a red cell's form, centre, size and pallor."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from marked_fields import MarkedField, Outline, outline_at
from pools import Pool, as_sighted
from views import MIDDLE_PX, any_turn, cut_window, log_uniform, noise, rotation, through_optics
from window_network import WindowNetwork

from smearscan.analysis.film.findings import SIZE_SHAPES
from smearscan.analysis.film.networks import FORMS, FORMS_NETWORK, OFFSET_UNIT_PX
from smearscan.analysis.film.patch import UM_PER_PX
from smearscan.analysis.film.small_things import distance_px
from smearscan.analysis.locating.red_cells import RED_CELL_UM

FORM_OF_MARK = (
    {form: form for form in FORMS} | dict.fromkeys(SIZE_SHAPES, "normal") | {"uncategorised": "other"}
)
LONG_FORMS = ("ovalocyte", "elliptocyte", "teardrop", "schistocyte")
USUAL_PX = RED_CELL_UM / UM_PER_PX
# Bio-Net's and IML's cells have no shapes marked. This is how well each form fits a cell of those films.
UNMARKED_FITS = {"normal": 1, "hypochromic": 0.4, "spherocyte": 0.3, "ovalocyte": 0.3, "other": 0.3}
UNMARKED_FITS = dict.fromkeys(FORMS, 0.03) | {"stomatocyte": 0.12, "target": 0.1, "burr": 0.1} | UNMARKED_FITS
# Chula's elliptocytes are all from one slide, so round cells of the others are stretched by these ratios.
STRETCHES = {"ovalocyte": (1.35, 1.8), "elliptocyte": (2.1, 3.2)}
STRETCHED_SHARES = {"ovalocyte": 0.1, "elliptocyte": 0.25}
BITTEN_SHARE = 0.2  # of the schistocytes shown are round cells with pieces taken out
SOURCE_SHARES = {"chula": 0.77, "unmarked": 0.13, "simulated": 0.1}


@dataclass(frozen=True, eq=False)
class Cell:
    field: MarkedField
    at_px: np.ndarray
    outline: Outline | None


def _cell(field: MarkedField, at_px: np.ndarray, form: str) -> Cell:
    outline = outline_at(field.patch, at_px) if form != "other" else None
    if outline:
        located = (np.hypot(*(field.red_cells[:, :2] - outline.centre_px).T) < 0.62 * USUAL_PX).sum()
        moved_px = np.hypot(*(outline.centre_px - at_px))
        alone = located <= 1 and moved_px < 4 and outline.diameter_px < 1.5 * USUAL_PX
        if alone or (form in LONG_FORMS and moved_px < 10 and outline.diameter_px < 1.15 * USUAL_PX):
            return Cell(field, outline.centre_px, outline)
    return Cell(field, at_px, None)


def _uncut(field: MarkedField, rows: np.ndarray) -> np.ndarray:
    """Half of a normal cell would teach that a fragment is normal."""
    return rows[field.patch.to_edge_px(rows) > 0.42 * USUAL_PX]


def _depth(rng: np.random.Generator, cell: Cell, middle_px: np.ndarray, turn: np.ndarray) -> np.ndarray:
    patch = cell.field.patch
    weights = patch.red_cell * rng.uniform(0.3, 1, 3)
    window = cut_window(patch.density, middle_px, turn)
    return cv2.transform(window, weights[None] / (weights @ patch.red_cell))


def _own_mask(outline: Outline, middle_px: np.ndarray, turn: np.ndarray) -> np.ndarray:
    return cut_window(cv2.dilate(outline.mask, None, iterations=2), middle_px - outline.corner_px, turn)


def _bitten(
    rng: np.random.Generator, depth: np.ndarray, own: np.ndarray, to_centre: np.ndarray
) -> np.ndarray:
    """What is left of the cell, moved to the middle."""
    left = own.copy()
    while left.sum() > 0.8 * own.sum() or (left.sum() > 0.6 * own.sum() and rng.random() < 0.5):
        radius_px = log_uniform(rng, 7, 80)
        at = MIDDLE_PX + to_centre + (radius_px + rng.uniform(2, 9)) * rotation(2 * np.pi * rng.random())[0]
        cv2.circle(left, at.round().astype(int).tolist(), round(radius_px), 0, cv2.FILLED)
    # A fragment seals its torn edge, and has little pallor.
    filled = np.maximum(
        depth, rng.uniform(0.6, 1) * cv2.morphologyEx(depth, cv2.MORPH_CLOSE, np.ones((17, 17)))
    )
    torn = cv2.GaussianBlur(left.astype(np.float32), (0, 0), 0.9)
    middle_px = np.argwhere(left).mean(axis=0)[::-1] if left.any() else np.full(2, MIDDLE_PX)
    return cut_window(np.where(own, filled * torn, depth), middle_px, np.eye(2))


class FormLessons:
    name = FORMS_NETWORK.name

    def __init__(self, fields: list[MarkedField], rng: np.random.Generator) -> None:
        self.rng = rng
        self.model = WindowNetwork(FORMS_NETWORK.channels, len(FORMS) + 4)
        self.pools = {lab: {form: Pool([]) for form in FORMS} for lab in ("chula", "simulated")}
        self.unmarked = {"bionet": Pool([]), "iml": Pool([])}
        for field in fields:
            if field.lab in self.unmarked:
                whole = _uncut(field, field.red_cells)
                whole = whole[distance_px(whole, field.marked("parasite")) > 16]
                self.unmarked[field.lab].items += [_cell(field, row[:2], "normal") for row in whole[::2]]
                continue
            for mark in field.marks.keys() & FORM_OF_MARK.keys():
                form = FORM_OF_MARK[mark]
                sighted = _uncut(field, as_sighted(field.marks[mark], field.red_cells))
                self.pools[field.lab][form].items += [_cell(field, at_px, form) for at_px in sighted]
        plain = self.pools["chula"]["normal"].items + self.unmarked["bionet"].items[::3]
        self.round = Pool([cell for cell in plain if cell.outline and cell.outline.elongation < 1.15])
        shares = np.array([len(self.pools["chula"][form].items) for form in FORMS]) ** 0.4
        shares[FORMS.index("schistocyte")] *= 1.8  # the most varied form
        self.shares = shares / shares.sum()
        self.log_shares = torch.tensor(np.log(self.shares), dtype=torch.float32)
        self.unmarked_fits = np.array([UNMARKED_FITS[form] for form in FORMS])

    def _choose(self) -> tuple[Cell, str | None, np.ndarray | None]:
        """A cell, its form if that is known, and how a round cell is stretched in order to get that form."""
        rng = self.rng
        source = list(SOURCE_SHARES)[np.searchsorted(np.cumsum(list(SOURCE_SHARES.values())), rng.random())]
        if source == "unmarked":
            return self.unmarked["iml" if rng.random() < 0.5 else "bionet"].draw(rng), None, None
        form = FORMS[np.searchsorted(self.shares.cumsum()[:-1], rng.random())]
        if rng.random() < STRETCHED_SHARES.get(form, 0):
            long = rng.uniform(*STRETCHES[form]) ** 0.5
            return self.round.draw(rng), form, np.diag([long, 1 / long]) @ rotation(np.pi * rng.random())
        if rng.random() < {"other": 0.5, "schistocyte": BITTEN_SHARE}.get(form, 0):
            return self.round.draw(rng), form, np.eye(2)
        pool = self.pools[source][form]
        return (pool if pool.items else self.pools["chula"][form]).draw(rng), form, None

    def _neighbour(self, at_px: np.ndarray, radius_px: float, radii_apart: float) -> np.ndarray:
        rng, other = self.rng, self.round.draw(self.rng)
        apart_px = radii_apart * (radius_px + other.outline.diameter_px / 2)
        place = at_px + apart_px * rotation(2 * np.pi * rng.random())[0]
        middle_px = other.at_px - place
        return _depth(rng, other, middle_px, np.eye(2)) * _own_mask(other.outline, middle_px, np.eye(2))

    def example(self) -> tuple[np.ndarray, np.ndarray]:
        """The targets are: each form's fit; the four measures; their four weights; whether it is marked."""
        rng = self.rng
        cell, form, stretch = self._choose()
        scale, outline = float(np.exp(rng.normal(0, 0.065))), cell.outline
        turn = any_turn(rng, scale) @ (np.eye(2) if stretch is None else stretch)
        middle_px = cell.at_px + rng.normal(0, 1.1, 2)
        if outline and form != "other" and rng.random() < (0.25 if form in LONG_FORMS else 0.05):
            inside = cv2.findNonZero(outline.mask).reshape(-1, 2)
            middle_px += 0.85 * (inside[rng.integers(len(inside))] + outline.corner_px - cell.at_px)
        depth, to_centre = _depth(rng, cell, middle_px, turn), turn @ (cell.at_px - middle_px)
        if outline and form == "other":
            over = self._neighbour(to_centre, scale * outline.diameter_px / 2, rng.uniform(0.3, 0.7))
            depth, outline = np.maximum(depth, over) + rng.uniform(0.1, 0.9) * np.minimum(depth, over), None
        elif form == "schistocyte" and stretch is not None:
            depth, outline = _bitten(rng, depth, _own_mask(outline, middle_px, turn), to_centre), None
            to_centre = np.zeros(2)
        elif outline and rng.random() < 0.4:
            # Among other neighbours, or none, so that they do not tell the slide.
            own = _own_mask(outline, middle_px, turn)
            depth *= own
            for _ in range(rng.integers(5)):
                beside = self._neighbour(to_centre, scale * outline.diameter_px / 2, rng.uniform(0.92, 1.2))
                depth = np.maximum(depth, beside)
        if rng.random() < 0.5:
            depth = depth.clip(0) ** log_uniform(rng, 0.72, 1.35)
        depth = through_optics(rng, depth, 1.5) * log_uniform(rng, 0.82, 1.22) + rng.normal(0, 0.03)
        depth += noise(rng, rng.random() < 0.5)[..., 0] * (0.07 * rng.random() ** 2)
        fits = self.unmarked_fits if form is None else np.array(FORMS) == form
        measures = (np.log(scale * outline.diameter_px / USUAL_PX), outline.pallor) if outline else (0, 0)
        weights = (0.5, 0.5, 4, 1.5) if outline else (0.2, 0.2, 0, 0)
        return depth[..., None], np.array(
            [*fits, *to_centre / OFFSET_UNIT_PX, *measures, *weights, bool(form)]
        )

    def loss(self, answers: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """With each form's share added here, the network's own logits take all forms as equally common."""
        fits, measures, weights, marked = targets.split([len(FORMS), 4, 4, 1], dim=1)
        logs = (answers[:, : len(FORMS)] + marked * self.log_shares).log_softmax(1)
        form = -(logs + (fits + 1e-3).log()).logsumexp(1) - 0.008 * logs.mean(1)
        return (form + (weights * (answers[:, len(FORMS) :] - measures).abs()).sum(1)).mean()
