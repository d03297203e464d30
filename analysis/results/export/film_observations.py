"""Confirmed red-cell and platelet findings as coded observations."""

from collections.abc import Iterator
from dataclasses import replace

from smearscan.analysis.record.film_findings import FINDINGS
from smearscan.analysis.record.review_entries import (
    CandidatesJudged,
    FilmGraded,
    PlateletsConfirmed,
    WbcEntered,
)
from smearscan.analysis.record.run import RunRecord
from smearscan.analysis.record.wording import capitalised
from smearscan.analysis.results.confirmed_film import ConfirmedFilm, GradedFinding
from smearscan.analysis.results.export import codes
from smearscan.analysis.results.export.observations import Observation
from smearscan.analysis.results.figures import reported
from smearscan.analysis.results.platelet_estimate import Bounds, PlateletEstimate


def film_observations(run: RunRecord, film: ConfirmedFilm) -> Iterator[Observation]:
    """Whatever was once confirmed may have been sent, so it is withdrawn when it no longer holds."""
    entries = run.review.entries
    graded = [each.grades for each in entries if isinstance(each, FilmGraded)]
    counts = [each.count for each in entries if isinstance(each, PlateletsConfirmed) and each.count]
    once_given = {key for grades in graded for key, grade in grades.items() if grade}
    once_given |= {"platelet_clump" for count in counts if count.clumps}
    standing = {each.key: each for each in film.findings}
    yield from (_grade(key, standing.get(key)) for key in FINDINGS if key in once_given)
    if any(grade.share for grades in graded if (grade := grades.get("schistocyte"))):
        yield _schistocyte_percent(standing.get("schistocyte"))
    if any(
        isinstance(each, CandidatesJudged) and each.verdict not in (None, "dismissed") for each in entries
    ):
        inclusions = Observation(codes.INCLUSIONS_LOINC, "Red-cell inclusions", "")
        yield replace(inclusions, value=film.inclusions, mark="A") if film.inclusions else inclusions
    if counts:
        yield _per_1000(film.platelets)
        entered = (each.blood_count for each in entries if isinstance(each, WbcEntered))
        if run.lab.platelet_factor or any(each.rbc_e12_per_l for each in (run.started.blood_count, *entered)):
            yield _estimate(film.platelets)


def _grade(key: str, finding: GradedFinding | None) -> Observation:
    name = FINDINGS[key].name
    sent = Observation(codes.FINDING_LOINC.get(key, ""), capitalised(name), "", label=key, local_code=key)
    if not finding:
        return sent
    remark = finding.share_text and f"{finding.share_text} red cells"
    return replace(sent, value=finding.text, mark="A" if finding.grade else "N", remark=remark)


def _schistocyte_percent(finding: GradedFinding | None) -> Observation:
    sent = Observation("", "Schistocytes per 100 red cells", "%", local_code="schistocyte percent")
    if not finding or finding.percent is None:
        return sent
    return replace(sent, value=reported(finding.percent), ci95=finding.ci95)


def _per_1000(estimate: PlateletEstimate | None) -> Observation:
    name = "Platelets per 1,000 red cells"
    sent = Observation("", name, codes.PER_1000_RED_CELLS, local_code="platelets per 1000 red cells")
    if not estimate:
        return sent
    per_1000 = estimate.summary.per_1000_red_cells
    value = Bounds(int(per_1000), None) if estimate.lower_bound else reported(per_1000)
    return replace(sent, value=value, count=estimate.summary.counted)


def _estimate(estimate: PlateletEstimate | None) -> Observation:
    sent = Observation(codes.PLATELET_ESTIMATE_LOINC, "Platelet estimate", codes.PER_LITRE)
    if not estimate or not estimate.figure:
        return sent
    return replace(sent.giving(estimate.figure), value=estimate.value, remark=" ".join(estimate.details))
