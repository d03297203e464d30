"""Which earlier fields a field overlaps, and how, by the triangles that neighbouring red cells form.

Places are complex numbers, in micrometres at the red cells' scale.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy.spatial import KDTree

from smearscan.analysis.saved_fields.seams import Seams
from smearscan.analysis.saved_fields.triangles import TriangleIndex, Triangles

SAME_CELL_UM = 1.3
# Among 220 real fields of two labs and 100 simulated ones, up to 7 cells agreed by chance.
LEAST_SHARED_CELLS = 8
LEAST_SHARED_SHARE = 0.7  # of the cells in the overlap
FIRST_REACH_UM = 30.0  # from a triangle, within which its own pose holds
MOST_MATCHES = 150  # with one field; more say nothing new
MOST_TRIES = 12
# How many are remembered. Chance likenesses, and the work of refuting them, grow with these.
FIELDS_FOR_OVERLAPS, FIELDS_FOR_COPIES = 128, 1024


@dataclass(frozen=True)
class Pose:
    """Takes the new field's places to an earlier one's."""

    mirrored: bool
    turn: complex  # and scale
    shift: complex

    def __call__(self, places: np.ndarray) -> np.ndarray:
        return self.turn * (places.conj() if self.mirrored else places) + self.shift

    @classmethod
    def fitted(cls, new: np.ndarray, earlier: np.ndarray, mirrored: bool) -> Self:
        turn, shift = _fit(new.conj() if mirrored else new, earlier)
        return cls(mirrored, complex(turn), complex(shift))


class KnownFields:
    """Fields by number."""

    def __init__(self) -> None:
        self._places: dict[int, np.ndarray] = {}
        self._upright, self._turned = TriangleIndex(FIELDS_FOR_OVERLAPS), TriangleIndex(FIELDS_FOR_COPIES)
        self._seams = Seams()

    def remember(self, number: int, triangles: Triangles) -> None:
        self._places[number] = triangles.places
        self._seams.remember(number, triangles.places)
        self._upright.add(number, *triangles.upright)
        self._turned.add(number, *triangles.in_any_pose)

    def forget(self, number: int) -> None:
        del self._places[number]

    def overlapped_by(self, triangles: Triangles) -> dict[int, Pose]:
        matches = self._upright.matches(*triangles.upright), self._turned.matches(*triangles.in_any_pose)
        numbers, new, earlier = (np.concatenate(parts) for parts in zip(*matches, strict=True))
        poses = {}
        likeliest = [each for each in _likeliest(numbers, new, earlier) if each[1] in self._places]
        for _, number, match in sorted(likeliest, reverse=True)[:MOST_TRIES]:
            pose = _grown(triangles.places, self._places[number], new[match], earlier[match])
            if pose and _explains_overlap(pose(triangles.places), self._places[number]):
                poses[number] = pose
        for number, shift in self._seams.shifts(triangles.places):
            is_open = number in self._places and number not in poses
            if is_open and _explains_overlap(triangles.places + shift, self._places[number]):
                poses[number] = Pose(False, 1, shift)
        return poses


def as_points(places: np.ndarray) -> np.ndarray:
    return np.column_stack([places.real, places.imag])


def twins(places: np.ndarray, others: np.ndarray, within_um: float) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the pairs that are each other's nearest."""
    if not (len(places) and len(others)):
        return np.empty(0, int), np.empty(0, int)
    away_um, nearest = KDTree(as_points(others)).query(as_points(places), distance_upper_bound=within_um)
    near = np.flatnonzero(away_um < within_um)
    near = near[np.argsort(away_um[near])]
    theirs, first = np.unique(nearest[near], return_index=True)
    return near[first], theirs


def lie_among(places: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each place, whether it is within the outline of the others. That leaves out an eyepiece's rim."""
    hull = cv2.convexHull(as_points(others).astype(np.float32))[:, 0] @ (1, 1j)
    sides = np.roll(hull, -1) - hull
    return ((sides.conj() * (places[:, None] - hull)).imag > 0).all(axis=1)


def _fit(new: np.ndarray, earlier: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By least squares, along the last axis."""
    new_middle, earlier_middle = new.mean(axis=-1), earlier.mean(axis=-1)
    spokes = new - new_middle[..., None]
    turn = (earlier * spokes.conj()).sum(axis=-1) / (np.abs(spokes) ** 2).sum(axis=-1)
    return turn, earlier_middle - turn * new_middle


def _is_mirrored(new: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    def clockwise(corners: np.ndarray) -> np.ndarray:
        return ((corners[..., 1] - corners[..., 0]).conj() * (corners[..., 2] - corners[..., 0])).imag > 0

    return clockwise(new) != clockwise(earlier)


def _likeliest(numbers: np.ndarray, new: np.ndarray, earlier: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """For each field, its match that most others agree with: their number, the field's, and the match's."""
    mirrored = _is_mirrored(new, earlier)
    posed = np.where(mirrored[:, None], new.conj(), new)
    turns, shifts = _fit(posed, earlier)
    fields, counts = np.unique(numbers, return_counts=True)
    for number in fields[counts > 1].tolist():
        own = np.flatnonzero(numbers == number)[:MOST_MATCHES]
        middles = posed[own].mean(axis=1)
        miss_um = np.abs(turns[own, None] * middles + shifts[own, None] - earlier[own].mean(axis=1))
        apart_um = np.abs(middles[:, None] - middles)
        # One triangle gives the turn to within a few degrees.
        turned: np.ndarray = np.abs(turns[own, None] - turns[own])
        agree: np.ndarray = miss_um < SAME_CELL_UM + 0.05 * apart_um
        agree &= turned < 0.15
        agree &= apart_um > 0
        agree &= mirrored[own, None] == mirrored[own]
        support = agree.sum(axis=1)
        if support.max():
            yield int(support.max()), number, int(own[support.argmax()])


def _grown(
    places: np.ndarray, earlier_places: np.ndarray, corners: np.ndarray, earlier_corners: np.ndarray
) -> Pose | None:
    """The pose, fitted outward from one triangle."""
    pose = Pose.fitted(corners, earlier_corners, bool(_is_mirrored(corners, earlier_corners)))
    away_um, reach_um = np.abs(places - corners.mean()), FIRST_REACH_UM
    while True:
        near = places[away_um < reach_um]
        ours, theirs = twins(pose(near), earlier_places, SAME_CELL_UM)
        if len(ours) < len(corners):
            return None
        pose = Pose.fitted(near[ours], earlier_places[theirs], pose.mirrored)
        if len(near) == len(places):
            return pose
        reach_um *= 2.5


def _explains_overlap(posed: np.ndarray, earlier_places: np.ndarray) -> bool:
    ours, theirs = twins(posed, earlier_places, SAME_CELL_UM)
    unexplained = min(
        lie_among(np.delete(posed, ours), earlier_places).sum(),
        lie_among(np.delete(earlier_places, theirs), posed).sum(),
    )
    return bool(len(ours) >= max(LEAST_SHARED_CELLS, LEAST_SHARED_SHARE * (len(ours) + unexplained)))
