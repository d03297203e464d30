"""What each decision on red cells and platelets needs, and what is kept with it."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from smearscan.analysis.errors import InputError
from smearscan.analysis.film.summary import NotAssessed
from smearscan.analysis.record import review_entries as entries
from smearscan.analysis.record.film_findings import FINDINGS
from smearscan.analysis.record.run import RunRecord
from smearscan.analysis.results.film_result import candidate_ids, film_result

SAME_PLATELET_UM = 1  # the smallest platelets are 1.5 µm across


class FilmChanges:
    """Makes entries for the run as it stands. `made` says by whom, when and in which tab."""

    def __init__(self, run: RunRecord, made: dict[str, Any]) -> None:
        self._film, self._decided, self._made = run.film, run.review.film, made
        self._suggested = film_result(run)

    def graded(self, chosen: Mapping[str, int | None]) -> entries.FilmGraded:
        if not chosen:
            raise InputError("Name the findings to grade.")
        grades = {key: self._grade(key, grade) for key, grade in chosen.items()}
        return entries.FilmGraded(**self._made, grades=grades)

    def platelet_kept(self, platelet_id: int, counts: bool) -> entries.PlateletMarked:
        if 1 <= platelet_id < self._film.next_platelet_id:
            field = self._film.field_of_platelet(platelet_id)
            row = field.platelet_rows[platelet_id - field.first_platelet_id]
            if row["counted"] and (row["clump"] or field.monolayer):
                return entries.PlateletMarked(
                    **self._made,
                    field=field.number,
                    which=platelet_id,
                    counts=counts,
                    clump=bool(row["clump"]),
                )
        raise InputError(f"This run counts no platelet {platelet_id}.")

    def platelet_added(
        self, field_number: int, at_px: tuple[int, int], counts: bool, clump: bool
    ) -> entries.PlateletMarked:
        if counts:
            self._check_unmarked(field_number, at_px)
        elif (field_number, at_px) not in self._decided.added_platelets:
            raise InputError("No platelet was added there.")
        return entries.PlateletMarked(
            **self._made, field=field_number, which=at_px, counts=counts, clump=clump
        )

    def platelets_confirmed(self, confirmed: bool) -> entries.PlateletsConfirmed:
        if not confirmed:
            return entries.PlateletsConfirmed(**self._made, count=None)
        if isinstance(self._suggested.platelets, NotAssessed):
            raise InputError(f"There is no platelet count to confirm: {self._suggested.platelets.reason}.")
        return entries.PlateletsConfirmed(**self._made, count=self._suggested.platelet_count)

    def judged(
        self, red_cell_ids: Iterable[int], verdict: entries.Verdict | None
    ) -> entries.CandidatesJudged:
        if not (ids := tuple(dict.fromkeys(red_cell_ids))):
            raise InputError("Select the red cells to judge.")
        for each in ids:
            field = self._film.field_of_red_cell(each) if 1 <= each < self._film.next_red_cell_id else None
            if not field or not field.red_cell_rows["counted"][each - field.first_red_cell_id]:
                raise InputError(f"This run counts no red cell {each}.")
        before, inclusions = self._decided.verdicts.keys(), self._suggested.inclusions
        judged_ids = before | ids if verdict else before - ids
        return entries.CandidatesJudged(
            **self._made,
            red_cell_ids=ids,
            verdict=verdict,
            looked_at=0 if isinstance(inclusions, NotAssessed) else inclusions.looked_at,
            candidates=len(judged_ids | candidate_ids(self._film, len(self._film.fields))),
        )

    def _grade(self, key: str, grade: int | None) -> entries.Grade | None:
        if not (finding := FINDINGS.get(key)):
            raise InputError(f"'{key}' is not a finding. Use one of {', '.join(FINDINGS)}.")
        if grade is None:
            return None
        if not 0 <= grade <= finding.highest_grade:
            raise InputError(f"Grade {finding.name} from 0 to {finding.highest_grade}.")
        red_cells = self._suggested.red_cells
        if isinstance(red_cells, NotAssessed) or not (share := red_cells.shapes.get(key)):
            return entries.Grade(grade=grade)
        seen = entries.SeenShare(count=share.count, red_cells=red_cells.assessed)
        return entries.Grade(grade=grade, suggested=share.grade, share=seen if grade == share.grade else None)

    def _check_unmarked(self, field_number: int, at_px: tuple[int, int]) -> None:
        field = next((each for each in self._film.pictured_fields if each.number == field_number), None)
        if not field or not all(0 <= at < side for at, side in zip(at_px, field.event.size_px, strict=True)):
            raise InputError("Mark a platelet inside one of the pictured fields.")
        marked_px = [(each.x_px, each.y_px) for each in field.platelets()]
        marked_px += [place for number, place in self._decided.added_platelets if number == field_number]
        if any(math.dist(at_px, other) * field.event.um_per_px < SAME_PLATELET_UM for other in marked_px):
            raise InputError("This platelet is marked already.")
