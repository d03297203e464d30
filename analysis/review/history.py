"""Who did what to a run, and when, in words."""

from dataclasses import dataclass, replace
from datetime import datetime

from smearscan.analysis.record import review_entries as entries
from smearscan.analysis.record.events import RunResumed
from smearscan.analysis.record.film_findings import FINDINGS
from smearscan.analysis.record.run import RunRecord
from smearscan.analysis.record.wording import capitalised, cells_named, count_of, name_of

VERDICT_WORDS = {
    "parasite": "confirmed to hold a parasite",
    "inclusion": "confirmed to hold another inclusion",
    "dismissed": "dismissed",
    None: "left unjudged",
}


@dataclass(frozen=True)
class HistoryLine:
    at: datetime
    by: str
    text: str
    cell_ids: tuple[int, ...] = ()


def history(run: RunRecord) -> list[HistoryLine]:
    """Oldest first."""
    lines: list[HistoryLine] = []
    for index, entry in enumerate(run.review.entries):
        if isinstance(entry, entries.RecordsLost):  # those numbers now belong to other cells
            kept = entry.cells_kept
            lines = [replace(old, cell_ids=tuple(n for n in old.cell_ids if n <= kept)) for old in lines]
        if isinstance(entry, entries.BaseEntry) and (text := _entry_in_words(run, index, entry)):
            cell_ids = getattr(run.review.undone.get(index, entry), "cell_ids", ())
            lines.append(HistoryLine(entry.at, entry.by, text, cell_ids))
    for resume in run.of(RunResumed):
        if resume.at:
            lines.append(HistoryLine(resume.at, "", f"Counting on to {resume.target_count or 'the end'}"))
    return sorted(lines, key=lambda line: line.at)


def change_in_words(change: entries.Undoable) -> str:
    match change:
        case entries.WbcEntered():
            return str(change.blood_count)
        case entries.FilmGraded():
            return ", ".join(_grade_in_words(key, grade) for key, grade in change.grades.items())
        case entries.PlateletMarked():
            marked = "platelet clump" if change.clump else "platelet"
            return f"{marked} {'added' if change.counts else 'removed'} in field {change.field}"
        case entries.PlateletsConfirmed():
            return f"{change.count} confirmed" if change.count else "platelets not assessed"
        case entries.CandidatesJudged():
            return f"{count_of(len(change.red_cell_ids), 'red cell')} {VERDICT_WORDS[change.verdict]}"
    return f"{cells_named(change.cell_ids)} to {change.sub_label or name_of(change.label)}"


def _grade_in_words(key: str, given: entries.Grade | None) -> str:
    finding = FINDINGS[key]
    if not given:
        return f"{finding.name} not assessed"
    words = f"{finding.name} {finding.grade_text(given.grade)}"
    if given.suggested is None or given.suggested == given.grade:
        return words
    return f"{words} (suggested: {finding.grade_text(given.suggested)})"


def _entry_in_words(run: RunRecord, index: int, entry: entries.BaseEntry) -> str:
    match entry:
        case entries.Reclassified():
            cells = (run.cells[each - 1] for each in entry.cell_ids if each <= len(run.cells))
            suggested = ", ".join(dict.fromkeys(name_of(cell.label) for cell in cells))
            return capitalised(change_in_words(entry)) + (f" (suggested: {suggested})" if suggested else "")
        case entries.WbcEntered():
            return f"Entered {change_in_words(entry)}"
        case entries.Undone() if undone := run.review.undone.get(index):
            return f"Undone: {change_in_words(undone)}"
        case entries.CellsSeen():
            return f"{capitalised(cells_named(entry.cell_ids))} seen"
        case entries.FieldChecked() if entry.missed_px:  # a check covers hundreds of fields
            return f"Field {entry.field_index + 1} checked: {len(entry.missed_px)} missed"
        case entries.RecordsLost():
            return f"Cells after cell {entry.cells_kept} were lost in a crash, and their review lapsed"
        case entries.CriticalTold():
            return f"Told {entry.whom}: {' '.join(entry.results.values())}"
        case entries.Signed():
            released = ", releasing the count as it is" if entry.releases_count else ""
            return f"Signed{released}. {entry.comment}".strip()
        case entries.AmendmentOpened():
            return f"Amendment opened: {entry.reason}"
    return capitalised(change_in_words(entry)) if isinstance(entry, entries.FilmChange) else ""
