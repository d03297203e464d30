"""How a method's labels compare with known ones."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from smearscan.analysis.binomial import exact_interval
from smearscan.analysis.labels import ALL_LABELS, SUB_LABELS
from smearscan.analysis.methods.base import Recognition


@dataclass(frozen=True)
class Confusion:
    """A cell whose sub-label is known is counted a second time, under that."""

    counts: Counter[tuple[str, str]]  # by true name and given name

    @classmethod
    def of(cls, truth: Iterable[str], given: Iterable[str]) -> Self:
        return cls(Counter(zip(truth, given, strict=True)))

    @classmethod
    def of_cells(cls, names: Iterable[str], cells: Iterable[Recognition]) -> Self:
        """Each of `names` is a cell's true label or sub-label."""
        counts: Counter[tuple[str, str]] = Counter()
        for name, cell in zip(names, cells, strict=True):
            counts[SUB_LABELS.get(name, name), cell.label] += 1
            if name in SUB_LABELS:
                counts[name, cell.sub_label or cell.label] += 1
        return cls(counts)

    @property
    def true_labels(self) -> list[str]:
        return [label for label in ALL_LABELS if self.total(label)]

    @property
    def true_sub_labels(self) -> list[str]:
        return [name for name in SUB_LABELS if self.total(name)]

    @property
    def all_labels(self) -> list[str]:
        return [label for label in ALL_LABELS if any(label in pair for pair in self.counts)]

    @property
    def cells(self) -> int:
        return sum(map(self.total, ALL_LABELS))

    def total(self, name: str) -> int:
        return sum(count for (true, _), count in self.counts.items() if true == name)

    def recall_percent(self, name: str) -> float:
        return 100 * self.counts[name, name] / self.total(name)

    def ci95(self, name: str) -> tuple[float, float]:
        return exact_interval(self.counts[name, name], self.total(name))

    def mean_recall_percent(self, among: Sequence[str] = ALL_LABELS) -> float:
        return float(np.mean([self.recall_percent(name) for name in among if self.total(name)]))


@dataclass(frozen=True)
class Comparison:
    """Training cells, labelled by the starting model and by adapted ones that had not seen them."""

    before: Confusion
    after: Confusion

    @property
    def is_worse(self) -> bool:
        names = (*ALL_LABELS, *SUB_LABELS)
        return self.after.mean_recall_percent(names) < self.before.mean_recall_percent(names) - 1e-9
