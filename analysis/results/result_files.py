"""`result.json` and `cells.csv`, which follow from the event log and the review."""

import json
from dataclasses import asdict
from pathlib import Path
from statistics import median
from typing import Any

from smearscan.analysis.cell_measurements import Measurements
from smearscan.analysis.record.events import CellRecorded, FaultNoticed
from smearscan.analysis.record.files import (
    CELLS_FILE,
    FILM_FILE,
    NEWER_TABLES,
    RESULT_FILE,
    write_atomically,
    write_table,
)
from smearscan.analysis.record.run import RunRecord
from smearscan.analysis.record.tables import csv_text
from smearscan.analysis.results.differential import Result, Share, sub_label_counts
from smearscan.analysis.results.figures import reported
from smearscan.analysis.results.film_files import film_summary, write_film_table
from smearscan.analysis.results.location_check import location_check

FIRST_COLUMNS = (
    "id",
    "label",
    "confidence",
    "needs_review",
    "counted",
    "x_um",
    "y_um",
    "z_um",
    "t_s",
    "source",
)
LAST_COLUMNS = ("sub_label", "suggested_label", "review_reasons", "image")


def rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)


def summary_of(run: RunRecord, result: Result) -> dict[str, Any]:
    """The contents of `result.json`."""
    started, signature, check = run.started, run.review.signature, location_check(run)
    return {
        "status": result.status,
        "reason": result.reason,
        "sample": started.sample,
        "counted": result.counted,
        "signed": run.signed,
        "flags": list(result.flags),
        "differential": {label: _share_summary(share) for label, share in result.differential.items()},
        "others": result.others,
        "seconds": round(result.seconds, 3),
        "um_per_px": _um_per_px(run),
        "um_per_px_from": started.protocol.get("um_per_px_from"),
        **film_summary(result.film),
        "format_version": started.format_version,
        "run_id": started.run_id,
        "name": started.name,
        "started_at": started.started_at.isoformat(),
        "origin": started.origin,
        "method": started.method,
        "target_count": run.target_count,
        "others_per_100": result.others_per_100,
        "other_sub_labels": {
            word: count
            for label in result.others
            for word, count in sub_label_counts(result.table, label).items()
        },
        "not_assessed": list(result.unassessed),
        "wbc_e9_per_l": result.wbc_e9_per_l,
        "corrected_wbc_e9_per_l": result.corrected_wbc_e9_per_l,
        "rbc_e12_per_l": result.rbc_e12_per_l,
        "critical": list(result.critical.values()),
        "critical_untold": list(result.untold),
        "critical_told": [
            {
                "whom": each.whom,
                "by": each.by,
                "at": each.at.isoformat(),
                "results": list(each.results.values()),
            }
            for each in run.review.told
        ],
        "confirmed": result.confirmed.summary(),
        "low_count": result.low_count or None,
        "standing": result.standing,
        "comment": run.review.comment,
        "awaiting_review": len(result.unseen_ids),
        "signed_by": signature.by if signature else None,
        "signed_at": signature.at.isoformat() if signature else None,
        "amendments": len(run.review.amendments),
        "faults": [fault.message for fault in run.of(FaultNoticed)],
        "location_check": asdict(check) if check else None,
        "revision": run.revision,
    }


def _um_per_px(run: RunRecord) -> float | None:
    of_cells = median(cell.um_per_px for cell in run.cells) if run.cells else None
    return run.started.protocol.get("um_per_px") or of_cells


def _share_summary(share: Share) -> dict[str, Any]:
    summary = {
        "count": share.count,
        "percent": reported(share.percent),
        "ci95": [reported(limit) for limit in share.ci95],
    }
    if share.absolute_e9_per_l is not None:
        summary["absolute_e9_per_l"] = share.absolute_e9_per_l
    return summary | ({"sub_labels": share.sub_labels} if share.sub_labels else {})


def _cell_row(run: RunRecord, result: Result, cell: CellRecorded, measures: list[str]) -> list[object]:
    label = run.label_of(cell)
    confidence = cell.confidence if label == cell.label else cell.probabilities.get(label, 0.0)
    measured = vars(cell.measurements) if cell.measurements else {}
    return [
        *(cell.id, label, round(confidence, 4), run.needs_review(cell), cell.id in result.counted_ids),
        # The time is kept whole: it is what matches a cell to its frame.
        *(round(cell.x_um, 2), round(cell.y_um, 2), rounded(cell.z_um, 3), cell.t_s, cell.source),
        *(rounded(measured.get(name), 3) for name in measures),
        *(run.sub_label_of(cell), cell.label, "; ".join(cell.review_reasons), cell.image),
    ]


def write_tables(run: RunRecord, result: Result) -> None:
    """Callers hold `results_lock`."""
    write_atomically(run.folder / RESULT_FILE, json.dumps(summary_of(run, result), indent=2) + "\n")
    has_lobes = any(cell.measurements and cell.measurements.lobes is not None for cell in run.cells)
    measures = [name for name in Measurements.model_fields if name != "lobes" or has_lobes]
    rows = (_cell_row(run, result, cell, measures) for cell in run.cells)
    write_table(run.folder, CELLS_FILE, csv_text((*FIRST_COLUMNS, *measures, *LAST_COLUMNS), rows))
    if not (run.folder / FILM_FILE).exists():  # it is long, and most changes leave it as it is
        write_film_table(run)


def held_table_notice(folder: Path) -> str:
    """Empty unless a table is behind the record."""
    return " ".join(
        f"{name} is open in another program, so it is out of date: see {newer}. "
        f'Close it and run: smearscan report "{folder}"'
        for name, newer in NEWER_TABLES.items()
        if (folder / newer).exists()
    )
