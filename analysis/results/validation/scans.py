"""The runs in a folder, each cut down to what a comparison needs."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from smearscan.analysis.errors import InputError
from smearscan.analysis.record.files import EVENTS_FILE
from smearscan.analysis.record.losses import check_logs
from smearscan.analysis.record.run import read_run
from smearscan.analysis.results.outcome import outcome_of
from smearscan.analysis.results.tally import tally_of
from smearscan.analysis.results.validation.tally import Tally


@dataclass(frozen=True)
class Scan:
    folder: str  # from the folder of runs
    run_id: str
    sample: str
    started_at: datetime
    status: str
    simulated: bool
    method: str
    signed: bool
    counted: int
    cells: Counter[str]  # by label, up to the last cell counted
    seen: frozenset[str]  # the labels among the spares too, as the report's flags have them
    suggested: Counter[str]
    kept: Counter[str]  # of those suggestions

    def tally(self, label: str) -> Tally:
        return Tally(label, 100 * self.cells[label] / self.counted, self.counted)


@dataclass(frozen=True)
class LeftOut:
    name: str
    reason: str


def read_scans(runs: Path) -> tuple[list[Scan], list[LeftOut]]:
    """Oldest first. They come from the logs, which are the record, and nothing is written."""
    if not runs.is_dir():
        raise InputError(f"{runs}: there is no such folder. Name the folder that holds the runs.")
    scans, unreadable = [], []
    for folder in _run_folders(runs):
        name = folder.relative_to(runs).as_posix() if folder != runs else runs.resolve().name
        try:
            scans.append(_scan(folder, name))
        except (InputError, OSError) as error:
            unreadable.append(LeftOut(f"Run {name}", f"It cannot be read. {error}"))
    if not scans:
        cause = unreadable[0].reason if unreadable else "Name the folder that holds the runs."
        raise InputError(f"{runs}: no run was found. {cause}")
    return sorted(scans, key=lambda scan: (scan.started_at.timestamp(), scan.folder)), unreadable


def _run_folders(runs: Path) -> Iterator[Path]:
    for folder, inner, files in os.walk(runs):
        inner.sort()
        if EVENTS_FILE in files:
            inner.clear()
            yield Path(folder)


def _scan(folder: Path, name: str) -> Scan:
    run = read_run(folder)
    check_logs(run)  # or a lost review would put the machine's labels in place of the signed ones
    started, tally = run.started, tally_of(run)  # not the whole result, whose red cells take as long again
    status, _ = outcome_of(run, tally.counted)
    cells = [cell for cell in run.cells if cell.id not in tally.spare_ids]
    return Scan(
        folder=name,
        run_id=started.run_id,
        sample=started.sample or folder.resolve().name,
        started_at=started.started_at,
        status=status,
        simulated=started.origin == "simulator",
        method=f"{started.method}, model {started.model_hash[:12]}",
        signed=run.signed,
        counted=tally.counted,
        cells=Counter(map(run.label_of, cells)),
        seen=frozenset(map(run.label_of, run.cells)),
        suggested=Counter(cell.label for cell in cells),
        kept=Counter(cell.label for cell in cells if run.label_of(cell) == cell.label),
    )
