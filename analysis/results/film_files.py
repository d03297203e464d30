"""`film.csv`, and the film's part of `result.json`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from smearscan.analysis.film.findings import SIZE_SHAPES
from smearscan.analysis.film.summary import (
    InclusionSummary,
    NotAssessed,
    PlateletSummary,
    RedCellSize,
    RedCellSummary,
)
from smearscan.analysis.record.files import FILM_FILE, write_table
from smearscan.analysis.record.film_record import FilmField
from smearscan.analysis.record.film_rows import STORED_SHAPES
from smearscan.analysis.record.review_film import FilmDecisions
from smearscan.analysis.record.run import RunRecord
from smearscan.analysis.record.tables import csv_text
from smearscan.analysis.results.film_result import FilmResult, size_is_known

COLUMNS = ("kind", "x_um", "y_um", "source", "diameter_um", "shape", "inclusion")

# A reviewer's mark alters one field's lines. Each field's are kept, with the state that they were made for.
_written: WeakKeyDictionary[FilmField, tuple[object, bytes]] = WeakKeyDictionary()


def write_film_table(run: RunRecord) -> None:
    """Callers hold `results_lock`. A run that looked at no film gets the heading alone."""
    unsized = () if size_is_known(run) else SIZE_SHAPES
    shapes = ["normal" if shape in unsized else shape or "" for shape in STORED_SHAPES]
    parts, decisions, undecided = [csv_text(COLUMNS, []).encode()], _decisions_by_field(run), FilmDecisions()
    for field in run.film.fields:
        decided = decisions.get(field.number, undecided)
        state = len(run.events), decided
        if field not in _written or _written[field][0] != state:
            _written[field] = state, "".join(_lines(field, shapes, decided)).encode()
        parts.append(_written[field][1])
    write_table(run.folder, FILM_FILE, b"".join(parts))


def _decisions_by_field(run: RunRecord) -> dict[int, FilmDecisions]:
    film, decided = run.film, run.review.film
    by_field: dict[int, FilmDecisions] = defaultdict(FilmDecisions)
    # A review outlives a power cut that the last fields may not, and then names what is no longer there.
    for cell_id, verdict in decided.verdicts.items():
        if cell_id < film.next_red_cell_id:
            by_field[film.field_of_red_cell(cell_id).number].verdicts[cell_id] = verdict
    for platelet_id in decided.removed_platelets:
        if platelet_id < film.next_platelet_id:
            by_field[film.field_of_platelet(platelet_id).number].removed_platelets.add(platelet_id)
    for place, mark in decided.added_platelets.items():
        by_field[mark.field].added_platelets[place] = mark
    return by_field


def _lines(field: FilmField, shapes: list[str], decided: FilmDecisions) -> Iterator[str]:
    """Only the source is a user's text, so it alone goes through the CSV writer, once for the field."""
    source = csv_text((), [("", field.event.source, "")]).strip("\r\n")

    def lines(rows: np.ndarray, kinds: Iterable[str], ends: Iterable[str]) -> Iterator[str]:
        places, diameters = field.row_places_um(rows).tolist(), rows["diameter_um"].tolist()
        for kind, (x_um, y_um), diameter_um, end in zip(kinds, places, diameters, ends, strict=True):
            yield f"{kind},{x_um:.2f},{y_um:.2f}{source}{diameter_um:.2f},{end}\r\n"

    cells, platelets = (rows[rows["counted"]] for rows in _as_reviewed(field, decided))
    findings = zip(cells["shape"].tolist(), cells["inclusion"].tolist(), strict=True)
    ends = (f"{shapes[shape]},{'true' if inclusion else 'false'}" for shape, inclusion in findings)
    yield from lines(cells, ["red_cell"] * len(cells), ends)
    kinds = ("platelet_clump" if clump else "platelet" for clump in platelets["clump"].tolist())
    yield from lines(platelets, kinds, [",false"] * len(platelets))
    for (_, at_px), mark in decided.added_platelets.items():  # these have no diameter
        x_um, y_um = field.places_um(np.array(at_px)).tolist()
        yield f"{'platelet_clump' if mark.clump else 'platelet'},{x_um:.2f},{y_um:.2f}{source},,false\r\n"


def _as_reviewed(field: FilmField, decided: FilmDecisions) -> tuple[np.ndarray, np.ndarray]:
    cells, platelets = field.red_cell_rows.copy(), field.platelet_rows.copy()
    for cell_id, verdict in decided.verdicts.items():
        cells["inclusion"][cell_id - field.first_red_cell_id] = verdict != "dismissed"
    for platelet_id in decided.removed_platelets:
        platelets["counted"][platelet_id - field.first_platelet_id] = False
    return cells, platelets


def film_summary(film: FilmResult) -> dict[str, Any]:
    red_cells, platelets, inclusions = film.red_cells, film.platelets, film.inclusions
    parts = {"red_cells": red_cells, "platelets": platelets, "inclusions": inclusions}
    size = {"red_cell_size": red_cells.size} if isinstance(red_cells, RedCellSummary) else {}
    return {
        "red_cells": _red_cells(red_cells) if isinstance(red_cells, RedCellSummary) else None,
        "platelets": _platelets(platelets, film) if isinstance(platelets, PlateletSummary) else None,
        "inclusions": _inclusions(inclusions) if isinstance(inclusions, InclusionSummary) else None,
        "film_not_assessed": {
            name: part.reason for name, part in (parts | size).items() if isinstance(part, NotAssessed)
        },
    }


def _red_cells(summary: RedCellSummary) -> dict[str, Any]:
    size = summary.size if isinstance(summary.size, RedCellSize) else None
    return {
        "assessed": summary.assessed,
        "shapes": {
            shape: {
                "percent": round(share.percent, 2),
                "grade": share.grade,
                "count": share.count,
                "ci95": _rounded(share.ci95, 2),
            }
            for shape, share in summary.shapes.items()
        },
        "diameter_um": size and round(size.mean_um, 2),
        "diameter_sd_um": size and round(size.sd_um, 2),
        "diameter_cv_percent": size and round(size.cv_percent, 1),
        "central_pallor": round(summary.pallor, 2),
        "notes": summary.notes,
    }


def _platelets(summary: PlateletSummary, film: FilmResult) -> dict[str, Any]:
    estimate, limits = summary.estimate_e9_per_l, summary.estimate_ci95
    return {
        "counted": summary.counted,
        "per_1000_red_cells": round(summary.per_1000_red_cells, 2),
        "estimate_e9_per_l": None if estimate is None else round(estimate),
        "per_1000_ci95": _rounded(summary.per_1000_ci95, 2),
        "estimate_ci95": limits and _rounded(limits, None),
        "too_few": summary.too_few,
        "lower_bound": summary.lower_bound,
        "red_cells": summary.red_cells,
        "large": summary.large,
        "clumps": summary.clumps,
        "tail_fields": film.tail_fields,
    }


def _inclusions(summary: InclusionSummary) -> dict[str, Any]:
    return {
        "red_cells_looked_at": summary.looked_at,
        "candidates": summary.candidates,
        "stands_out": summary.stands_out,
    }


def _rounded(limits: tuple[float, float], digits: int | None) -> list[float]:
    return [round(limit, digits) for limit in limits]
