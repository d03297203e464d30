"""Passes views of the examples through the backbone once, and keeps the features on disk."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from training_set import Example
from views import View, ViewMaker, exact_views

from smearscan.analysis.labels import NOT_A_CELL
from smearscan.analysis.methods.network.backbone import Backbone

ROUNDS = 3
CROWDED_VIEWS = {"pbc": 1400, "bionet": 700, "drawn": 700}  # the labs that have crops of red cells too
# Views of an example in each round, where one is too few: by sub-label, else by lab.
MORE_VIEWS = {"promyelocyte": 3, "giant platelet": 4, "reactive lymphocyte": 3, "iml parasite": 4, "iml": 4}
MORE_VIEWS |= {"chula-more": 4, "platelet clump": 2}


@dataclass(frozen=True)
class Embedded:
    """A row for each view."""

    features: np.ndarray
    labs: np.ndarray
    labels: np.ndarray
    sub_labels: np.ndarray
    faults: np.ndarray
    plain: np.ndarray  # only turned and zoomed

    def rows(self, chosen: np.ndarray) -> Embedded:
        return Embedded(*(getattr(self, field.name)[chosen] for field in fields(self)))


def _store(path: Path, backbone: Backbone, views: Iterable[tuple[Example, View]]) -> None:
    if path.exists():
        return
    rows = [
        (
            backbone.features(view.window).astype(np.float16),
            cell.lab,
            cell.label,
            cell.sub_label,
            view.faults,
            view.plain,
        )
        for cell, view in views
    ]
    if rows:
        columns = zip(fields(Embedded), zip(*rows, strict=True), strict=True)
        np.savez(path, allow_pickle=False, **{field.name: np.array(column) for field, column in columns})


def embed_examples(backbone: Backbone, examples: Sequence[Example], cache: Path) -> None:
    """Writes a file for each round, with the simulator's cells apart. Files that exist are kept."""
    maker = ViewMaker(examples)

    def varied(drawn: bool, seed: int) -> Iterator[tuple[Example, View]]:
        random = np.random.default_rng(seed)
        for index, cell in enumerate(examples):
            if (cell.lab == "drawn") == drawn:
                for _ in range(MORE_VIEWS.get(cell.sub_label) or MORE_VIEWS.get(cell.lab, 1)):
                    yield cell, maker.view(index, random)

    def crowded() -> Iterator[tuple[Example, View]]:
        random = np.random.default_rng(0)
        for lab, count in CROWDED_VIEWS.items():
            cells = [i for i, cell in enumerate(examples) if cell.lab == lab and cell.label not in NOT_A_CELL]
            for index in random.choice(cells, count):
                yield examples[index], maker.crowded_view(index, random)

    cache.mkdir(parents=True, exist_ok=True)
    for seed in range(ROUNDS):
        _store(cache / f"real-{seed}.npz", backbone, varied(False, seed))
        _store(cache / f"drawn-{seed}.npz", backbone, varied(True, seed))
    _store(cache / "crowded.npz", backbone, crowded())
    staged = [cell for cell in examples if cell.lab == "pbc" and cell.sub_label]
    _store(cache / "staged.npz", backbone, ((cell, view) for cell in staged for view in exact_views(cell)))


def read_embedded(cache: Path) -> Embedded:
    parts = [np.load(path) for path in sorted(cache.glob("*.npz"))]
    return Embedded(*(np.concatenate([part[field.name] for part in parts]) for field in fields(Embedded)))
