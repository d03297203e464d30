"""Recognises many image files as the cells of one lab."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from smearscan.analysis.errors import InputError
from smearscan.analysis.images.pixels import CELL_WINDOW_UM, Image
from smearscan.analysis.learning.cell_files import check_pixel_size, read_cell
from smearscan.analysis.locating.red_cells import pixel_size_doubt
from smearscan.analysis.methods.base import Method, Recognition
from smearscan.analysis.record.tables import csv_text

WIDEST_CELL_IMAGE_UM = 80.0
IMAGES_FOR_PIXEL_SIZE = 30


@dataclass(frozen=True)
class Classified:
    cells: dict[Path, Recognition]
    skipped: list[str]  # a sentence for each file that could not be used
    warnings: list[str]

    def csv(self, reasons: bool = False, sub_labels: bool = False) -> bytes:
        cells = self.cells.values()
        columns: dict[str, list[Any]] = {
            "image": [str(path) for path in self.cells],
            "label": [cell.label for cell in cells],
            "confidence": [round(cell.confidence, 4) for cell in cells],
            "needs_review": [cell.needs_review for cell in cells],
        }
        if sub_labels:
            columns["sub_label"] = [cell.sub_label for cell in cells]
        if reasons:
            columns["review_reasons"] = ["; ".join(cell.review_reasons) for cell in cells]
        return csv_text(tuple(columns), zip(*columns.values(), strict=True)).encode(
            "utf-8", "surrogateescape"
        )


def for_each_cell[Value](
    work: Callable[[Path, Image, float], Value], pixel_sizes: Mapping[Path, float]
) -> tuple[dict[Path, Value], list[str]]:
    """Reads the files one at a time on every core. Returns the results, and why any file was skipped."""

    def attempt(path: Path) -> Value | InputError:
        try:
            image = read_cell(path, pixel_sizes[path])
        except InputError as error:
            return error
        return work(path, image, pixel_sizes[path])

    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = dict(zip(pixel_sizes, pool.map(attempt, pixel_sizes), strict=True))
    results = {path: outcome for path, outcome in outcomes.items() if not isinstance(outcome, InputError)}
    skipped = [str(outcome) for outcome in outcomes.values() if isinstance(outcome, InputError)]
    if not results:
        raise InputError("\n".join(["No image could be used.", *skipped[:10]]))
    return results, skipped


def centre_of(image: Image, um_per_px: float) -> Image:
    """The standard window, or the whole image if it is smaller."""
    side_px = round(CELL_WINDOW_UM / um_per_px)
    top, left = (max(0, (length - side_px) // 2) for length in image.shape[:2])
    return image[top : top + side_px, left : left + side_px].copy()


def classify_images(paths: Sequence[Path], um_per_px: float, method: Method) -> Classified:
    check_pixel_size(um_per_px)
    return classify_cells(dict.fromkeys(paths, um_per_px), method)


def classify_cells(pixel_sizes: Mapping[Path, float], method: Method) -> Classified:
    """The method sees every cell before it labels any, so the order of the files does not matter."""

    def observe(_: Path, image: Image, um_per_px: float) -> float:
        method.observe([image], um_per_px)
        return min(image.shape[:2]) * um_per_px

    widths_um, skipped = for_each_cell(observe, pixel_sizes)
    usable = {path: pixel_sizes[path] for path in widths_um}
    cells, lost = for_each_cell(lambda _, image, um_per_px: method.recognise([image], um_per_px)[0], usable)
    warnings = [*pixel_size_warnings(usable), *method.slide_flags()]
    if fields := sum(width_um > WIDEST_CELL_IMAGE_UM for width_um in widths_um.values()):
        warnings.append(
            f"{fields} of the images are over {WIDEST_CELL_IMAGE_UM:g} µm across, and only their middles "
            "were classified. For whole fields use `smearscan analyze`; otherwise check --um-per-px."
        )
    return Classified(cells, skipped + lost, warnings)


def pixel_size_warnings(pixel_sizes: Mapping[Path, float]) -> list[str]:
    """Checks the commonest pixel size against the red cells in a spread of its images."""
    um_per_px = Counter(pixel_sizes.values()).most_common(1)[0][0]
    paths = [path for path, size in pixel_sizes.items() if size == um_per_px]
    spread = paths[:: -(-len(paths) // IMAGES_FOR_PIXEL_SIZE)]
    doubt = pixel_size_doubt([read_cell(path, um_per_px) for path in spread], um_per_px)
    return [doubt] if doubt else []
