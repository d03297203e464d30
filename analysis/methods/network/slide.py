"""Labels cells from their features, each in the light of the others. Recognition and training share it."""

import threading
from dataclasses import dataclass, replace

import numpy as np

from smearscan.analysis.labels import COUNTED_LABELS, NOT_A_CELL
from smearscan.analysis.methods.base import Recognition
from smearscan.analysis.methods.network.context import (
    most_say_of,
    probabilities_in_context,
    softmax,
    usual_prior,
)
from smearscan.analysis.methods.network.deciding import CUT, Film, decide, film_of, likeliest_labels
from smearscan.analysis.methods.network.glimpses import Glimpse
from smearscan.analysis.methods.network.lab_shift import logits_in_lab
from smearscan.analysis.methods.network.nucleus_size import weighed_by_size
from smearscan.analysis.methods.network.stain import FAR_CELL_STAIN, FAR_STAIN, stain_distance
from smearscan.analysis.methods.network.sub_labels import suggest_sub_labels
from smearscan.analysis.methods.network.weights import Weights, apply_map

# More cells than this are dealt into groups, so that the work grows no faster than their number.
CELLS_COMPARED = 500
# A new lab's dark red cells can pass for a second nucleus. This halves such alarms on `raabin/train`.
LEAST_FAULT_SCORES = {"overlapping cells": 0.5}


@dataclass(frozen=True)
class _Look:
    """What the model makes of one image by itself."""

    glimpse: Glimpse
    logits: np.ndarray
    place: np.ndarray
    direction: np.ndarray
    similarity: float
    faults: list[str]
    is_leukocyte: bool


@dataclass(frozen=True)
class _InContext:
    """What the model makes of a cell beside the others."""

    probabilities: np.ndarray
    sub_label: str
    film: Film


class Slide:
    """The cells of one slide, or of one lab's batch. Safe to use from several threads."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._nucleated = ~np.isin(weights.labels, NOT_A_CELL)
        self._centres = weights.centres[self._nucleated]  # slow the first time, so not left to the first cell
        self._lock = threading.Lock()
        self._looks: dict[bytes, _Look] = {}
        self._in_context: dict[bytes, _InContext] = {}

    def glimpse_of(self, key: bytes) -> Glimpse | None:
        return self._looks[key].glimpse if key in self._looks else None

    def add(self, glimpse: Glimpse) -> None:
        look = self._look_at(glimpse)
        with self._lock:
            self._looks[glimpse.key] = look
            self._in_context.clear()

    def recognise(self, glimpse: Glimpse) -> Recognition:
        """A cell that was never added is judged alone."""
        look = self._looks.get(glimpse.key) or self._look_at(glimpse)
        in_context = self._context_of(look)
        probabilities, evidence = (
            dict(zip(self._weights.labels, chances.tolist(), strict=True))
            for chances in (in_context.probabilities, softmax(look.logits))
        )
        cell = decide(probabilities, evidence, look.similarity, look.faults, in_context.film)
        sub_label = "" if cell.label == "unidentified" else in_context.sub_label
        reasons = (*cell.review_reasons, *(["possible plasma cell"] if sub_label == "plasma cell" else []))
        return replace(cell, review_reasons=reasons, sub_label=sub_label, image_key=glimpse.key)

    def has_unfamiliar_stain(self) -> bool:
        with self._lock:
            stains = [look.glimpse.stain for look in self._looks.values() if look.is_leukocyte]
        return bool(stains) and stain_distance(np.median(stains, axis=0), self._weights.stains) > FAR_STAIN

    def _look_at(self, glimpse: Glimpse) -> _Look:
        weights, features = self._weights, glimpse.features
        logits, direction = apply_map(weights.class_map, features), weights.direction(features)
        scores = apply_map(weights.fault_map, features)
        faults = [
            fault
            for fault, score in zip(weights.faults, scores, strict=True)
            if score > LEAST_FAULT_SCORES.get(fault, 0)
        ]
        is_leukocyte = weights.labels[logits.argmax()] in COUNTED_LABELS
        if is_leukocyte and stain_distance(glimpse.stain, weights.stains) > FAR_CELL_STAIN:
            faults.append("unfamiliar stain")
        similarity = float((weights.example_directions @ direction).max())
        return _Look(glimpse, logits, weights.place(features), direction, similarity, faults, is_leukocyte)

    def _context_of(self, look: _Look) -> _InContext:
        key = look.glimpse.key
        with self._lock:
            if key not in self._looks:
                return self._compare([look])[0]
            if key not in self._in_context:
                # Dealt by content, so that neither the files' order nor their names matter.
                keys = sorted(self._looks)
                groups = -(-len(keys) // CELLS_COMPARED)
                group = keys[keys.index(key) % groups :: groups]
                compared = self._compare([self._looks[each] for each in group])
                self._in_context.update(zip(group, compared, strict=True))
            return self._in_context[key]

    def _compare(self, looks: list[_Look]) -> list[_InContext]:
        """Only nucleated cells are compared. Debris has too many looks for one centre to stand for it."""
        labels, nucleated = self._weights.labels, self._nucleated
        logits, places = np.stack([look.logits for look in looks]), np.stack([look.place for look in looks])
        prior = usual_prior(labels)
        chances = softmax(logits + np.log(prior))
        has_nucleus = chances[:, nucleated].sum(1, keepdims=True)
        most_say = most_say_of(softmax(logits)[:, nucleated])
        moved = logits_in_lab(
            logits[:, nucleated], places, self._centres, prior[nucleated], has_nucleus, most_say
        )
        directions = np.stack([look.direction for look in looks])
        names = [label for label in labels if label not in NOT_A_CELL]
        chances[:, nucleated] = probabilities_in_context(names, moved, directions, has_nucleus, most_say)
        areas_um2 = [np.nan if CUT in look.faults else look.glimpse.nucleus_um2 for look in looks]
        chances = weighed_by_size(chances, np.array(areas_um2))
        film = film_of(labels, chances, softmax(logits))
        likeliest = likeliest_labels(labels, chances)
        sub_labels = suggest_sub_labels(self._weights, likeliest, [look.glimpse.features for look in looks])
        return [_InContext(row, sub_label, film) for row, sub_label in zip(chances, sub_labels, strict=True)]
