"""Noticing that a folder has lost part of its record, before its results are replaced or sent."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

from smearscan.analysis.errors import InputError
from smearscan.analysis.record.events import RunResumed
from smearscan.analysis.record.files import EVENTS_FILE, REPORT_FILE, RESULT_FILE, REVIEW_FILE, picture_path
from smearscan.analysis.record.run import RunRecord
from smearscan.analysis.record.wording import cells_named

JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"


def check_logs(run: RunRecord) -> None:
    """Raises InputError if the result on disk rests on lines that the logs no longer have."""
    stored, review = _stored_result(run), run.review
    was_signed = stored.get("signed") is True
    signature_lost = (stored.get("amendments", 0), was_signed) > (len(review.amendments), run.signed)
    review_lost = not review.entries and stored.get("revision", 0) > len(run.of(RunResumed))
    if signature_lost or review_lost:
        raise InputError(
            f"{run.folder}: {RESULT_FILE} shows a {'signed' if signature_lost else 'reviewed'} run, but "
            f"{REVIEW_FILE} is {'cut short' if run.review_log.path.exists() else 'missing'}. Restore it from "
            f"a backup. To review the run again instead, move {RESULT_FILE} and {REPORT_FILE} elsewhere."
        )
    if review.signature and (
        len(run.events) < review.signature.event_count
        or (was_signed and run.ended is None and stored.get("status") != "failed")
    ):
        raise InputError(
            f"{run.folder}: {EVENTS_FILE} has lost lines since the run was signed. Restore it from a backup."
        )


def check_whole(run: RunRecord) -> None:
    """Also refuses a signed run that has lost pictures which its signer had."""
    check_logs(run)
    if (signature := run.review.signature) and (
        lost := sorted(lost_picture_ids(run) - set(signature.lost_picture_ids))
    ):
        raise InputError(
            f"{run.folder}: signed, but the pictures of {cells_named(lost, most=10)} are missing or damaged. "
            "Restore the `cells` folder from a backup."
        )


def has_its_signed_result(run: RunRecord) -> bool:
    """Whether `result.json` was written at the latest signature or since."""
    stored = _stored_result(run)
    return run.signed and stored.get("signed") is True and stored.get("revision") == run.revision


def lost_picture_ids(run: RunRecord) -> set[int]:
    paths = {cell.id: picture_path(run.folder, cell.image) for cell in run.cells}
    return {each for each, path in paths.items() if not (path and _is_whole(path, path.stat().st_mtime_ns))}


@lru_cache(maxsize=20_000)  # a signed run's screen asks every two seconds
def _is_whole(picture: Path, written_ns: int) -> bool:
    content = picture.read_bytes()
    return content.startswith(JPEG_START) and content.endswith(JPEG_END)


def _stored_result(run: RunRecord) -> dict[str, Any]:
    """Empty if the folder holds no readable result of this run, which is then written afresh."""
    try:
        stored = json.loads((run.folder / RESULT_FILE).read_bytes())
        return stored if stored["run_id"] == run.started.run_id else {}
    except OSError, ValueError, KeyError, TypeError:
        return {}
