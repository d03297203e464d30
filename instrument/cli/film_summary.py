"""Red cells, platelets and possible parasites as the terminal shows them."""

from smearscan.analysis.film.summary import InclusionSummary, NotAssessed, PlateletSummary, RedCellSummary
from smearscan.analysis.record.film_findings import FINDINGS
from smearscan.analysis.record.wording import count_of
from smearscan.analysis.results.film_result import FilmResult


def film_lines(film: FilmResult) -> list[str]:
    red_cells, platelets, inclusions = film.red_cells, film.platelets, film.inclusions
    if isinstance(red_cells, NotAssessed) and red_cells == platelets == inclusions:
        return [f"Red cells and platelets: not assessed, as {red_cells.reason}."]
    parts = {
        "Red cells": red_cells if isinstance(red_cells, NotAssessed) else _red_cells(red_cells),
        "Platelets": platelets if isinstance(platelets, NotAssessed) else _platelets(platelets, film),
        "Parasites": inclusions if isinstance(inclusions, NotAssessed) else _inclusions(inclusions),
    }
    lines = ["Suggested, until a person confirms it in the console:"]
    for name, part in parts.items():
        first, *rest = [f"Not assessed: {part.reason}."] if isinstance(part, NotAssessed) else part
        lines += [f"{name:11}{first}", *(f"{'':11}{line}" for line in rest)]
    return lines


def _red_cells(summary: RedCellSummary) -> list[str]:
    size = summary.size
    graded = [
        f"{FINDINGS[shape].name.capitalize()} {share.grade}+ ({share.percent:.1f}%)."
        for shape, share in summary.shapes.items()
        if share.grade
    ]
    return [
        f"{summary.assessed:,} assessed. {'' if graded else 'No shape reaches a grade.'}".rstrip(),
        *graded,
        f"Size not assessed: {size.reason}."
        if isinstance(size, NotAssessed)
        else f"Diameter {size.mean_um:.1f} um, with a spread of {size.cv_percent:.0f}%.",
        *summary.notes,
    ]


def _platelets(summary: PlateletSummary, film: FilmResult) -> list[str]:
    seen = f"{summary.counted:,} seen, {summary.large:,} of them large"
    lines = [f"{seen}: {summary.per_1000_red_cells:.0f} per 1,000 red cells.", _estimate(summary)]
    if summary.clumps:
        return [*lines, f"{count_of(summary.clumps, 'clump')} seen, so the true number may be higher."]
    if film.tail_fields:
        return [*lines, f"No clump seen, here or in {count_of(film.tail_fields, 'field')} of the tail."]
    return [*lines, "No clump seen, but the tail was not looked at."]


def _estimate(summary: PlateletSummary) -> str:
    if summary.estimate_ci95 is None:
        return "For an estimate in 10^9/L, give --rbc or enter the RBC in the console."
    interval = "95% interval {:.0f} to {:.0f}".format(*summary.estimate_ci95)
    if summary.estimate_e9_per_l is None:
        return f"Too few seen for an estimate: {interval} x 10^9/L."
    at_least = "at least " * summary.lower_bound
    return f"Estimate: {at_least}{summary.estimate_e9_per_l:.0f} x 10^9/L ({interval})."


def _inclusions(summary: InclusionSummary) -> list[str]:
    if not summary.candidates:
        return [
            f"{summary.looked_at:,} red cells looked at, and none marked. That cannot rule parasites out."
        ]
    marked = (
        f"{summary.candidates:,} of {summary.looked_at:,} red cells looked at may hold one, or another body."
    )
    return [marked] if summary.stands_out else [marked, "So few neither show parasites nor rule them out."]
