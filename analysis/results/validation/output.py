"""`validation.json` and `validation.html`. The page shows the figures of the JSON, and its plots."""

import json
from dataclasses import asdict
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from smearscan.analysis.errors import InputError
from smearscan.analysis.labels import ALL_LABELS
from smearscan.analysis.record import wording
from smearscan.analysis.record.files import write_atomically
from smearscan.analysis.results.templating import page_templates
from smearscan.analysis.results.validation import plots, verdict
from smearscan.analysis.results.validation.comparison import suggestions_kept
from smearscan.analysis.results.validation.pairing import Slide
from smearscan.analysis.results.validation.study import Study

PAGE_FILE = "validation.html"
DATA_FILE = "validation.json"
FORMAT_VERSION = 1
VERDICT_WORDS = {"pass": "Pass", "fail": "Fail", "inconclusive": "Inconclusive", "not_tested": "Not tested"}


def write_validation(study: Study, folder: Path) -> None:
    summary = summary_of(study)
    page = _render(study, summary)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # A file's name may hold bytes that are not Unicode.
        write_atomically(folder / PAGE_FILE, page.encode(errors="backslashreplace"))
        write_atomically(folder / DATA_FILE, json.dumps(_rounded(summary), indent=2, allow_nan=False) + "\n")
    except OSError as error:
        raise InputError(
            f"{folder}: the comparison could not be written: {error.strerror}. Name a folder that you may "
            "write to, and close any earlier comparison that is open."
        ) from error


def summary_of(study: Study) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "software_version": version("smearscan"),
        "created_at": datetime.now().astimezone().isoformat(timespec="seconds"),
        "lab": study.lab_name,
        "manual_file": study.manual_file,
        "methods": study.methods,
        "simulated": study.simulated,
        "verdict": study.verdict,
        "reasons": study.reasons,
        "limitations": study.limitations,
        "notes": study.notes,
        "samples": len(study.slides),
        "samples_needed": verdict.MIN_SLIDES,
        "classes": {label: _class_summary(study, label) for label in study.comparisons},
        "abnormal_slides": {name: asdict(detection) for name, detection in study.detections.items()},
        "suggestions_kept": asdict(suggestions_kept(study.slides, ALL_LABELS)),
        "slides": [_slide_summary(study, index, slide) for index, slide in enumerate(study.slides)],
        "left_out": [asdict(each) for each in study.left_out],
    }


def _class_summary(study: Study, label: str) -> dict[str, Any]:
    comparison = study.comparisons[label]
    parts = {
        "passing_bablok": comparison.passing_bablok,
        "bland_altman": comparison.bland_altman,
        "within_binomial_limits": comparison.within_binomial_limits,
        "repeatability": comparison.repeatability,
        "suggestions_kept": suggestions_kept(study.slides, (label,)),
    }
    return {
        **asdict(study.judgements[label]),
        "manual_mean": float(comparison.manual_percent.mean()),
        "smearscan_mean": float(comparison.smearscan_percent.mean()),
        "correlation": comparison.correlation,
        **{name: asdict(part) if part else None for name, part in parts.items()},
    }


def _slide_summary(study: Study, index: int, slide: Slide) -> dict[str, Any]:
    points = {label: comparison.points[index] for label, comparison in study.comparisons.items()}
    return {
        "sample": slide.scan.sample,
        "run": slide.scan.folder,
        "repeats": [scan.folder for scan in slide.scans[1:]],
        "signed": slide.scan.signed,
        "manual_counted": sum(count.counted for count in slide.counts),
        "smearscan_counted": slide.scan.counted,
        "manual": {label: point.manual.percent for label, point in points.items()},
        "smearscan": {label: point.smearscan.percent for label, point in points.items()},
        "outside_limits": [label for label, point in points.items() if not point.within_limits],
    }


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(each) for each in value]
    return round(value, 4) + 0.0 if isinstance(value, float) else value  # adding 0 clears a negative zero


def _figure(value: float | None, digits: int = 1) -> str:
    return "–" if value is None else f"{value:z.{digits}f}".replace("-", "−")


def _span(limits: tuple[float, float] | None, digits: int = 1) -> str:
    return " to ".join(_figure(limit, digits) for limit in limits) if limits else "no interval"


def _render(study: Study, summary: dict[str, Any]) -> str:
    templates = page_templates(Path(__file__).parent / "templates")
    templates.filters.update(heading=wording.heading_of, figure=_figure, span=_span)
    templates.globals.update(plots=plots, rules=verdict, words=VERDICT_WORDS)
    return templates.get_template("validation.html").render(comparisons=study.comparisons, **summary)
