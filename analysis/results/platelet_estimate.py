"""A count of platelets as an estimate, judged by the lab's limits and put in words."""

from dataclasses import dataclass, replace

from smearscan.analysis.film.summary import NotAssessed, PlateletSummary, summarise_platelets
from smearscan.analysis.record.review_entries import PlateletCount
from smearscan.analysis.record.run import RunRecord
from smearscan.analysis.record.wording import count_of
from smearscan.analysis.results.figures import Figure, absolute_figure


@dataclass(frozen=True)
class Bounds:
    """A value that is known only to lie from `low` to `high`, or with no `high` to be at least `low`."""

    low: int
    high: int | None

    def __str__(self) -> str:
        return f"at least {self.low}" if self.high is None else f"{self.low} to {self.high}"


@dataclass(frozen=True)
class PlateletEstimate:
    summary: PlateletSummary
    value: int | Bounds | None  # 10^9 per litre. None without an RBC or the lab's factor
    figure: Figure | None
    lower_bound: bool
    tail_unseen: bool  # neither the scan nor a person has looked there for clumps
    basis: str

    @property
    def headline(self) -> str:
        if self.figure:
            return f"Estimate: {self.figure.text} ×10⁹/L"
        return f"{'At least ' * self.lower_bound}{self.summary.per_1000_red_cells:.1f} per 1,000 red cells"

    @property
    def details(self) -> list[str]:
        summary = self.summary
        seen = f"{count_of(summary.counted, 'platelet')} ({summary.large} large)"
        lines = [f"{seen} among {summary.red_cells:,} red cells{self.basis}."]
        if summary.estimate_ci95 is None:
            lines.append("An estimate in 10⁹/L needs the counter’s RBC or the lab’s factor.")
        elif summary.too_few:
            lines.append("Too few were seen for a single figure.")
        elif not self.lower_bound:
            lines.append("95% limits {:.0f} to {:.0f}.".format(*summary.estimate_ci95))
        if self.lower_bound:
            lines.append("Clumps were seen, so the true count may be higher.")
        elif self.tail_unseen:
            lines.append("The film’s tail was not searched for clumps, which can hide platelets.")
        return lines


def estimate_of(run: RunRecord, count: PlateletCount, clumped: bool) -> PlateletEstimate | NotAssessed:
    """`clumped` tells of clumps that were seen elsewhere than in the count."""
    rbc = run.blood_count.rbc_e12_per_l
    factor = run.lab.factor_per_1000_red_cells(count.red_cells, count.area_um2)
    summary = summarise_platelets(
        **count.model_dump(exclude={"area_um2", "tail_fields"}), rbc_e12_per_l=rbc, factor=factor
    )
    if isinstance(summary, NotAssessed):
        return summary
    lower_bound, scale = clumped or summary.lower_bound, rbc or factor
    tail_unseen = not count.tail_fields and "platelet_clump" not in run.review.film.grades
    if scale is None or summary.estimate_ci95 is None:
        return PlateletEstimate(summary, None, None, lower_bound, tail_unseen, "")
    likeliest = round(summary.per_1000_red_cells * scale)
    low, high = map(round, summary.estimate_ci95) if summary.too_few else (likeliest, likeliest)
    value = Bounds(low, None) if lower_bound else Bounds(low, high) if summary.too_few else likeliest
    figure = replace(absolute_figure(likeliest, "platelet", run.lab), text=str(value))
    if lower_bound and figure.mark not in ("H", "HH"):  # clumping mimics a low count
        figure = replace(figure, mark="")
    basis = f", at an RBC of {rbc:g} ×10¹²/L" if rbc else ", by the lab’s factor"
    return PlateletEstimate(summary, value, figure, lower_bound, tail_unseen, basis)
