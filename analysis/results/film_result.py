"""What a run's red cells and platelets add up to. All of it is a suggestion until a person confirms it."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from smearscan.analysis.film.grades import GradeLimits
from smearscan.analysis.film.summary import (
    InclusionSummary,
    NotAssessed,
    PlateletSummary,
    RedCellSummary,
    summarise_inclusions,
    summarise_platelets,
    summarise_red_cells,
)
from smearscan.analysis.record.events import FIRST_FORMAT_WITH_FILM
from smearscan.analysis.record.film_record import FilmRecord
from smearscan.analysis.record.film_rows import STORED_SHAPES
from smearscan.analysis.record.review_entries import PlateletCount
from smearscan.analysis.record.run import RunRecord

NO_PLATELET_COUNT = PlateletCount(platelets=0, large=0, clumps=0, red_cells=0, area_um2=0)


@dataclass(frozen=True)
class FilmResult:
    red_cells: RedCellSummary | NotAssessed
    platelets: PlateletSummary | NotAssessed
    inclusions: InclusionSummary | NotAssessed
    platelet_count: PlateletCount = NO_PLATELET_COUNT  # with a reviewer's marks
    judged: bool = False  # a person has confirmed a parasite, or judged every candidate

    @property
    def tail_fields(self) -> int:
        return self.platelet_count.tail_fields

    @property
    def parasite_flag(self) -> str:
        found = self.inclusions
        if isinstance(found, NotAssessed) or not found.stands_out or self.judged:
            return ""
        return (
            f"{found.candidates:,} of the {found.looked_at:,} red cells looked at may hold a parasite or "
            "another body, which is more than the usual few. Look at them."
        )

    @property
    def flags(self) -> list[str]:
        return [self.parasite_flag] if self.parasite_flag else []


class _Measured(NamedTuple):
    diameter_um: float
    shape: str | None
    pallor: float


class _Counts(NamedTuple):
    red_cells: int  # in monolayer, as are the next three
    platelets: int
    large: int
    area_um2: float
    clumps: int
    looked_at: int
    candidates: int
    tail_fields: int


def size_is_known(run: RunRecord) -> bool:
    return run.started.protocol.get("um_per_px_from") != "the red cells"


def film_result(run: RunRecord) -> FilmResult:
    film, lab = run.film, run.lab
    if reason := _why_not_assessed(run):
        return FilmResult(NotAssessed(reason), NotAssessed(reason), NotAssessed(reason))
    counts = _counts(film, len(film.fields))
    marked = _with_marks(run, counts)
    return FilmResult(
        _red_cells(film, len(film.fields), tuple(lab.grade_limits.items()), size_is_known(run)),
        summarise_platelets(
            platelets=marked.platelets,
            large=marked.large,
            clumps=marked.clumps,
            red_cells=counts.red_cells,
            rbc_e12_per_l=run.blood_count.rbc_e12_per_l,
            factor=lab.factor_per_1000_red_cells(counts.red_cells, counts.area_um2),
        ),
        summarise_inclusions(candidates=counts.candidates, looked_at=counts.looked_at),
        marked,
        _is_judged(run),
    )


def _with_marks(run: RunRecord, counts: _Counts) -> PlateletCount:
    decided = run.review.film
    added_clumps = sum(mark.clump for mark in decided.added_platelets.values())
    platelets = counts.platelets + len(decided.added_platelets) - added_clumps
    large, clumps = counts.large, counts.clumps + added_clumps
    for platelet_id in decided.removed_platelets:
        field = run.film.field_of_platelet(platelet_id)
        for row in field.platelet_rows[platelet_id - field.first_platelet_id :][:1]:
            if row["counted"]:  # or an extension has taken a better picture of it since
                platelets -= not row["clump"]
                large -= int(row["large"])
                clumps -= int(row["clump"])
    return PlateletCount(
        platelets=platelets,
        large=large,
        clumps=clumps,
        red_cells=counts.red_cells,
        area_um2=counts.area_um2,
        tail_fields=counts.tail_fields,
    )


def _is_judged(run: RunRecord) -> bool:
    if not (verdicts := run.review.film.verdicts):
        return False
    return "parasite" in verdicts.values() or candidate_ids(run.film, len(run.film.fields)) <= verdicts.keys()


@lru_cache(maxsize=4)
def candidate_ids(film: FilmRecord, field_count: int) -> frozenset[int]:
    return frozenset(cell.id for cell in film.candidates())


def _why_not_assessed(run: RunRecord) -> str:
    if run.started.format_version < FIRST_FORMAT_WITH_FILM:
        return "the run was made by a release that counted leukocytes only"
    if not run.started.assesses_film:
        return "only leukocytes were asked for"
    return "" if run.film.fields else "no sharp field of the film was taken"


# Every change in review asks for the result again. The film changes only when it gains a field.
@lru_cache(maxsize=4)
def _counts(film: FilmRecord, field_count: int) -> _Counts:
    everywhere, platelets = film.counted_red_cell_rows(), film.counted_platelet_rows(monolayer_only=True)
    whole = everywhere[~everywhere["cut"]]
    return _Counts(
        red_cells=len(film.counted_red_cell_rows(monolayer_only=True)),
        platelets=int((~platelets["clump"]).sum()),
        large=int(platelets["large"].sum()),
        area_um2=sum(field.counted_area_um2 for field in film.fields if field.monolayer),
        clumps=int(film.counted_platelet_rows()["clump"].sum()),
        looked_at=len(whole),
        candidates=int(everywhere["inclusion"].sum()),
        tail_fields=sum(field.event.at_tail for field in film.fields),
    )


@lru_cache(maxsize=4)
def _red_cells(
    film: FilmRecord, field_count: int, limits: tuple[tuple[str, GradeLimits], ...], size_known: bool
) -> RedCellSummary | NotAssessed:
    rows = film.counted_red_cell_rows(monolayer_only=True)
    shapes = map(STORED_SHAPES.__getitem__, rows["shape"].tolist())
    cells = list(
        map(
            _Measured,
            rows["diameter_um"].tolist(),
            shapes,
            (rows["pallor_percent"] / 100).tolist(),
            strict=True,
        )
    )
    return summarise_red_cells(cells, dict(limits), size_known)
