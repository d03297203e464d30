"""What in the table calls for a person's attention."""

from collections.abc import Iterable, Iterator

from smearscan.analysis.record.review_entries import CriticalTold
from smearscan.analysis.record.wording import ABNORMAL_LABELS, count_of
from smearscan.analysis.results.figures import Figure
from smearscan.analysis.results.platelet_estimate import PlateletEstimate
from smearscan.analysis.results.table import Row, Table

CLUMP = "platelet clump"


def findings_in(table: Table) -> list[str]:
    """Each begins with the figure that the table has."""
    rows = {row.key: row for row in table.rows if row.is_built_in}
    findings = [_seen(rows[label]) for label in ABNORMAL_LABELS if rows[label].count or rows[label].spares]
    if unidentified := rows["unidentified"].count:
        findings.append(f"{count_of(unidentified, 'unidentified')} in the count.")
    if (clumps := rows.get(CLUMP)) and (total := clumps.count + clumps.spares):
        findings.append(f"{count_of(total, CLUMP)} seen: a counter's platelet count may be too low.")
    return findings


def critical_results(table: Table, platelets: PlateletEstimate | None) -> dict[str, str]:
    """Sentences, by a key that stays the same while a result is past the same limit."""
    critical = dict(_past_limit("WBC", table.wbc, " ×10⁹/L"))
    for row in table.rows:
        critical.update(_past_limit(row.heading, row.percent, "%" if row.in_count else " per 100 leukocytes"))
        critical.update(_past_limit(row.heading, row.absolute, " ×10⁹/L"))
        # Where any such cell is critical, it does not matter that it came after the count was full.
        any_is_critical = any(
            each and each.critical and each.critical.above == 0 for each in (row.percent, row.absolute)
        )
        if any_is_critical and row.spares and not row.count:
            critical[f"{row.heading}, spare"] = _seen(row)
    if platelets:
        critical.update(_past_limit("Platelet estimate", platelets.figure, " ×10⁹/L"))
    return critical


def lapsed_critical(told: Iterable[CriticalTold], critical: dict[str, str]) -> list[str]:
    """Someone may be acting on what they were told, so its end is stated as plainly as it was."""
    still_critical = {_subject(key) for key in critical}
    return [
        f"No longer holds, though {each.whom} was told: {text}"
        for each in told
        for key, text in each.results.items()
        if _subject(key) not in still_critical
    ]


def _subject(key: str) -> str:
    return key.partition(", ")[0]


def _seen(row: Row) -> str:
    if not row.count:
        return f"{count_of(row.spares, row.key)} seen among the spare cells, outside the count."
    more = f", and {row.spares} more among the spare cells" if row.spares else ""
    return f"{count_of(row.count, row.key)} seen{more}."


def _past_limit(name: str, figure: Figure | None, unit: str) -> Iterator[tuple[str, str]]:
    if figure and figure.critical and figure.mark in ("LL", "HH"):
        side, limit = (
            ("below", figure.critical.below) if figure.mark == "LL" else ("above", figure.critical.above)
        )
        sentence = f"{name} {figure.text}{unit}, {side} the critical limit of {limit:g}."
        yield f"{name}, {unit.strip()}, {figure.mark}", sentence
