"""Reading and saving the lab's settings."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel

from smearscan.analysis.labels import ALL_LABELS
from smearscan.analysis.record.film_findings import FINDINGS
from smearscan.analysis.record.lab import ABSOLUTE_KEYS, LAB_FILE, PERCENT_KEYS, LabSettings, load_lab
from smearscan.analysis.record.wording import name_of
from smearscan.instrument.console.lab.editing import save_lab, version_of
from smearscan.instrument.console.lab.form import LabForm
from smearscan.instrument.console.runs.store import RunStore


class Save(BaseModel):
    version: str
    form: LabForm


def lab_routes(store: RunStore) -> APIRouter:
    router = APIRouter()

    @router.get("/lab")
    def settings() -> dict[str, Any]:
        return {
            "version": version_of(store.folder),  # first, so that an edit meanwhile is noticed on saving
            "form": LabForm.of(load_lab(store.folder) or LabSettings()),
            "file": str(store.folder / LAB_FILE),
            "classes": [(key, _name(key)) for key in dict.fromkeys((*ABSOLUTE_KEYS, *PERCENT_KEYS))],
            "labels": [(label, name_of(label)) for label in ALL_LABELS],
            "findings": {key: finding.name for key, finding in FINDINGS.items()},
        }

    @router.post("/lab")
    def save(asked: Save) -> dict[str, Any]:
        save_lab(store.folder, asked.form.settings(), asked.version)
        return settings()

    return router


def _name(key: str) -> str:
    return name_of(key) if key in ALL_LABELS else key.replace("wbc", "WBC")
