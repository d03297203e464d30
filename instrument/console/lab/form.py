"""The lab's settings as the boxes of a form, and back."""

import re
from dataclasses import astuple
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from smearscan.analysis.errors import InputError
from smearscan.analysis.film.grades import USUAL_LIMITS
from smearscan.analysis.record.lab import ABSOLUTE_KEYS, PERCENT_KEYS, LabSettings
from smearscan.analysis.record.lab_grades import grade_limits_of

LIMIT_TABLES = {
    "ranges": ("Range", ABSOLUTE_KEYS),
    "critical": ("Critical limit", ABSOLUTE_KEYS),
    "percent_ranges": ("Range, %", PERCENT_KEYS),
    "percent_critical": ("Critical limit, %", PERCENT_KEYS),
}
TITLES = {name: title for name, (title, _) in LIMIT_TABLES.items()} | {
    "name": "Name",
    "sub_labels": "Sub-label",
    "comments": "Stock comment",
    "grades": "Grade limits",
}
NUMBERS = {
    "location_pass_percent": "Pass mark",
    "platelet_factor": "Platelet factor",
    "platelet_field_um": "Field diameter",
}
TITLES |= NUMBERS


class LabForm(BaseModel):
    """Every box as it was typed."""

    name: str
    limits: dict[str, dict[str, tuple[str, str]]]  # by table and class: the low box and the high one
    sub_labels: list[tuple[str, str]]
    comments: list[str]
    grades: dict[str, tuple[str, str, str]]  # by shape: 1+ from, 2+ from, 3+ over
    location_pass_percent: str
    platelet_factor: str
    platelet_field_um: str

    @classmethod
    def of(cls, lab: LabSettings) -> Self:
        def boxes(limits: Any) -> tuple[str, str]:
            low, high = limits if isinstance(limits, tuple) else (limits.below, limits.above)
            return _shown(low), _shown(high)

        return cls(
            name=lab.name,
            limits={
                table: {key: boxes(getattr(lab, table).get(key, (None, None))) for key in keys}
                for table, (_, keys) in LIMIT_TABLES.items()
            },
            sub_labels=list(lab.sub_labels.items()),
            comments=list(lab.comments),
            grades={shape: tuple(map(_shown, astuple(limits))) for shape, limits in lab.grade_limits.items()},
            **{name: _shown(getattr(lab, name)) for name in NUMBERS},
        )

    def settings(self) -> LabSettings:
        sub_labels = [(word.strip(), label) for word, label in self.sub_labels if word.strip()]
        if len({word.lower() for word, _ in sub_labels}) < len(sub_labels):
            raise InputError("A sub-label is listed twice. Keep one.")
        typed = {table: self._limits(table) for table in LIMIT_TABLES} | {
            "name": self.name,
            "sub_labels": dict(sub_labels),
            "comments": [comment for comment in self.comments if comment.strip()],
            "grades": self._grades(),
            **{name: _number(getattr(self, name), title) for name, title in NUMBERS.items()},
        }
        try:
            return LabSettings.model_validate(
                {key: value for key, value in typed.items() if value is not None}
            )
        except ValidationError as failure:
            error = failure.errors()[0]
            table, *keys = error["loc"]
            where = ", ".join([TITLES[str(table)], *(key for key in keys[:1] if isinstance(key, str))])
            shape = error["msg"].split(" ", 1)[-1] + "."  # "Input should be ..." without its first word
            raise InputError(f"{where} {error.get('ctx', {}).get('error') or shape}") from None

    def _limits(self, table: str) -> dict[str, Any]:
        limits: dict[str, Any] = {}
        for key, boxes in self.limits.get(table, {}).items():
            where = f"{TITLES[table]}, {key}"
            low, high = (_number(box, where) for box in boxes)
            if low is None and high is None:
                continue
            if table.endswith("critical"):
                limits[key] = {"below": low, "above": high}
            elif low is None or high is None:
                raise InputError(f"{where}: give both ends, or neither.")
            else:
                limits[key] = low, high
        return limits

    def _grades(self) -> dict[str, tuple[float, ...]]:
        """Those that differ from the defaults, to which a row of empty boxes goes back."""
        grades = {}
        for shape, boxes in self.grades.items():
            where = f"{TITLES['grades']}, {shape}"
            figures = [_number(box, where) for box in boxes]
            limits = tuple(each for each in figures if each is not None)
            if limits and None in figures[1:]:
                raise InputError(f"{where}: give the limits of both 2+ and 3+.")
            if limits and grade_limits_of(limits) != USUAL_LIMITS.get(shape):
                grades[shape] = limits
        return grades


def _shown(value: float | None) -> str:
    return "" if value is None else repr(float(value)).removesuffix(".0")


def _number(typed: str, where: str) -> float | None:
    if not (typed := typed.strip()):
        return None
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", typed):
        raise InputError(f"{where}: the comma in {typed} may mark thousands. 4000 per µL is 4.")
    try:
        return float(typed.replace(",", "."))
    except ValueError:
        raise InputError(f"{where}: '{typed[:20]}' is not a number. Leave out any unit.") from None
