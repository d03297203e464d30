"""The list of runs. Each `result.json` is read once, and again only when it changes."""

import os
import threading
from collections import Counter
from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ValidationError, computed_field

from smearscan.analysis.errors import InputError
from smearscan.analysis.record.files import RESULT_FILE
from smearscan.analysis.results.location_check import LocationCheck
from smearscan.analysis.results.result_files import summary_of
from smearscan.instrument.console.runs.store import NoSuchRunError, RunStore

State = Literal["scanning", "to_review", "signed", "amending", "short", "stopped", "failed", "unreadable"]


class RunRow(BaseModel):
    """The part of `result.json` that lists show."""

    folder: str
    status: Literal["running", "complete", "short", "stopped", "failed", "unreadable"]
    reason: str
    started_at: AwareDatetime
    sample: str = ""
    name: str = ""
    origin: str = ""
    counted: int = 0
    target_count: int | None = None
    seconds: float = 0
    flags: list[str] = []
    critical: list[str] = []
    standing: str = ""
    awaiting_review: int = 0
    signed_by: str | None = None
    amendments: int = 0
    location_check: LocationCheck | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def state(self) -> State:
        if self.status == "running":
            return "scanning"
        if self.signed_by or self.amendments:
            return "signed" if self.signed_by else "amending"
        return "to_review" if self.status == "complete" else self.status


class _StoredRow(RunRow):
    folder: str = ""


class RunIndex:
    def __init__(self, store: RunStore) -> None:
        self._store = store
        self._known: dict[str, tuple[object, RunRow]] = {}
        self._reading = threading.Lock()

    def rows(self) -> list[RunRow]:
        """Newest first."""
        with self._reading, os.scandir(self._store.folder) as entries:
            found = {each.name: self._read(each) for each in entries if each.is_dir(follow_symlinks=False)}
            self._known = {name: known for name, known in found.items() if known}
            rows = [row for _, row in self._known.values()]
        return sorted(rows, key=lambda row: (row.started_at.timestamp(), row.folder), reverse=True)

    def find(
        self, sample: str, since: date | None, until: date | None, state: State | None
    ) -> tuple[list[RunRow], Counter[State]]:
        """The matching runs, and how many there would be of each state."""
        wanted = sample.strip().casefold()
        rows = [
            row
            for row in self.rows()
            if wanted in (row.sample or row.folder).casefold()
            and (since is None or since <= row.started_at.astimezone().date())
            and (until is None or row.started_at.astimezone().date() <= until)
        ]
        return [row for row in rows if state in (None, row.state)], Counter(row.state for row in rows)

    def of_sample(self, sample: str) -> list[RunRow]:
        wanted = sample.strip().casefold()
        return [row for row in self.rows() if row.sample.strip().casefold() == wanted]

    def _read(self, entry: os.DirEntry[str]) -> tuple[object, RunRow] | None:
        path = f"{entry.path}{os.sep}{RESULT_FILE}"  # pathlib would double the time of a listing
        try:
            stat = os.stat(path)  # noqa: PTH116
            stamp = stat.st_mtime_ns, stat.st_size, stat.st_ino
            if (known := self._known.get(entry.name)) and known[0] == stamp:
                return known
            row = _StoredRow.model_validate_json(Path(path).read_bytes())
            row.folder = entry.name
            return stamp, row
        except OSError, ValidationError:  # being scanned, killed, damaged, or no run at all
            return self._read_logs(entry)

    def _read_logs(self, entry: os.DirEntry[str]) -> tuple[None, RunRow] | None:
        try:
            with self._store.review(entry.name).reading() as (run, result):
                summary = summary_of(run, result)
        except NoSuchRunError:
            return None
        except (OSError, InputError) as error:
            summary = {"status": "unreadable", "reason": str(error), "started_at": entry.stat().st_mtime}
        return None, RunRow(folder=entry.name, **summary)
