"""The triangles of neighbouring red cells, as keys by which a piece of film is found again."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial import Delaunay, KDTree, QhullError

DIAMETER_WEIGHT = 1.5  # two pictures agree better about a cell's size than about the distance to another
SAME_KEY_UM = 0.9
NEAREST_KEYS = 2
LONGEST_SIDE_UM = 40
RARE_SHARE, LEAST_RARE = 0.12, 16  # the largest triangles are the least alike


class Keyed(NamedTuple):
    keys: np.ndarray
    corners: np.ndarray  # three places for each key


@dataclass(frozen=True)
class Triangles:
    places: np.ndarray  # of all red cells, as complex micrometres
    upright: Keyed  # every triangle, so that a narrow overlap holds some
    in_any_pose: Keyed  # a few, for copies that were turned or mirrored

    @classmethod
    def of(cls, places: np.ndarray, diameters_um: np.ndarray) -> Self:
        cells = _neighbours(places)
        opposite_um = np.abs(places[np.roll(cells, 1, axis=1)] - places[np.roll(cells, -1, axis=1)])
        cells, sides_um = np.take_along_axis(cells, opposite_um.argsort(), axis=1), np.sort(opposite_um)
        cells, sides_um = (each[sides_um[:, 2] < LONGEST_SIDE_UM] for each in (cells, sides_um))
        corners, sizes = places[cells], DIAMETER_WEIGHT * diameters_um[cells]
        spokes = corners - corners.mean(axis=1, keepdims=True)
        rare = np.argsort(-sides_um[:, 0])[: max(round(RARE_SHARE * len(cells)), LEAST_RARE)]
        return cls(
            places,
            Keyed(np.hstack([spokes.real, spokes.imag, sizes]), corners),
            Keyed(np.hstack([sides_um, sizes])[rare], corners[rare]),
        )


def _neighbours(places: np.ndarray) -> np.ndarray:
    try:
        return Delaunay(np.column_stack([places.real, places.imag])).simplices
    except QhullError, ValueError:  # fewer than three cells, or all in a line
        return np.empty((0, 3), int)


class _Tree(NamedTuple):
    fields: int
    numbers: np.ndarray  # of each key's field
    corners: np.ndarray
    keys: KDTree


class TriangleIndex:
    """Trees of equal size are merged, so that there are few to search and each key is sorted in seldom."""

    def __init__(self, remembered_fields: int) -> None:
        """A power of two. Up to twice as many are held."""
        self._full = remembered_fields
        self._trees: list[_Tree] = []

    def add(self, number: int, keys: np.ndarray, corners: np.ndarray) -> None:
        fields, numbers, trees = 1, np.full(len(keys), number), self._trees
        while trees and trees[-1].fields == fields < self._full:
            last = trees.pop()
            fields, numbers = 2 * fields, np.append(last.numbers, numbers)
            keys, corners = np.vstack([last.keys.data, keys]), np.vstack([last.corners, corners])
        trees.append(_Tree(fields, numbers, corners, KDTree(keys, balanced_tree=False)))
        if sum(tree.fields == self._full for tree in trees) > 1:
            del trees[0]

    def matches(self, keys: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each pair of like triangles: the earlier one's field, the new corners and the earlier ones."""
        found = [(np.empty(0, int), corners[:0], corners[:0])]
        for tree in self._trees:
            away, nearest = tree.keys.query(keys, NEAREST_KEYS, distance_upper_bound=SAME_KEY_UM)
            ours, theirs = np.nonzero(away < np.inf)[0], nearest[away < np.inf]
            found.append((tree.numbers[theirs], corners[ours], tree.corners[theirs]))
        numbers, new, earlier = map(np.concatenate, zip(*found, strict=True))
        return numbers, new, earlier
