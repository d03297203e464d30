"""What is sent, whatever the format."""

from dataclasses import dataclass
from datetime import datetime

from smearscan.analysis.errors import InputError
from smearscan.analysis.record.losses import check_whole
from smearscan.analysis.record.review_entries import Signed
from smearscan.analysis.record.run import RunRecord
from smearscan.analysis.record.wording import DISCLAIMER, name_of
from smearscan.analysis.results.amendments import amendment_changes
from smearscan.analysis.results.confirmed_film import ConfirmedFilm
from smearscan.analysis.results.differential import Result, result_of
from smearscan.analysis.results.export.film_observations import film_observations
from smearscan.analysis.results.export.observations import Observation, observations_of
from smearscan.analysis.results.outcome import Standing

SIMULATED_PREFIX = "SIMULATED-"


@dataclass(frozen=True)
class Outgoing:
    sample: str
    run_id: str
    standing: Standing
    simulated: bool
    observed_at: datetime
    signature: Signed | None
    observations: list[Observation]
    notes: list[str]


def outgoing(run: RunRecord) -> Outgoing:
    result = result_of(run)
    if result.status == "running":
        raise InputError(f"{run.folder}: still being scanned. Export it when the scan has ended.")
    check_whole(run)
    run.check_lab()
    simulated = run.started.origin == "simulator"
    # With the prefix, even a system that ignores the test marks cannot file it under a real sample.
    sample = SIMULATED_PREFIX * simulated + (run.started.sample.strip() or run.started.run_id)
    return Outgoing(
        sample=sample,
        run_id=run.started.run_id,
        standing=result.standing,
        simulated=simulated,
        observed_at=run.started.started_at,
        signature=run.review.signature,
        observations=_observations(run, result),
        notes=_notes(run, result),
    )


def _observations(run: RunRecord, result: Result) -> list[Observation]:
    """A platelet clump may be both met in passing and confirmed, and is sent once."""
    sent = {each.code: each for each in observations_of(run, result)}
    for each in film_observations(run, result.confirmed):
        if each.value is not None or each.code not in sent:
            sent[each.code] = each
    return list(sent.values())


def _film_notes(film: ConfirmedFilm) -> list[str]:
    if not (film.has_red_cells or film.platelets or film.of("platelets")):
        return ["Red cells and platelets: not assessed."]
    notes = [film.ungraded]
    if not film.has_parasites:  # which are among the flags
        notes.append(film.inclusions or film.dismissed or "Parasites: not assessed.")
    return notes + (film.platelets.details if film.platelets else ["Platelet number: not assessed."])


def _notes(run: RunRecord, result: Result) -> list[str]:
    review, notes = run.review, []
    if run.started.origin == "simulator":
        notes.append("SIMULATED RUN. Not a patient's result.")
    notes += [f"CRITICAL: {text}" for text in result.critical.values()]
    for each in review.told:
        told = " ".join(each.results.values())
        notes.append(f"{each.by} told {each.whom} at {each.at.isoformat(' ', 'minutes')}: {told}")
    if result.status != "complete":
        notes.append(f"INCOMPLETE COUNT ({result.status}): {result.reason.rstrip('.') or 'no reason given'}.")
    if result.low_count:
        notes.append(result.low_count)
    if review.signature and review.signature.releases_count:
        notes.append(f"Released at {result.counted} leukocytes by {review.signature.by}.")
    if not run.signed:
        notes.append("NOT SIGNED. The labels are suggestions.")
    if review.comment:
        notes.append(f"Comment: {review.comment}")
    notes += result.reported_flags
    if unassessed := [f"{name_of(label)}s" for label in result.unassessed if label != "platelet"]:
        notes.append(f"Not assessed by the {run.started.method} method: {', '.join(unassessed)}.")
    notes += _film_notes(result.confirmed)
    for amendment, changes in amendment_changes(run, result.counted):
        changed = f" ({'; '.join(changes)})" if changes else ""
        notes.append(f"Amended by {amendment.opened.by}: {amendment.opened.reason}{changed}")
    return [*notes, DISCLAIMER]
