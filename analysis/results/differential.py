"""The result of a run: what its cells add up to, how it stands, and what calls for a look."""

from dataclasses import dataclass

from smearscan.analysis.record.events import FlagRaised
from smearscan.analysis.record.run import RunRecord
from smearscan.analysis.results.confirmed_film import ConfirmedFilm, confirmed_film
from smearscan.analysis.results.film_result import FilmResult, film_result
from smearscan.analysis.results.findings import critical_results, findings_in, lapsed_critical
from smearscan.analysis.results.outcome import (
    Standing,
    State,
    low_count_statement,
    needs_release,
    outcome_of,
    standing_of,
)
from smearscan.analysis.results.table import Row, Table, table_of
from smearscan.analysis.results.tally import tally_of


@dataclass(frozen=True)
class Share:
    """One class's part of the count."""

    count: int
    percent: float
    ci95: tuple[float, float]
    absolute_e9_per_l: float | None
    sub_labels: dict[str, int]


@dataclass(frozen=True)
class Result:
    status: State
    reason: str
    standing: Standing
    needs_release: bool  # to go out as final
    low_count: str  # a sentence, or empty
    counted: int
    counted_ids: frozenset[int]
    spare_ids: frozenset[int]  # every cell past the last one counted, leukocyte or not
    table: Table
    differential: dict[str, Share]
    others: dict[str, int]  # met on the way to the last counted cell
    others_per_100: dict[str, float]
    unassessed: tuple[str, ...]  # labels that the method cannot give and no reviewer has
    wbc_e9_per_l: float | None  # as entered
    corrected_wbc_e9_per_l: float | None
    rbc_e12_per_l: float | None
    film: FilmResult  # the machine's suggestions
    unseen_ids: tuple[int, ...]  # flagged cells that stand in the way of a signature
    flags: tuple[str, ...]
    settled_flags: tuple[str, ...]  # those that doubted labels for which a signer now vouches
    critical: dict[str, str]
    untold: tuple[str, ...]  # critical results of which nobody is recorded as told
    seconds: float
    confirmed: ConfirmedFilm

    @property
    def open_flags(self) -> list[str]:
        return [flag for flag in self.flags if flag not in self.settled_flags]

    @property
    def reported_flags(self) -> list[str]:
        """Without the machine's suspicion of parasites, which only a person's confirmation may send out."""
        return [flag for flag in self.open_flags if flag not in self.film.flags]


def result_of(run: RunRecord) -> Result:
    tally = tally_of(run)
    table, counted = table_of(run, tally), tally.counted
    status, reason = outcome_of(run, counted)
    classes = [row for row in table.rows if not row.sub_label]
    others = [row for row in classes if not row.in_count]
    confirmed = confirmed_film(run, table)
    raised, critical = run.of(FlagRaised), critical_results(table, confirmed.platelets)
    told = {key for each in run.review.told for key in each.results}
    film = film_result(run)
    flags = [*lapsed_critical(run.review.told, critical), *confirmed.flags, *findings_in(table), *film.flags]
    if run.lab.critical.keys() - {"platelet"} and counted and run.blood_count.wbc_e9_per_l is None:
        flags.append("No WBC count was entered, so the critical limits in 10⁹/L were not checked.")
    flags += [flag.message for flag in raised]
    if run.lab_problem and not run.review.was_ever_signed:
        flags.append(f"The lab's ranges and critical limits could not be read. {run.lab_problem}")
    return Result(
        status=status,
        reason=reason,
        standing=standing_of(run, status, counted),
        needs_release=needs_release(run, status, counted),
        low_count="" if status == "running" else low_count_statement(counted),
        counted=counted,
        counted_ids=tally.counted_ids,
        spare_ids=tally.spare_ids,
        table=table,
        differential={row.label: _share(row, table, counted) for row in classes if row.in_count},
        others={row.label: row.count for row in others},
        others_per_100={row.label: row.percent.value if row.percent else 0.0 for row in others},
        unassessed=tuple(row.label for row in classes if not row.assessed),
        wbc_e9_per_l=run.blood_count.wbc_e9_per_l,
        corrected_wbc_e9_per_l=table.wbc.value if table.wbc else None,
        rbc_e12_per_l=run.blood_count.rbc_e12_per_l,
        film=film,
        unseen_ids=tuple(cell.id for cell in run.cells if run.needs_review(cell)),
        flags=tuple(dict.fromkeys(flags)),
        settled_flags=tuple(flag.message for flag in raised if flag.doubts_labels and run.signed),
        critical=critical,
        untold=tuple(text for key, text in critical.items() if key not in told),
        seconds=run.last_t_s - run.started.t_s,
        confirmed=confirmed,
    )


def sub_label_counts(table: Table, label: str) -> dict[str, int]:
    return {
        row.sub_label: row.count for row in table.rows if row.label == label and row.sub_label and row.count
    }


def _share(row: Row, table: Table, counted: int) -> Share:
    return Share(
        count=row.count,
        percent=100 * row.count / counted if counted else 0.0,
        ci95=row.ci95,
        absolute_e9_per_l=row.absolute.value if row.absolute else None,
        sub_labels=sub_label_counts(table, row.label),
    )
