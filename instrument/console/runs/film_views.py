"""A run's red cells and platelets as the pages show them."""

from collections import defaultdict
from typing import Any

import numpy as np

from smearscan.analysis.film.findings import SIZE_SHAPES
from smearscan.analysis.film.summary import NotAssessed
from smearscan.analysis.record.events import FilmPicture
from smearscan.analysis.record.film_findings import FINDINGS
from smearscan.analysis.record.film_pictures import CLOSE_UP_UM, CLUMP_CLOSE_UP_UM
from smearscan.analysis.record.film_record import FilmField, StoredPlatelet, StoredRedCell, StoredSpot
from smearscan.analysis.record.run import RunRecord
from smearscan.analysis.results.confirmed_film import clumps_seen_apart
from smearscan.analysis.results.differential import Result
from smearscan.analysis.results.film_result import size_is_known
from smearscan.analysis.results.platelet_estimate import estimate_of

MOST_TILES_OF_A_SHAPE = 100
HISTOGRAM_EDGES_UM = np.arange(3, 12.1, 0.25)

View = dict[str, Any]


def decisions_view(run: RunRecord, result: Result) -> View:
    """What a change in review can alter. The suggested figures are in the run's summary."""
    film, confirmed, count = run.review.film, result.confirmed, result.film.platelet_count
    estimate = estimate_of(run, count, clumps_seen_apart(run, result.table))
    return {
        "fields": len(run.film.fields),
        "grades": {key: each.grade for key, each in film.grades.items()},
        "stated": [f"{each.name} {each.text}" for each in confirmed.findings if each.grade],
        "removed_platelets": sorted(film.removed_platelets),
        "added_platelets": [
            {"field": number, "x": x, "y": y, "clump": mark.clump}
            for (number, (x, y)), mark in film.added_platelets.items()
        ],
        "estimate": None
        if isinstance(estimate, NotAssessed)
        else {
            "headline": estimate.headline,
            "details": estimate.details,
            "mark": estimate.figure.mark if estimate.figure else "",
        },
        "platelets_outdated": film.platelets not in (None, count),
        "verdicts": film.verdicts,
        "parasite_flag": result.film.parasite_flag,
    }


def film_view(run: RunRecord) -> View:
    """What changes only when the film gains a field. Places are pixels of the field."""
    sized = size_is_known(run)
    pictures: list[View] = []
    galleries: dict[str, list[View]] = defaultdict(list)
    candidates, platelets = [], []
    for field in (each for each in run.film.fields if each.has_pictures and not each.replaced):
        cells = [_red_cell(each, sized) for each in field.red_cells(_worth_showing(field)) if each.counted]
        found = [_platelet(each) for each in field.platelets()]
        for picture in field.event.pictures:
            pictures.append(_picture(field, picture, len(pictures), cells, found))
        shown = [cell for cell in cells if cell["image"] or "picture" in cell]
        candidates += [cell for cell in shown if cell["candidate"]]
        for cell in shown if field.monolayer else ():
            galleries[cell["shape"]].append(cell)
        platelets += [each for each in found if each["image"] and each["counted"]]
    return {
        "findings": [{"key": key, **_finding(key)} for key in FINDINGS],
        "pictures": pictures,
        "galleries": {shape: cells[:MOST_TILES_OF_A_SHAPE] for shape, cells in galleries.items() if shape},
        "candidates": sorted(candidates, key=lambda cell: -cell["chance"]),
        "platelet_close_ups": platelets,
        "close_up_um": {"cell": CLOSE_UP_UM, "clump": CLUMP_CLOSE_UP_UM},
        "histogram": _histogram(run) if sized else None,
    }


def _finding(key: str) -> View:
    finding = FINDINGS[key]
    texts = [finding.grade_text(grade) for grade in range(finding.highest_grade + 1)]
    return {"name": finding.name, "part": finding.part, "grades": texts}


def _worth_showing(field: FilmField) -> np.ndarray:
    """Rows that lie in a picture or have a close-up: a mosaic has many thousands besides."""
    rows = field.red_cell_rows
    worth = np.isin(field.first_red_cell_id + np.arange(len(rows)), list(field.event.red_cell_images))
    for picture in field.event.pictures:
        worth |= _lies_in(picture, rows["x_px"], rows["y_px"])
    return worth


def _lies_in(picture: FilmPicture, x_px: Any, y_px: Any) -> Any:
    (left, top), (width, height) = picture.corner_px, picture.size_px
    return (left - 1 < x_px) & (x_px <= left + width - 1) & (top - 1 < y_px) & (y_px <= top + height - 1)


def _picture(
    field: FilmField, picture: FilmPicture, index: int, cells: list[View], found: list[View]
) -> View:
    """Notes the picture's index in each cell and platelet that it shows."""

    def shown(spots: list[View]) -> list[View]:
        inside = [each for each in spots if _lies_in(picture, each["x"], each["y"])]
        for each in inside:
            each["picture"] = index
        return inside

    return picture.model_dump() | {
        "field": field.number,
        "source": field.event.source,
        "um_per_px": field.event.um_per_px,
        "red_cells": shown(cells),
        "platelets": shown(found),
    }


def _spot(spot: StoredSpot) -> View:
    place = {"x": round(spot.x_px, 1), "y": round(spot.y_px, 1), "um": round(spot.diameter_um, 1)}
    return {"id": spot.id, "image": spot.image, **place}


def _red_cell(cell: StoredRedCell, sized: bool) -> View:
    shape = "normal" if cell.shape in SIZE_SHAPES and not sized else cell.shape
    return _spot(cell) | {
        "shape": shape,
        "candidate": cell.inclusion,
        "chance": round(cell.inclusion_chance, 3),
    }


def _platelet(platelet: StoredPlatelet) -> View:
    return _spot(platelet) | {"clump": platelet.clump, "large": platelet.large, "counted": platelet.counted}


def _histogram(run: RunRecord) -> View:
    """Of the cells that have a shape. The outer bars take all that lie beyond them."""
    rows = run.film.counted_red_cell_rows(monolayer_only=True)
    diameters_um = rows["diameter_um"][rows["shape"] > 0].astype(float)
    counts, _ = np.histogram(diameters_um.clip(*HISTOGRAM_EDGES_UM[[0, -1]]), HISTOGRAM_EDGES_UM)
    return {"edges_um": HISTOGRAM_EDGES_UM.tolist(), "counts": counts.tolist()}
