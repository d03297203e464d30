"""Looking at red cells and platelets, and deciding on them. Changes are answered as others in review are."""

from typing import Any

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from smearscan.analysis.record.review_entries import Verdict
from smearscan.instrument.console.routes.reading import current_view
from smearscan.instrument.console.routes.reviewing import Change
from smearscan.instrument.console.runs.film_views import film_view
from smearscan.instrument.console.runs.store import RunStore


class FilmChange(Change):
    @property
    def made(self) -> dict[str, Any]:
        return {"by": self.by, "revision": self.revision, "tab": self.tab}


class Grades(FilmChange):
    grades: dict[str, int | None]


class KeepPlatelet(FilmChange):
    platelet_id: int
    counts: bool


class AddPlatelet(FilmChange):
    field: int
    at_px: tuple[int, int]
    counts: bool
    clump: bool = False


class ConfirmPlatelets(FilmChange):
    confirmed: bool


class Judge(FilmChange):
    red_cell_ids: list[int]
    verdict: Verdict | None


def film_routes(store: RunStore) -> APIRouter:
    router = APIRouter()

    @router.get("/film")
    def film(name: str) -> JSONResponse:
        with store.review(name).reading() as (run, _):
            return JSONResponse(film_view(run))

    @router.post("/grade")
    def grade(name: str, asked: Grades) -> JSONResponse:
        with store.changing(name) as review:
            review.grade(asked.grades, **asked.made)
        return current_view(store, name, asked.known_cells)

    @router.post("/keep-platelet")
    def keep_platelet(name: str, asked: KeepPlatelet) -> JSONResponse:
        with store.changing(name) as review:
            review.keep_platelet(asked.platelet_id, asked.counts, **asked.made)
        return current_view(store, name, asked.known_cells)

    @router.post("/add-platelet")
    def add_platelet(name: str, asked: AddPlatelet) -> JSONResponse:
        with store.changing(name) as review:
            review.add_platelet(asked.field, asked.at_px, asked.counts, asked.clump, **asked.made)
        return current_view(store, name, asked.known_cells)

    @router.post("/confirm-platelets")
    def confirm_platelets(name: str, asked: ConfirmPlatelets) -> JSONResponse:
        with store.changing(name) as review:
            review.confirm_platelets(asked.confirmed, **asked.made)
        return current_view(store, name, asked.known_cells)

    @router.post("/judge")
    def judge(name: str, asked: Judge) -> JSONResponse:
        with store.changing(name) as review:
            review.judge(asked.red_cell_ids, asked.verdict, **asked.made)
        return current_view(store, name, asked.known_cells)

    return router
