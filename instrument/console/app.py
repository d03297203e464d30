"""The web application: its routes, its pages, and how errors reach them."""

import mimetypes
from collections.abc import Callable
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from smearscan.analysis.errors import InputError
from smearscan.analysis.review.session import RevisionConflictError
from smearscan.instrument.console.bench.microscope import Microscope
from smearscan.instrument.console.guard import Guard
from smearscan.instrument.console.routes.film import film_routes
from smearscan.instrument.console.routes.lab import lab_routes
from smearscan.instrument.console.routes.location import location_routes
from smearscan.instrument.console.routes.microscope import microscope_routes
from smearscan.instrument.console.routes.reading import reading_routes
from smearscan.instrument.console.routes.reviewing import reviewing_routes
from smearscan.instrument.console.routes.scanning import scanning_routes
from smearscan.instrument.console.routes.setting_up import setting_up_routes
from smearscan.instrument.console.routes.steering import steering_routes
from smearscan.instrument.console.runs.index import RunIndex
from smearscan.instrument.console.runs.store import NoSuchRunError, RunStore
from smearscan.instrument.errors import HardwareError
from smearscan.instrument.next_steps import after_fault

STATUS_OF_ERROR: dict[type[Exception], int] = {
    InputError: 400,
    NoSuchRunError: 404,
    RevisionConflictError: 409,
    RequestValidationError: 422,
    HardwareError: 503,
    OSError: 507,
}


def create_app(store: RunStore, index: RunIndex, microscope: Microscope) -> FastAPI:
    mimetypes.add_type("text/javascript", ".js")  # the Windows registry often says text/plain
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard)
    for kind, status in STATUS_OF_ERROR.items():
        app.add_exception_handler(kind, _answering(status))
    app.include_router(microscope_routes(store, microscope), prefix="/api")
    app.include_router(scanning_routes(store, index, microscope), prefix="/api")
    app.include_router(steering_routes(store, microscope), prefix="/api")
    app.include_router(setting_up_routes(store, microscope), prefix="/api")
    app.include_router(lab_routes(store), prefix="/api")
    app.include_router(location_routes(store, index), prefix="/api")
    app.include_router(reading_routes(store, index), prefix="/api")
    app.include_router(reviewing_routes(store), prefix="/api/runs/{name}")
    app.include_router(film_routes(store), prefix="/api/runs/{name}")
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app


def _answering(status: int) -> Callable[[Request, Exception], JSONResponse]:
    return lambda _, error: JSONResponse({"detail": _message(error)}, status)


def _message(error: Exception) -> str:
    if isinstance(error, RequestValidationError):
        return " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors()[:3])
    if isinstance(error, OSError):
        return f"The folder of runs could not be read or written: {error.strerror or error}."
    if isinstance(error, HardwareError):
        return f"{error} {after_fault(str(error))}"
    return str(error)
