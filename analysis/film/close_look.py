"""Measures each red cell of a patch, and asks what form it has and whether something lies in it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from smearscan.analysis.film.networks import (
    FORMS,
    FORMS_NETWORK,
    INCLUSIONS_NETWORK,
    LOG_DIAMETER,
    OFFSET_UNIT_PX,
    PALLOR,
    TO_CENTRE,
)
from smearscan.analysis.film.patch import UM_PER_PX, Patch
from smearscan.analysis.film.sightings import CUT, OVERLAPPED, RADIUS
from smearscan.analysis.locating.red_cells import RED_CELL_UM
from smearscan.analysis.locating.tiles import near_pairs

USUAL_RADIUS_PX = RED_CELL_UM / 2 / UM_PER_PX
OFF_CENTRE_PX = 3.5
SAME_CELL_RADII = 0.3
WHOLE_RADII = 0.9  # from the edge; a cell that loses less than this keeps its shape
LEAST_OVERLAP_CHANCE = 0.25
DOUBTFUL_INCLUSION_LOGIT = -2.0
INCLUSION_LOGIT = 1.7  # that of an even chance, since training shows far more parasites than a film does


@dataclass(frozen=True)
class Looks:
    """Parallel arrays, one entry for each red cell."""

    centre_px: np.ndarray
    radius_px: np.ndarray
    cut: np.ndarray
    crowded: np.ndarray  # the locator takes it for overlapped
    overlapped: np.ndarray  # and so does the closer look
    form_logits: np.ndarray  # as if all forms were equally common
    pallor: np.ndarray
    inclusion_chance: np.ndarray

    @property
    def free(self) -> np.ndarray:
        return ~self.cut & ~self.overlapped


def _centred(patch: Patch, places_px: np.ndarray, movable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells' centres, and the answers for windows about them."""
    answers = FORMS_NETWORK.answers(patch, places_px)
    centre_px = patch.window_middles(places_px) + OFFSET_UNIT_PX * answers[:, TO_CENTRE]
    off = movable & (np.hypot(*(centre_px - places_px).T) > OFF_CENTRE_PX)
    answers[off] = FORMS_NETWORK.answers(patch, centre_px[off])
    centre_px[off] = patch.window_middles(centre_px[off]) + OFFSET_UNIT_PX * answers[off, TO_CENTRE]
    return np.where(movable[:, None], centre_px, places_px), answers


def _inclusion_chances(patch: Patch, centre_px: np.ndarray) -> np.ndarray:
    logits = INCLUSIONS_NETWORK.answers(patch, centre_px)
    doubtful = logits[:, 1] - logits[:, 0] > DOUBTFUL_INCLUSION_LOGIT
    logits[doubtful] = INCLUSIONS_NETWORK.steadied(patch, centre_px[doubtful], logits[doubtful])
    return expit(logits[:, 1] - logits[:, 0] - INCLUSION_LOGIT)


def look_closely(patch: Patch, red_cells: np.ndarray) -> Looks:
    """For rows as in `Sightings`. A long cell that was sighted at both ends comes back once."""
    at_edge = patch.to_edge_px(red_cells) < red_cells[:, RADIUS] + 2
    unlit = (red_cells[:, CUT] > 0) & ~at_edge  # at the rim of an eyepiece's field
    centre_px, answers = _centred(patch, red_cells[:, :2], movable=red_cells[:, CUT] == 0)
    radius_px = USUAL_RADIUS_PX * np.exp(answers[:, LOG_DIAMETER])
    once = np.delete(np.arange(len(centre_px)), near_pairs(centre_px, radius_px, SAME_CELL_RADII)[:, 1])
    once = once[patch.to_edge_px(centre_px[once]) >= 0]
    red_cells, centre_px, radius_px, answers = (
        rows[once] for rows in (red_cells, centre_px, radius_px, answers)
    )
    cut = unlit[once] | (patch.to_edge_px(centre_px) < WHOLE_RADII * radius_px)
    form_logits = answers[:, : len(FORMS)]
    chances = softmax(form_logits, axis=1)
    doubtful = ~cut & (chances.max(axis=1) < 0.6)
    form_logits[doubtful] = FORMS_NETWORK.steadied(patch, centre_px[doubtful], answers[doubtful])[
        :, : len(FORMS)
    ]
    # The form "other" was taught mostly by overlapped cells.
    crowded = red_cells[:, OVERLAPPED] > 0
    overlapped = crowded & (chances[:, FORMS.index("other")] > LEAST_OVERLAP_CHANCE)
    inclusion_chance = np.zeros(len(cut))
    inclusion_chance[~cut] = _inclusion_chances(patch, centre_px[~cut])
    radius_px = np.where(cut | overlapped, red_cells[:, RADIUS], radius_px)
    return Looks(
        centre_px,
        radius_px,
        cut,
        crowded,
        overlapped,
        form_logits,
        answers[:, PALLOR].clip(0, 1),
        inclusion_chance,
    )
