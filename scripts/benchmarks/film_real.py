"""Red cells, platelets and parasites on real fields that were not trained on. Run through film.py."""

from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np
from film_scoring import boxes_about, outcome, paired, places_px, print_recalls
from locating_sets import PARASITES, FieldSet, holds, left_out_sets, read_rows, unseen_sets

from smearscan.analysis.film.field import assess_field
from smearscan.analysis.film.findings import FieldFindings
from smearscan.analysis.film.summary import NotAssessed, summarise_inclusions, summarise_red_cells
from smearscan.analysis.images.files import read_image
from smearscan.analysis.images.pixels import Image

CHULA_STATED_UM_PER_PX, CHULA_SCALE_BAR_UM_PER_PX = 0.155, 0.19
SAME_CELL_PX = 18
PLATELET_VERDICTS = Path(__file__).with_name("film_platelet_verdicts.csv")
# Each turns RGB density into that of another stain.
STAINS = {
    "paler": 0.55 * np.eye(3),
    "bluer": np.array([[0.9, 0.55, 0], [0, 1, 0], [0, 0, 0.65]]),
}


def restained(image: Image, matrix: np.ndarray) -> Image:
    glass = np.percentile(image[::4, ::4], 90, axis=(0, 1)).astype(np.float32)
    density = cv2.transform(-np.log(image.clip(1) / glass), matrix)
    return (glass * np.exp(-density)).clip(0, 255).astype(np.uint8)


def _assess_slide(images: list[Image], um_per_px: float) -> list[FieldFindings]:
    """As `analyze` does: sizes are judged against the median of some of the fields."""
    sample = [assess_field(image, um_per_px) for image in images[:: -(-len(images) // 8)]]
    median_um = float(np.median([cell.diameter_um for one in sample for cell in one.red_cells if cell.free]))
    return [assess_field(image, um_per_px, slide_red_cell_um=median_um) for image in images]


def measure_shapes(data: Path) -> None:
    marks = defaultdict(list)
    for row in read_rows(data / "fields" / "chula-shapes.csv"):
        if row["split"] == "val":
            marks[row["image"]].append(row)
    images = [read_image(data / "fields" / name) for name in marks]
    trials = {
        "at the stated pixel size": (images, CHULA_STATED_UM_PER_PX),
        "at its scale bars' pixel size": (images, CHULA_SCALE_BAR_UM_PER_PX),
    }
    for name, matrix in STAINS.items():
        trials[name] = [restained(image, matrix) for image in images], CHULA_STATED_UM_PER_PX
    for name, trial in trials.items():
        outcomes, fields = Counter(), _assess_slide(*trial)
        for rows, found in zip(marks.values(), fields, strict=True):
            boxes = boxes_about([(float(row["x"]), float(row["y"])) for row in rows], SAME_CELL_PX)
            for row, cell in zip(rows, paired(boxes, found.red_cells), strict=True):
                outcomes[row["shape"].replace("uncategorised", "other"), outcome(cell)] += 1
        missed = sum(count for (_, got), count in outcomes.items() if got == "missed")
        print(
            f"\nChula val, {name}: {outcomes.total() - missed} of {outcomes.total()} marked red cells found"
        )
        print_recalls(outcomes)
        called = sum(count for (_, got), count in outcomes.items() if got == "schistocyte")
        print(f"  {outcomes['schistocyte', 'schistocyte']} of {called} marked cells called schistocytes are")
        _print_film(fields)


def _print_film(fields: list[FieldFindings]) -> None:
    print(f"  fields: {dict(Counter(one.not_monolayer or 'monolayer' for one in fields))}")
    summary = summarise_red_cells([cell for one in fields if one.monolayer for cell in one.red_cells])
    if isinstance(summary, NotAssessed):
        print(f"  {summary}")
    else:
        shares = (f"{name} {one.percent:.1f}{'+' * (one.grade or 0)}" for name, one in summary.shapes.items())
        print(f"  % of {summary.assessed}, with grades: {', '.join(shares)}\n  {summary.size}")
    whole = [cell for one in fields for cell in one.red_cells if not cell.cut]
    print(f"  {summarise_inclusions(candidates=sum(cell.inclusion for cell in whole), looked_at=len(whole))}")
    clumps = Counter(platelet.clump for one in fields for platelet in one.platelets)
    print(f"  {clumps[False]} platelets, {clumps[True]} clumps")


def _whole(boxes: np.ndarray, image: Image) -> np.ndarray:
    return boxes[((boxes[:, :2] > 2) & (boxes[:, 2:] < np.array(image.shape[1::-1]) - 2)).all(axis=1)]


def _print_red_cells_found(marked: FieldSet, images: list[Image], fields: list[FieldFindings]) -> None:
    found = [
        cell is not None
        for path, image, one in zip(marked.paths, images, fields, strict=True)
        for cell in paired(_whole(marked.boxes(path, "red_cell"), image), one.red_cells)
    ]
    print(f"  {sum(found)} of {len(found)} whole marked red cells found")


def _print_platelets(marked: FieldSet, fields: list[FieldFindings]) -> None:
    verdicts = defaultdict(list)
    for row in read_rows(PLATELET_VERDICTS):
        verdicts[row["image"]].append(row)
    tally: Counter = Counter()
    for path, one in zip(marked.paths, fields, strict=True):
        boxes, rows = marked.boxes(path, "platelet"), verdicts[path.name]
        boxed = paired(boxes, one.platelets)
        tally.update(marked=len(boxes), found=len(boxes) - boxed.count(None))
        unboxed = [platelet for platelet in one.platelets if platelet not in boxed]
        judged = paired(boxes_about([(float(row["x"]), float(row["y"])) for row in rows], 15), unboxed)
        tally.update(row["model_label"] for row, platelet in zip(rows, judged, strict=True) if platelet)
        tally.update(finds=len(one.platelets), not_looked_at=sum(each not in judged for each in unboxed))
    print(f"  platelets: {dict(tally)}")
    print(
        f"  recall {tally['found'] / tally['marked']:.1%}; precision {tally['found'] / tally['finds']:.1%}",
        end="",
    )
    print(f" by the boxes, {(tally['found'] + tally['platelet']) / tally['finds']:.1%} with unboxed ones")


def measure_ordinary(data: Path) -> None:
    for marked in unseen_sets(data):
        images = [read_image(path) for path in marked.paths]
        fields = _assess_slide(images, marked.um_per_px)
        print(f"\n{marked.name}")
        _print_film(fields)
        _print_red_cells_found(marked, images, fields)
        if marked.name == "bccd":
            _print_platelets(marked, fields)


def measure_parasites(data: Path) -> None:
    marked = left_out_sets(data)[0]
    originals = [read_image(path) for path in marked.paths]
    for name, matrix in {"as it is": None, **STAINS}.items():
        images = [image if matrix is None else restained(image, matrix) for image in originals]
        fields = [assess_field(image, marked.um_per_px) for image in images]
        found, total, false, others = Counter(), Counter(), 0, 0
        for path, one in zip(marked.paths, fields, strict=True):
            candidates = [cell for cell in one.red_cells if cell.inclusion]
            for stage in PARASITES:
                hits = holds(marked.boxes(path, stage), places_px(candidates)).any(axis=1)
                found[stage] += int(hits.sum())
                total[stage] += len(hits)
            whole = [cell for cell in one.red_cells if not cell.cut]
            elsewhere = ~holds(marked.boxes(path, *PARASITES), places_px(whole)).any(axis=0)
            false += sum(cell.inclusion for cell, clean in zip(whole, elsewhere, strict=True) if clean)
            others += elsewhere.sum()
        stages = ", ".join(f"{stage} {found[stage]}/{total[stage]}" for stage in PARASITES)
        print(f"\nIML's left-out runs, {name}: {found.total()} of {total.total()} are candidates ({stages})")
        print(f"  {false} false ones in {others} other red cells: {1000 * false / others:.1f} per 1,000")
        if matrix is None:
            _print_film(fields)
            _print_red_cells_found(marked, images, fields)
