"""The table of results as coded observations."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from smearscan.analysis.record.lab_limits import Range
from smearscan.analysis.record.review_entries import WbcEntered
from smearscan.analysis.record.run import RunRecord
from smearscan.analysis.results.confirmed_film import SUB_LABEL_FINDINGS
from smearscan.analysis.results.differential import Result
from smearscan.analysis.results.export import codes
from smearscan.analysis.results.figures import Figure
from smearscan.analysis.results.platelet_estimate import Bounds
from smearscan.analysis.results.table import Row, kinds_ever_given

PRESENT = "present"


@dataclass(frozen=True)
class Observation:
    loinc: str  # empty where we know of none
    name: str
    unit: str
    value: float | str | Bounds | None = None  # None withdraws what an earlier export may have sent
    limits: Range | None = None
    mark: str = ""
    label: str = ""
    sub_label: str = ""
    count: int | None = None
    ci95: tuple[float, float] | None = None
    local_code: str = ""  # in place of the sub-label, where there is no LOINC code
    remark: str = ""

    @property
    def code(self) -> str:
        return (
            self.loinc or self.local_code or f"{self.sub_label}{' absolute' * (self.unit == codes.PER_LITRE)}"
        )

    @property
    def note(self) -> str:
        return f"95% limits {self.ci95[0]:.1f} to {self.ci95[1]:.1f}%" if self.ci95 else self.remark

    def giving(self, figure: Figure | None) -> Observation:
        if figure is None:
            return replace(self, count=None, ci95=None)
        return replace(self, value=figure.value, limits=figure.limits, mark=figure.mark)


def observations_of(run: RunRecord, result: Result) -> list[Observation]:
    """A lab system keeps a result until it is told otherwise, so what no longer holds is withdrawn."""
    given = kinds_ever_given(run)
    had_leukocytes = result.counted or run.review.corrections
    rows = [row for row in result.table.rows if row.assessed or (row.label, row.sub_label) in given]
    rows = rows if had_leukocytes else []
    sent = [Observation(codes.CELLS_COUNTED_LOINC, "Leukocytes counted", "{cells}", result.counted)]
    sent += [each for row in rows for each in _per_100(row)]

    entered = [each.blood_count for each in run.review.entries if isinstance(each, WbcEntered)]
    wbc_counts = [each for each in (run.started.blood_count, *entered) if each.wbc_e9_per_l]
    if not (wbc_counts and rows):
        return sent
    if any(each.already_corrected for each in wbc_counts) or any(row.label == "nrbc" for row in rows):
        is_corrected = run.blood_count.already_corrected or "nrbc" not in result.unassessed
        wbc = Observation(codes.CORRECTED_WBC_LOINC, "Corrected WBC", codes.PER_LITRE)
        sent.append(wbc.giving(result.table.wbc if is_corrected else None))
    return sent + [_absolute(row) for row in rows if row.in_count]


def _per_100(row: Row) -> Iterator[Observation]:
    name = f"{row.heading} per 100 leukocytes"
    tally = Observation("", name, codes.PER_100, label=row.label, sub_label=row.sub_label, count=row.count)
    if row.in_count:
        loinc = codes.COUNTED_LOINC[row.key][0] if row.is_built_in else ""
        yield replace(tally, loinc=loinc, unit="%", ci95=row.ci95).giving(row.percent)
    elif not row.is_built_in:
        yield tally.giving(row.percent)
    elif row.key in codes.TALLIED_LOINC:
        yield replace(tally, loinc=codes.TALLIED_LOINC[row.key]).giving(row.percent)
    elif row.key in SUB_LABEL_FINDINGS:  # never "absent": these were only met in passing
        loinc = codes.FINDING_LOINC[SUB_LABEL_FINDINGS[row.key]]
        presence = replace(tally, loinc=loinc, name=row.heading, unit="")
        seen = row.count + row.spares
        yield replace(presence, value=PRESENT if seen else None, count=seen or None)


def _absolute(row: Row) -> Observation:
    loinc, name = codes.COUNTED_LOINC[row.key][1] if row.is_built_in else "", f"{row.heading}, absolute"
    return Observation(loinc, name, codes.PER_LITRE, label=row.label, sub_label=row.sub_label).giving(
        row.absolute
    )
