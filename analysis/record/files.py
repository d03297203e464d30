"""The names in a run folder, and the locks that keep its writers apart."""

import os
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

EVENTS_FILE = "events.jsonl"
REVIEW_FILE = "review.jsonl"
RESULT_FILE = "result.json"
CELLS_FILE = "cells.csv"
FILM_FILE = "film.csv"
NEWER_TABLES = {CELLS_FILE: "cells.new.csv", FILM_FILE: "film.new.csv"}  # while a spreadsheet holds one open
REPORT_FILE = "report.html"
LOCKS_FOLDER = ".locks"
REPLACE_PAUSES_S = (0.01, 0.05, 0.15, 0.3)


def _lock(folder: Path, name: str, timeout_s: float) -> FileLock:
    (folder / LOCKS_FOLDER).mkdir(exist_ok=True)
    return FileLock(folder / LOCKS_FOLDER / name, timeout=timeout_s, thread_local=False)


def results_lock(folder: Path) -> FileLock:
    """Held briefly by whoever adds to the review or rewrites the results."""
    return _lock(folder, "results", timeout_s=60)


def claim_scan_lock(folder: Path) -> FileLock | None:
    """The lock that a scan holds while it writes the event log, or None if a scan has it."""
    lock = _lock(folder, "scan", timeout_s=0)
    with _lock(folder, "probe", timeout_s=10):
        return lock if _try_acquire(lock) else None


def is_live(folder: Path) -> bool:
    """Whether a scan is writing to the folder. The system frees the lock of a killed process."""
    if not (folder / LOCKS_FOLDER).is_dir():
        return False
    try:
        lock = _lock(folder, "scan", timeout_s=0)
        # One at a time, or two readers would take each other for a scan.
        with _lock(folder, "probe", timeout_s=10):
            if not _try_acquire(lock):
                return True
            lock.release()
    except OSError:  # a read-only archive
        pass
    return False


def _try_acquire(lock: FileLock) -> bool:
    try:
        lock.acquire()
    except Timeout:
        return False
    return True


def write_atomically(path: Path, content: str | bytes) -> None:
    """Readers see the old file or the new one, never a part. Callers hold `results_lock`."""
    encoded = content.encode("utf-8") if isinstance(content, str) else content
    if path.is_file() and path.stat().st_size == len(encoded) and path.read_bytes() == encoded:
        return
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("wb") as file:
            file.write(encoded)
            file.flush()
            os.fsync(file.fileno())
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses while any program has the file open, as readers and virus scanners do for a moment."""
    for pause_s in REPLACE_PAUSES_S:
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause_s)
    draft.replace(path)


def write_table(folder: Path, name: str, table: str | bytes) -> None:
    """Under its other name, if a spreadsheet holds the file open."""
    try:
        write_atomically(folder / name, table)
    except PermissionError:
        write_atomically(folder / NEWER_TABLES[name], table)
    else:
        with suppress(PermissionError):
            (folder / NEWER_TABLES[name]).unlink(missing_ok=True)


def remove_results(folder: Path) -> None:
    (folder / RESULT_FILE).unlink(missing_ok=True)
    for name in (*NEWER_TABLES, *NEWER_TABLES.values(), REPORT_FILE):
        with suppress(PermissionError):  # held open; only the first file says how the run stands
            (folder / name).unlink(missing_ok=True)


def picture_path(folder: Path, name: str) -> Path | None:
    """None if the picture is lost, or is a link that leads out of the run."""
    path = (folder / name).resolve()
    return path if path.is_relative_to(folder.resolve()) and path.is_file() else None
