"""Measures the `network` method on real cells, under default settings. Exits with 1 if a target is missed."""

import argparse
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from smearscan.analysis.images.files import read_image
from smearscan.analysis.images.pixels import Image
from smearscan.analysis.labels import COUNTED_LABELS, FIVE_TYPES, SUB_LABELS
from smearscan.analysis.methods import network
from smearscan.analysis.methods.base import Recognition
from smearscan.analysis.methods.confusion import Confusion
from smearscan.analysis.methods.network.glimpses import Glimpse, Viewer
from smearscan.analysis.methods.network.preparing import central_window
from smearscan.analysis.methods.network.slide import Slide
from smearscan.analysis.methods.network.weights import Weights, read_weights

sys.path.append(str(Path(__file__).resolve().parents[1] / "training"))
from field_examples import LEUKOCYTE, UM_PER_PX, field_crops
from training_set import CELLS_UM_PER_PX, indexed_cells

SPLITS = {"pbc": "val", "raabin": "val", "jhu": "val", "bccd": "test", "munich": "test"}
BCCD_TYPES = ("neutrophil", "lymphocyte", "monocyte", "eosinophil")
STAGES = ("promyelocyte", "myelocyte", "metamyelocyte")
SCAN_CELLS, LONE_BLAST_COMPANY = 100, 20
ADAPTING_CELLS, ADAPTING_DRAWS = 5, 3

Cells = list[tuple[str, Image]]  # each with its label or sub-label
Glimpsed = list[tuple[str, Glimpse]]
Results = list[tuple[str, Recognition]]
# The measure, its values, and the least and most that the first should be.
Row = tuple[str, list[float], float | None, float | None]


def glimpsed(weights: Weights, cells: Cells, um_per_px: float = CELLS_UM_PER_PX) -> Glimpsed:
    viewer = Viewer(weights)
    return [(name, viewer.glimpse(central_window(image, um_per_px))) for name, image in cells]


def in_batches(weights: Weights, cells: Glimpsed, size: int | None = None) -> Results:
    """All as one slide, or dealt at random into slides of about that size."""
    order, results = np.random.default_rng(0).permutation(len(cells)), []
    for batch in np.array_split(order, round(len(cells) / size) or 1 if size else 1):
        slide = Slide(weights)
        for index in batch:
            slide.add(cells[index][1])
        results += [(cells[index][0], slide.recognise(cells[index][1])) for index in batch]
    return results


def confusion_of(results: Results) -> Confusion:
    return Confusion.of_cells(*zip(*results, strict=True))


def recall(results: Results, names: tuple[str, ...] = FIVE_TYPES) -> float:
    return confusion_of(results).mean_recall_percent(names)


def normal_flagged(results: Results) -> float:
    normal = [given for name, given in results if SUB_LABELS.get(name, name) in FIVE_TYPES]
    return 100 * np.mean([given.needs_review for given in normal])


def shown(results: Results, wanted: str) -> float:
    cells = [given for name, given in results if name == wanted]
    return 100 * np.mean([given.needs_review or given.label not in FIVE_TYPES for given in cells])


def lone_blasts_shown(weights: Weights, cells: Glimpsed) -> float:
    """Each blast as the only one among normal cells."""
    normal = [cell for cell in cells if cell[0] in FIVE_TYPES][:LONE_BLAST_COMPANY]
    films = (in_batches(weights, [cell, *normal]) for cell in cells if cell[0] == "blast")
    return shown([result for film in films for result in film], "blast")


def calibration_error(results: Results) -> float:
    """The mean gap between confidence and accuracy over ten bins, in points."""
    confidence = np.array([given.confidence for _, given in results])
    gaps = np.array([SUB_LABELS.get(name, name) == given.label for name, given in results]) - confidence
    return 100 * np.abs(np.bincount(np.minimum(confidence * 10, 9).astype(int), gaps)).sum() / len(results)


def recall_after_adapting(cells: Cells, seen: Glimpsed, start: Path | None, seed: int) -> float:
    order = np.random.default_rng(seed).permutation(len(cells))
    chosen = [i for name in BCCD_TYPES for i in [i for i in order if cells[i][0] == name][:ADAPTING_CELLS]]
    names, images = zip(*(cells[index] for index in chosen), strict=True)
    with tempfile.TemporaryDirectory() as folder:
        network.train(images, names, CELLS_UM_PER_PX, Path(folder), start, keep_worse=True)
        adapted, _ = read_weights(Path(folder))
    return recall(in_batches(adapted, [seen[index] for index in order if index not in chosen]), BCCD_TYPES)


def milliseconds_per_cell(cells: Cells, model: Path | None) -> float:
    """Processor time, one cell after another as in a scan."""
    images, method = [image for _, image in cells[:: len(cells) // SCAN_CELLS]], network.load(model)
    started = time.process_time()
    for image in images:
        method.observe([image], CELLS_UM_PER_PX)
        method.recognise([image], CELLS_UM_PER_PX)
    return 1000 * (time.process_time() - started) / len(images)


def malaria_rows(weights: Weights, data: Path) -> list[Row]:
    cells = [(kind, crop) for _, kind, crop in field_crops(data / "fields", held_out=True)]
    results = in_batches(weights, glimpsed(weights, cells, UM_PER_PX["iml"]))
    counted = Counter(kind for kind, given in results if given.label in COUNTED_LABELS)
    totals = Counter(kind for kind, _ in results)
    return [
        (f"Held-out iml: {kind} counted, of {totals[kind]}", [counted[kind]], None, None)
        for kind in ("parasite", "red_cell", "artefact", LEUKOCYTE)
    ]


def measure(data: Path, model: Path | None, without_raabin: Path | None) -> list[Row]:
    weights, _ = read_weights(model)
    cells = {
        lab: [(name, read_image(path)) for path, name in indexed_cells(data, lab, split)]
        for lab, split in SPLITS.items()
    }
    seen = {lab: glimpsed(weights, cells[lab]) for lab in SPLITS}
    ways = {lab: [in_batches(weights, seen[lab], size) for size in (None, SCAN_CELLS, 1)] for lab in SPLITS}
    for lab in SPLITS:
        known = confusion_of(ways[lab][0])
        names = (*known.true_labels, *known.true_sub_labels)
        print(
            lab,
            *(f"{name} {known.recall_percent(name):.0f} ({known.total(name)})" for name in names),
            sep="; ",
        )
        reasons = [
            cell.review_reasons for name, cell in ways[lab][0] if SUB_LABELS.get(name, name) in FIVE_TYPES
        ]
        print("  normal cells' flags:", dict(Counter(reason for each in reasons for reason in each)))
    rows: list[Row] = [
        ("Mean sensitivity, pbc", [recall(each) for each in ways["pbc"]], 99, None),
        ("Mean sensitivity, raabin", [recall(each) for each in ways["raabin"]], 97, None),
        ("Mean sensitivity, bccd", [recall(each, BCCD_TYPES) for each in ways["bccd"]], None, None),
        ("  without eosinophils", [recall(each, BCCD_TYPES[:3]) for each in ways["bccd"]], None, None),
        (
            "Band against segmented, pbc",
            [recall(each, ("band", "segmented")) for each in ways["pbc"]],
            82,
            None,
        ),
        ("Three immature stages, pbc", [recall(each, STAGES) for each in ways["pbc"]], 78, None),
        ("munich blasts labelled blast", [recall(each, ("blast",)) for each in ways["munich"]], 85, None),
        ("munich blasts shown", [shown(each, "blast") for each in ways["munich"]], 99, None),
        ("  each alone among neutrophils", [lone_blasts_shown(weights, seen["munich"])], None, None),
        ("jhu promyelocytes shown", [shown(each, "promyelocyte") for each in ways["jhu"]], 95, None),
    ]
    for lab, most in {"pbc": 5, "raabin": 12, "munich": 12, "jhu": None, "bccd": None}.items():
        rows.append(
            (f"Normal cells flagged, {lab}", [normal_flagged(each) for each in ways[lab]], None, most)
        )
    sure = [[cell for cell in each if cell[0] != "eosinophil"] for each in ways["bccd"]]
    rows.append(("  bccd without eosinophils", [normal_flagged(each) for each in sure], None, 12))
    rows += [(f"Calibration error, {lab}", [calibration_error(ways[lab][0])], None, None) for lab in SPLITS]
    for lab, types in (("raabin", FIVE_TYPES), ("bccd", BCCD_TYPES[:3])):
        for share in (0.75, 1.25):
            results = in_batches(weights, glimpsed(weights, cells[lab], share * CELLS_UM_PER_PX))
            title = f"{lab} at {share} of its pixel size: sensitivity, flagged"
            rows.append((title, [recall(results, types), normal_flagged(results)], None, None))
    if without_raabin:
        unseen, _ = read_weights(without_raabin)
        views = glimpsed(unseen, cells["raabin"])
        left_out = [in_batches(unseen, views, size) for size in (None, SCAN_CELLS, 1)]
        rows.append(("Mean sensitivity, raabin left out", [recall(each) for each in left_out], 95, None))
        rows.append(("  normal cells flagged", [normal_flagged(each) for each in left_out], None, 12))
    adapted = [
        recall_after_adapting(cells["bccd"], seen["bccd"], model, seed) for seed in range(ADAPTING_DRAWS)
    ]
    return [
        *rows,
        *malaria_rows(weights, data),
        ("bccd adapted on 5 a type, each draw", adapted, None, None),
        ("Time per cell on one core, ms", [milliseconds_per_cell(cells["pbc"], model)], None, 12),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds cells/ and fields/")
    parser.add_argument("--model", type=Path, help="a network model's folder, in place of the built-in one")
    parser.add_argument("--without-raabin", type=Path, help="the model that train_network.py writes")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        rows = measure(arguments.data, arguments.model, arguments.without_raabin)
    print(f"{'Percent, unless said':<52}{'together':>9}{'by 100':>9}{'alone':>9}")
    missed = False
    for name, values, least, most in rows:
        miss = (least is not None and values[0] < least) or (most is not None and values[0] > most)
        target = f"at least {least}" if least else f"at most {most}" if most else ""
        figures = "".join(f"{value:>9.1f}" for value in values)
        print(f"{name:<52}{figures:<29}{target}{'  MISSED' * int(miss)}")
        missed |= miss
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
