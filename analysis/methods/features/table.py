"""Named features of many cells. Names read `region.feature`; `extra` marks those that the papers lack."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from smearscan.analysis.errors import InputError
from smearscan.analysis.labels import FIVE_TYPES

Features = Mapping[str, float]

FEWEST_OF_A_TYPE = 3


def prefixed(prefix: str, features: Features) -> dict[str, float]:
    return {f"{prefix}.{name}": float(value) for name, value in features.items()}


def is_extra(name: str) -> bool:
    return "extra" in name.split(".")


@dataclass(frozen=True)
class Table:
    names: tuple[str, ...]
    values: np.ndarray  # cells by features
    labels: np.ndarray

    @classmethod
    def of(cls, described: Sequence[Features | None], labels: Sequence[str]) -> Table:
        """The training cells in which a nucleus was found."""
        found = [(row, label) for row, label in zip(described, labels, strict=True) if row is not None]
        counts = {kind: sum(label == kind for _, label in found) for kind in FIVE_TYPES if kind in labels}
        if len(counts) < 2 or min(counts.values()) < FEWEST_OF_A_TYPE:
            listed = ", ".join(f"{count} {kind}" for kind, count in counts.items()) or "none"
            raise InputError(
                f"Training needs two or more of the five types, each with {FEWEST_OF_A_TYPE} or more images "
                f"with a nucleus. Found: {listed}. Add images, and check --um-per-px."
            )
        names = tuple(found[0][0])
        return cls(
            names, matrix_of([row for row, _ in found], names), np.array([label for _, label in found])
        )

    def rows(self, kept: np.ndarray) -> Table:
        return Table(self.names, self.values[kept], self.labels[kept])

    def columns(self, names: Sequence[str]) -> Table:
        return Table(tuple(names), self.values[:, [self.names.index(name) for name in names]], self.labels)

    def relabelled(self, labels: Sequence[str] | np.ndarray) -> Table:
        return Table(self.names, self.values, np.array(labels))

    def five_types(self) -> Table:
        return self.rows(np.isin(self.labels, FIVE_TYPES))


def matrix_of(rows: Sequence[Features], names: Sequence[str]) -> np.ndarray:
    return np.array([[row[name] for name in names] for row in rows])
