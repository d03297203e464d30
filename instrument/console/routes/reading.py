"""Finding runs and reading them."""

import re
from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse, JSONResponse, Response

from smearscan.analysis.record.files import picture_path
from smearscan.analysis.record.wording import DISCLAIMER
from smearscan.analysis.results.export.formats import export_run
from smearscan.analysis.results.report.page import render_map
from smearscan.instrument.console.runs.index import RunIndex, State
from smearscan.instrument.console.runs.store import NoSuchRunError, RunStore
from smearscan.instrument.console.runs.views import cell_view, history_view, run_view

PAGE_ROWS = 50
REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'"
EXPORT_FILES = {
    "csv": ("csv", "text/csv"),
    "hl7": ("hl7", "text/plain"),
    "fhir": ("json", "application/fhir+json"),
}

Count = Annotated[int, Query(ge=0)]


def current_view(store: RunStore, name: str, known_cells: int) -> JSONResponse:
    with store.review(name).reading() as (run, result):
        return JSONResponse(run_view(run, result, known_cells))


def reading_routes(store: RunStore, index: RunIndex) -> APIRouter:
    router = APIRouter()

    @router.get("/about")
    def about() -> dict[str, str]:
        return {"folder": str(store.folder), "disclaimer": DISCLAIMER}

    @router.get("/runs")
    def runs(
        sample: str = "",
        since: date | None = None,
        until: date | None = None,
        state: State | None = None,
        skip: Count = 0,
    ) -> dict[str, Any]:
        rows, states = index.find(sample, since, until, state)
        return {
            "rows": rows[skip : skip + PAGE_ROWS],
            "total": len(rows),
            "page": PAGE_ROWS,
            "states": states,
        }

    @router.get("/repeats")
    def repeats(sample: str) -> dict[str, Any]:
        rows = index.of_sample(sample)
        return {"rows": rows[:3], "total": len(rows)}

    @router.get("/runs/{name}")
    def run(name: str, known_cells: Count = 0) -> JSONResponse:
        return current_view(store, name, known_cells)

    @router.get("/runs/{name}/cells/{cell_id}")
    def cell(name: str, cell_id: int) -> JSONResponse:
        with store.review(name).reading() as (run, _):
            if not 1 <= cell_id <= len(run.cells):
                raise NoSuchRunError(f"This run has no cell {cell_id}.")
            return JSONResponse(cell_view(run, run.cells[cell_id - 1]))

    @router.get("/runs/{name}/history")
    def changes(name: str) -> JSONResponse:
        with store.review(name).reading() as (run, _):
            return JSONResponse(history_view(run))

    @router.get("/runs/{name}/map")
    def track_map(name: str) -> dict[str, str]:
        with store.review(name).reading() as (run, _):
            return {"html": render_map(run)}

    @router.get("/runs/{name}/pictures/{kind}/{file}")
    def picture(name: str, kind: Literal["cells", "fields", "film"], file: str) -> Response:
        named = re.fullmatch(r"[\w-]{1,100}\.(jpg|png)", file)
        if not named or not (path := picture_path(store.run_folder(name), f"{kind}/{file}")):
            raise NoSuchRunError("This run has no such picture.")
        return Response(
            path.read_bytes(),
            media_type="image/png" if named[1] == "png" else "image/jpeg",
            headers={"Cache-Control": "private, max-age=3600"},  # pages add the run's ID to the address
        )

    @router.get("/runs/{name}/report")
    def report(name: str) -> HTMLResponse:
        return HTMLResponse(
            store.review(name).report_html(), headers={"Content-Security-Policy": REPORT_POLICY}
        )

    @router.get("/runs/{name}/export/{format_name}")
    def export(name: str, format_name: Literal["csv", "hl7", "fhir"]) -> Response:
        suffix, media_type = EXPORT_FILES[format_name]
        with store.review(name).reading() as (run, _):
            text = export_run(run, format_name)
        stem = re.sub(r"[^A-Za-z0-9_-]+", "-", name)
        return Response(
            text,
            media_type=media_type,
            headers={"Content-Disposition": f'attachment; filename="{stem}.{suffix}"'},
        )

    return router
