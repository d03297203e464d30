"""What a signature, an amendment and a note of who was told each need."""

from smearscan.analysis.errors import InputError
from smearscan.analysis.record.losses import check_whole, lost_picture_ids
from smearscan.analysis.record.review_entries import AmendmentOpened, CriticalTold, Signed, stamp
from smearscan.analysis.record.run import RunRecord
from smearscan.analysis.record.wording import cells_named
from smearscan.analysis.results.differential import result_of
from smearscan.analysis.review.typed_text import checked_name, checked_text

MAX_WHOM_LENGTH = 300


def signature(run: RunRecord, by: str, comment: str | None, release_count: bool) -> Signed:
    result, lost = result_of(run), lost_picture_ids(run)
    if run.live:
        raise InputError("The slide is still being scanned. Sign when the scan has ended.")
    if not (result.counted or result.confirmed.has_any):
        raise InputError("No leukocytes were counted, so there is no result to sign. Scan the slide again.")
    if blind := sorted(lost - run.review.corrections.keys()):
        raise InputError(
            f"The pictures of {cells_named(blind, most=10)} are missing, so their labels cannot be checked. "
            "Restore the `cells` folder from a backup, or reclassify them as artefacts."
        )
    if result.unseen_ids:
        unseen = cells_named(result.unseen_ids, most=10)
        raise InputError(f"Look at every flagged cell before signing. Not yet seen: {unseen}.")
    return Signed(
        **stamp(checked_name(by)),
        comment=run.review.comment if comment is None else checked_text(comment, "comment"),
        releases_count=release_count and result.needs_release,
        event_count=len(run.events),
        lost_picture_ids=tuple(sorted(lost)),
    )


def amendment(run: RunRecord, by: str, reason: str) -> AmendmentOpened:
    if not run.signed:
        raise InputError("The run is not signed, so it can be changed without an amendment.")
    if not (reason := checked_text(reason, "reason")):
        raise InputError("Give the reason for the amendment.")
    counted = result_of(run).counted
    return AmendmentOpened(
        **stamp(checked_name(by)), reason=reason, cell_count=len(run.cells), counted=counted
    )


def telling(run: RunRecord, by: str, whom: str) -> CriticalTold:
    check_whole(run)  # the report is written again
    if not (critical := result_of(run).critical):
        raise InputError("This run has no critical result.")
    if not (whom := checked_text(whom, "name of who was told", MAX_WHOM_LENGTH)):
        raise InputError("Say who was told.")
    return CriticalTold(**stamp(checked_name(by)), whom=whom, results=critical)
