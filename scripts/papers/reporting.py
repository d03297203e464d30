"""Prints results as Markdown."""

from collections.abc import Iterable, Sequence

import numpy as np


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row), "|")


def recalls(truth: Sequence[str], given: Sequence[str], labels: Sequence[str]) -> list[float]:
    """In percent, for those of `labels` that occur."""
    true, found = np.array(truth), np.array(given)
    return [100 * float(np.mean(found[true == label] == label)) for label in labels if label in true]


def print_confusion(title: str, truth: np.ndarray, given: np.ndarray) -> None:
    labels = sorted(set(truth))
    rows: list[list[object]] = [
        [label, *(np.sum((truth == label) & (given == other)) for other in labels), recall]
        for label, recall in zip(labels, recalls(list(truth), list(given), labels), strict=True)
    ]
    rows.append(["overall", *[""] * len(labels), 100 * float(np.mean(truth == given))])
    print_table(title, ["True", *(f"as {label}" for label in labels), "%"], rows)
