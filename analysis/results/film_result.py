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
from smearscan.analysis.record.run import RunRecord


@dataclass(frozen=True)
class FilmResult:
    red_cells: RedCellSummary | NotAssessed
    platelets: PlateletSummary | NotAssessed
    inclusions: InclusionSummary | NotAssessed
    monolayer_um2: float = 0  # in which the platelets were counted
    tail_fields: int = 0  # that were looked at for clumps

    @property
    def parasite_flag(self) -> str:
        found = self.inclusions
        if isinstance(found, NotAssessed) or not found.stands_out:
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
        return FilmResult(*[NotAssessed(reason)] * 3)
    counts = _counts(film, len(film.fields))
    return FilmResult(
        _red_cells(film, len(film.fields), tuple(lab.grade_limits.items()), size_is_known(run)),
        summarise_platelets(
            platelets=counts.platelets,
            large=counts.large,
            clumps=counts.clumps,
            red_cells=counts.red_cells,
            rbc_e12_per_l=run.blood_count.rbc_e12_per_l,
            factor=lab.factor_per_1000_red_cells(counts.red_cells, counts.area_um2),
        ),
        summarise_inclusions(candidates=counts.candidates, looked_at=counts.looked_at),
        counts.area_um2,
        counts.tail_fields,
    )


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
        map(_Measured, rows["diameter_um"].tolist(), shapes, (rows["pallor_percent"] / 100).tolist())
    )
    return summarise_red_cells(cells, dict(limits), size_known)
