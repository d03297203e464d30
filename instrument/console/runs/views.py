"""A run as the pages show it."""

from typing import Any

from smearscan.analysis.errors import InputError
from smearscan.analysis.record.events import CellRecorded, CellsRelabelled, RunResumed, StretchSearched
from smearscan.analysis.record.losses import check_whole
from smearscan.analysis.record.run import RunRecord
from smearscan.analysis.record.wording import ABNORMAL_LABELS, name_of
from smearscan.analysis.results.differential import Result
from smearscan.analysis.results.figures import Figure
from smearscan.analysis.results.report.gallery import GALLERY_ORDER
from smearscan.analysis.results.result_files import held_table_notice, summary_of
from smearscan.analysis.results.table import Row
from smearscan.analysis.review.history import change_in_words, history
from smearscan.instrument.console.runs.film_views import decisions_view
from smearscan.instrument.console.runs.index import RunRow

View = dict[str, Any]


def run_view(run: RunRecord, result: Result, known_cells: int) -> View:
    """The `known_cells` that the page has already are left out, unless they have been labelled again."""
    review, summary, rows = run.review, summary_of(run, result), result.table.rows
    known = run.cells[:known_cells]
    relabelled_ids = {each.id for event in run.of(CellsRelabelled) for each in event.suggestions}
    return summary | {
        "state": RunRow(folder=run.folder.name, **summary).state,
        "cells": [_tile(cell) for cell in run.cells[known_cells:]],
        "relabelled": [_tile(cell) for cell in known if cell.id in relabelled_ids],
        # A resume after a power cut gives lost cells' ids to others, and the page must notice.
        "last_known_t_s": known[-1].t_s if known else None,
        "resumes": len(run.of(RunResumed)),
        "corrections": {
            cell_id: {"label": each.label, "sub_label": each.sub_label}
            for cell_id, each in review.corrections.items()
        },
        "unseen_ids": result.unseen_ids,
        "spare_ids": list(result.spare_ids),
        "classes": [_row(row) for row in rows if not row.sub_label],
        "sub_classes": [_row(row) for row in rows if row.sub_label and row.count],
        "gallery_order": GALLERY_ORDER,
        "sub_labels": list(run.sub_labels.items()),
        "open_flags": result.open_flags,
        "needs_release": result.needs_release,
        "stock_comments": run.current_lab.comments,
        "undoable": {owner: change_in_words(change) for owner, (_, change) in review.undoable().items()},
        "wbc": _figure(result.table.wbc),
        "wbc_already_corrected": run.blood_count.already_corrected,
        "amendment_reason": review.amendments[-1].opened.reason if review.amendments else "",
        "film": decisions_view(run, result),
        "searched_mm": _searched_box_mm(run),
        "lab_problem": "" if run.signed else run.lab_problem,
        "held_table": held_table_notice(run.folder),
        "loss": _loss(run),
    }


def cell_view(run: RunRecord, cell: CellRecorded) -> View:
    return cell.model_dump() | {"history": history_view(run, cell.id)}


def history_view(run: RunRecord, cell_id: int | None = None) -> list[View]:
    """Of the whole run, or of one cell."""
    lines = (line for line in history(run) if cell_id is None or cell_id in line.cell_ids)
    return [{"at": line.at.isoformat(), "by": line.by, "text": line.text} for line in lines]


def _loss(run: RunRecord) -> str:
    try:
        check_whole(run)
    except InputError as error:
        return str(error)
    return ""


def _tile(cell: CellRecorded) -> View:
    return {
        "id": cell.id,
        "t_s": cell.t_s,
        "label": cell.label,
        "sub_label": cell.sub_label,
        "confidence": round(cell.confidence, 3),
        "reasons": cell.review_reasons,
        "image": cell.image,
    }


def _row(row: Row) -> View:
    return {
        "label": row.label,
        "sub_label": row.sub_label,
        "name": name_of(row.label),
        "heading": row.heading,
        "in_count": row.in_count,
        "abnormal": row.label in ABNORMAL_LABELS,
        "assessed": row.assessed,
        "count": row.count,
        "percent": _figure(row.percent),
        "ci95": row.ci95_text,
        "absolute": _figure(row.absolute),
    }


def _figure(figure: Figure | None) -> View | None:
    return {"text": figure.text, "mark": figure.mark} if figure else None


def _searched_box_mm(run: RunRecord) -> View | None:
    if not (stretches := run.of(StretchSearched)):
        return None
    x_um = [each.x_um + side * each.width_um / 2 for each in stretches for side in (-1, 1)]
    y_um = [end for each in stretches for end in (each.from_y_um, each.to_y_um)]
    return {"x_mm": (min(x_um) / 1000, max(x_um) / 1000), "y_mm": (min(y_um) / 1000, max(y_um) / 1000)}
