"""What a person has confirmed of the red cells and platelets. Nothing else of them is reported or sent."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from smearscan.analysis.binomial import exact_interval
from smearscan.analysis.film.summary import SCHISTOCYTE_RED_CELLS, NotAssessed
from smearscan.analysis.record.film_findings import FINDINGS, Part
from smearscan.analysis.record.review_entries import Grade
from smearscan.analysis.record.review_film import FilmDecisions
from smearscan.analysis.record.run import RunRecord
from smearscan.analysis.record.wording import capitalised, count_of
from smearscan.analysis.results.platelet_estimate import PlateletEstimate, estimate_of
from smearscan.analysis.results.table import Table

NOT_RULED_OUT = "A search of this size cannot rule out malaria."
SUB_LABEL_FINDINGS = {"platelet clump": "platelet_clump", "giant platelet": "giant_platelet"}


@dataclass(frozen=True)
class GradedFinding:
    key: str
    part: Part
    name: str
    grade: int
    text: str
    percent: float | None = None  # of red cells, where the suggested grade was accepted
    ci95: tuple[float, float] | None = None
    red_cells: int = 0

    @property
    def share_text(self) -> str:
        return "" if self.percent is None else f"{self.percent:.1f}% of {self.red_cells:,}"


@dataclass(frozen=True)
class ConfirmedFilm:
    findings: tuple[GradedFinding, ...]
    platelets: PlateletEstimate | None
    inclusions: str  # what judged red cells hold; empty if none was confirmed
    dismissed: str  # a sentence, once every candidate has been dismissed
    has_parasites: bool

    def of(self, part: Part) -> list[GradedFinding]:
        return [each for each in self.findings if each.part == part]

    @property
    def has_red_cells(self) -> bool:
        return bool(self.of("red_cells") or self.inclusions or self.dismissed)

    @property
    def ungraded(self) -> str:
        """So that silence on a finding is not read as its absence."""
        if self.of("red_cells"):
            return "Red-cell findings that are not named were not assessed."
        return "Red-cell size and shape: not assessed."

    @property
    def has_any(self) -> bool:
        return bool(self.findings or self.platelets or self.has_red_cells)

    @property
    def flags(self) -> list[str]:
        auer_rods = any(each.key == "auer" and each.grade for each in self.findings)
        return [self.inclusions] * self.has_parasites + ["Auer rods seen."] * auer_rods

    def summary(self) -> dict[str, Any]:
        """For `result.json`."""
        estimate = self.platelets
        return {
            "grades": {each.key: each.grade for each in self.findings},
            "platelets": estimate and estimate.headline,
            "parasites": self.inclusions or self.dismissed or None,
        }


def confirmed_film(run: RunRecord, table: Table) -> ConfirmedFilm:
    film = run.review.film
    grades, estimate = dict(film.grades), None
    if film.platelets:
        if film.platelets.clumps:
            grades["platelet_clump"] = Grade(grade=1)
        estimate = estimate_of(run, film.platelets, clumps_seen_apart(run, table))
    # One that was set aside from the count was seen, whatever the grade says.
    grades |= {key: Grade(grade=1) for key in _seen_in_passing(table) if key in grades}
    return ConfirmedFilm(
        findings=tuple(_graded(key, grades[key]) for key in FINDINGS if key in grades),
        platelets=None if isinstance(estimate, NotAssessed) else estimate,
        inclusions=inclusions_in_words(film),
        dismissed=dismissed_in_words(film),
        has_parasites="parasite" in film.verdicts.values(),
    )


def clumps_seen_apart(run: RunRecord, table: Table) -> bool:
    """Among the captured cells, or by a person."""
    graded = run.review.film.grades.get("platelet_clump")
    return bool(graded and graded.grade) or "platelet_clump" in _seen_in_passing(table)


def _seen_in_passing(table: Table) -> list[str]:
    rows = (row for row in table.rows if row.is_built_in and row.count + row.spares)
    return [SUB_LABEL_FINDINGS[row.key] for row in rows if row.key in SUB_LABEL_FINDINGS]


def _graded(key: str, given: Grade) -> GradedFinding:
    finding, share = FINDINGS[key], given.share
    words = key, finding.part, finding.name, given.grade, finding.grade_text(given.grade)
    if not share or (key == "schistocyte" and share.red_cells < SCHISTOCYTE_RED_CELLS):
        return GradedFinding(*words)
    percent = 100 * share.count / share.red_cells
    return GradedFinding(*words, percent, exact_interval(share.count, share.red_cells), share.red_cells)


def inclusions_in_words(film: FilmDecisions) -> str:
    tally: Counter[str] = Counter(film.verdicts.values())
    held = [
        f"{words} in {count_of(tally[verdict], 'red cell')}"
        for verdict, words in (("parasite", "parasites"), ("inclusion", "other inclusions"))
        if tally[verdict]
    ]
    if not held:
        return ""
    # The candidates that nobody judged may hold more, so this is no measure of parasitaemia.
    more = " Others may hold them too." if len(film.verdicts) < film.candidates else ""
    return f"{capitalised(' and '.join(held))}, of {film.looked_at:,} searched.{more}"


def dismissed_in_words(film: FilmDecisions) -> str:
    if set(film.verdicts.values()) != {"dismissed"} or len(film.verdicts) < film.candidates:
        return ""
    suspects = count_of(len(film.verdicts), "suspect cell")
    return (
        f"{film.looked_at:,} red cells were searched for parasites, and {suspects} dismissed. {NOT_RULED_OUT}"
    )
