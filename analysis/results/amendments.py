"""What each amendment changed."""

from smearscan.analysis.record.events import CellRecorded
from smearscan.analysis.record.film_findings import FINDINGS
from smearscan.analysis.record.review_entries import Reclassified
from smearscan.analysis.record.review_film import FilmDecisions
from smearscan.analysis.record.review_state import Amendment
from smearscan.analysis.record.run import RunRecord
from smearscan.analysis.record.wording import capitalised, cells_named, name_of
from smearscan.analysis.results.confirmed_film import dismissed_in_words, inclusions_in_words


def amendment_changes(run: RunRecord, counted: int) -> list[tuple[Amendment, list[str]]]:
    """Each amendment, with what differs between the signature that it replaced and the next."""
    review, described = run.review, []
    for old, new in zip(review.amendments, [*review.amendments[1:], None], strict=False):
        cell_count = new.opened.cell_count if new else len(run.cells)
        changes = _moved_cells(run, old, new.corrections_before if new else review.corrections)
        if cell_count and old.opened.cell_count and cell_count > old.opened.cell_count:
            now_counted = new.opened.counted if new else counted
            changes.insert(0, f"Count extended: {old.opened.counted} to {now_counted} leukocytes")
        before = (old.wbc_before or run.started).blood_count
        after = ((new.wbc_before if new else review.wbc) or run.started).blood_count
        if str(before) != str(after):
            changes.append(f"Counter: {before} to {after}")
        changes += _film_changes(old.film_before, new.film_before if new else review.film)
        comment = new.replaces.comment if new else review.comment
        if old.replaces.comment and old.replaces.comment != comment:
            changes.append(f"The comment was: {old.replaces.comment}")
        described.append((old, changes))
    return described


def _moved_cells(run: RunRecord, old: Amendment, corrections: dict[int, Reclassified]) -> list[str]:
    moved: dict[tuple[str, str], list[int]] = {}
    for cell in run.cells[: old.opened.cell_count]:
        before = _class_name(old.corrections_before.get(cell.id, cell))
        after = _class_name(corrections.get(cell.id, cell))
        if before != after:
            moved.setdefault((before, after), []).append(cell.id)
    return [f"{capitalised(cells_named(ids))}: {before} to {after}" for (before, after), ids in moved.items()]


def _film_changes(before: FilmDecisions, after: FilmDecisions) -> list[str]:
    old, new = _film_in_words(before), _film_in_words(after)
    return [
        f"{subject}: {old.get(subject, 'not assessed')} to {new.get(subject, 'not assessed')}"
        for subject in old | new
        if old.get(subject) != new.get(subject)
    ]


def _film_in_words(film: FilmDecisions) -> dict[str, str]:
    words = {
        capitalised(FINDINGS[key].name): FINDINGS[key].grade_text(each.grade)
        for key, each in film.grades.items()
    }
    if film.platelets:
        words["Platelets"] = str(film.platelets)
    if held := inclusions_in_words(film) or dismissed_in_words(film):
        words["Inclusions"] = f"“{held}”"
    return words


def _class_name(labelled: CellRecorded | Reclassified) -> str:
    return labelled.sub_label or name_of(labelled.label)
