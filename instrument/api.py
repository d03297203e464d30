"""smearscan from Python. Bad input raises `InputError`; a rig that cannot be connected, `HardwareError`."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from smearscan.analysis.cell_measurements import Measurements
from smearscan.analysis.errors import InputError
from smearscan.analysis.film.summary import NotAssessed
from smearscan.analysis.images.files import find_images
from smearscan.analysis.learning import classifying
from smearscan.analysis.methods.registry import load_method
from smearscan.analysis.record import run as record
from smearscan.analysis.record.blood_count import BloodCount
from smearscan.analysis.record.recorder import default_folder
from smearscan.analysis.results.differential import Result, result_of
from smearscan.analysis.saved_fields.counting import analyze_fields, resume_fields
from smearscan.analysis.saved_fields.watching import Watcher
from smearscan.instrument.errors import HardwareError
from smearscan.instrument.operator import Operator
from smearscan.instrument.scan.plan import load_plan
from smearscan.instrument.scan.session import Controls, resume_scan, start_scan

__all__ = [
    "Cell",
    "Controls",
    "HardwareError",
    "InputError",
    "NotAssessed",
    "Operator",
    "Run",
    "analyze_images",
    "classify_images",
    "read_run",
    "resume_run",
    "run_protocol",
]


@dataclass(frozen=True)
class Cell:
    id: int
    label: str  # after review
    sub_label: str
    suggested_label: str
    counted: bool
    needs_review: bool
    x_um: float
    y_um: float
    measurements: Measurements | None
    image: Path


@dataclass(frozen=True)
class Run:
    folder: Path
    sample: str
    signed: bool
    result: Result
    cells: tuple[Cell, ...]


def run_protocol(
    protocol: Path | str,
    out: Path | str | None = None,
    *,
    sample: str = "",
    wbc: float | None = None,
    wbc_corrected: bool = False,
    rbc: float | None = None,
    controls: Controls | None = None,
) -> Run:
    """Scans one slide. A scan that ends early returns too: see `result.status`.

    `wbc` is in 10^9/L and `rbc` in 10^12/L. `wbc_corrected` says that it is without nucleated red cells.
    """
    folder = Path(out) if out else default_folder(Path("runs"), sample)
    start_scan(
        load_plan(Path(protocol)), folder, sample, controls, blood_count=BloodCount(wbc, wbc_corrected, rbc)
    )
    return read_run(folder)


def analyze_images(
    paths: Path | str | Iterable[Path | str],
    out: Path | str,
    um_per_px: float | None = None,
    *,
    count: int | None = None,
    sample: str = "",
    wbc: float | None = None,
    wbc_corrected: bool = False,
    rbc: float | None = None,
    leukocytes_only: bool = False,
    method: Path | str = "network",
) -> Run:
    """A run from saved fields of one slide, as `smearscan analyze` makes it."""
    analyze_fields(
        _as_paths(paths),
        um_per_px,
        Path(out),
        load_method(str(method)),
        count=count,
        sample=sample,
        blood_count=BloodCount(wbc, wbc_corrected, rbc),
        method_from=str(method),
        leukocytes_only=leukocytes_only,
    )
    return read_run(out)


def resume_run(folder: Path | str, count: int | None = None, *, controls: Controls | None = None) -> Run:
    """Goes on with an interrupted run, or extends a finished one to `count`."""
    if record.read_run(folder).started.origin == "images":
        resume_fields(Path(folder), count, Watcher(stop=(controls or Controls()).stop))
    else:
        resume_scan(Path(folder), count, controls)
    return read_run(folder)


def read_run(folder: Path | str) -> Run:
    """Any run as it stands now, with its corrections. Changes no record."""
    run = record.read_run(folder)
    result = result_of(run)
    cells = tuple(
        Cell(
            id=cell.id,
            label=run.label_of(cell),
            sub_label=run.sub_label_of(cell),
            suggested_label=cell.label,
            counted=cell.id in result.counted_ids,
            needs_review=run.needs_review(cell),
            x_um=cell.x_um,
            y_um=cell.y_um,
            measurements=cell.measurements,
            image=run.folder / cell.image,
        )
        for cell in run.cells
    )
    return Run(run.folder, run.started.sample, run.signed, result, cells)


def classify_images(
    paths: Path | str | Iterable[Path | str], um_per_px: float, method: Path | str = "network"
) -> classifying.Classified:
    """Files or folders with one centred cell per image. One call's images are taken as one lab's."""
    return classifying.classify_images(find_images(_as_paths(paths)), um_per_px, load_method(str(method)))


def _as_paths(paths: Path | str | Iterable[Path | str]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, Path | str) else [Path(path) for path in paths]
