"""A lab's own settings, which it types into `lab.yaml` beside its runs."""

import math
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from smearscan.analysis.errors import InputError
from smearscan.analysis.film.grades import USUAL_LIMITS, GradeLimits
from smearscan.analysis.labels import ALL_LABELS, COUNTED_LABELS, SUB_LABELS
from smearscan.analysis.record.film_findings import FINDINGS
from smearscan.analysis.record.journal import STORED
from smearscan.analysis.record.lab_grades import TypedLimits, grade_limits_of
from smearscan.analysis.record.lab_limits import CriticalLimits, Range, check_absolute, check_percent
from smearscan.analysis.record.wording import name_of
from smearscan.analysis.yaml_files import Strict, read_yaml

LAB_FILE = "lab.yaml"
# What editors and people make of that name. Passing one over would drop the critical limits in silence.
MISNAMED_FILES = ("lab.yml", "lab.yaml.txt", "lab.yml.txt", "Lab.yaml", "Lab.yml", "LAB.yaml", "LAB.YAML")
LEAST_PASS_PERCENT = 50  # no lab accepts a search that misses most cells
MOST_PLATELET_FACTOR = 100  # labs use 10 to 20, which is 10,000 to 20,000 per microlitre

_COUNTED = (*COUNTED_LABELS, *(word for word, label in SUB_LABELS.items() if label in COUNTED_LABELS))
ABSOLUTE_KEYS = ("wbc", *_COUNTED, "platelet")
PERCENT_KEYS = (*_COUNTED, "nrbc", "smudge")


def _plain(typed: str) -> str:
    """Labs write "Immature granulocytes" as readily as `immature_granulocyte`."""
    return " ".join(typed.lower().replace("_", " ").split()).removesuffix("s")


def _find(names: tuple[str, ...], typed: str) -> str | None:
    """By its key, or as the screen and the report name it."""

    def spellings(name: str) -> set[str]:
        return {_plain(name), _plain(FINDINGS[name].name if name in FINDINGS else name_of(name))}

    return next((name for name in names if _plain(typed) in spellings(name)), None)


def _one_of(names: tuple[str, ...], typed: str) -> str:
    if not (name := _find(names, typed)):
        raise ValueError(f"should name one of {', '.join(names)}, not '{typed}'.")
    return name


def _sub_label(typed: str, info: ValidationInfo) -> str:
    if info.context == STORED:
        return typed
    if _find(ALL_LABELS, typed):
        raise ValueError("is a built-in label. Choose another word.")
    return _find(tuple(SUB_LABELS), typed) or typed


AnyLabel = Annotated[str, AfterValidator(partial(_one_of, ALL_LABELS))]
AbsoluteKey = Annotated[str, AfterValidator(partial(_one_of, ABSOLUTE_KEYS))]
PercentKey = Annotated[str, AfterValidator(partial(_one_of, PERCENT_KEYS))]
Shape = Annotated[str, AfterValidator(partial(_one_of, tuple(USUAL_LIMITS)))]
SubLabel = Annotated[str, Field(min_length=1, max_length=60), AfterValidator(_sub_label)]
Comment = Annotated[str, Field(min_length=1, max_length=500)]


class LabSettings(Strict):
    """Ranges and critical limits belong to the lab, so there are none by default."""

    name: str = Field(default="", max_length=200)
    ranges: dict[AbsoluteKey, Range] = Field(default={})  # 10^9 per litre
    percent_ranges: dict[PercentKey, Range] = Field(default={})
    critical: dict[AbsoluteKey, CriticalLimits] = Field(default={})  # 10^9 per litre
    percent_critical: dict[PercentKey, CriticalLimits] = Field(default={})
    sub_labels: dict[SubLabel, AnyLabel] = Field(default={})  # the lab's word, and what it counts as
    comments: tuple[Comment, ...] = Field(default=(), max_length=200)  # offered to the signer
    location_pass_percent: float = Field(default=97, ge=0, le=100)
    grades: dict[Shape, TypedLimits] = Field(default={})  # where they differ from the defaults
    platelet_factor: float | None = Field(default=None, gt=0)  # 10^9 per litre, for one platelet a field
    platelet_field_um: float = Field(default=200, ge=50, le=1000)  # across; field number 20 at 100x

    @property
    def grade_limits(self) -> dict[str, GradeLimits]:
        return USUAL_LIMITS | {shape: grade_limits_of(typed) for shape, typed in self.grades.items()}

    def factor_per_1000_red_cells(self, red_cells: int, area_um2: float) -> float | None:
        """The factor for a field of the eyepiece, as one for a film with `red_cells` in `area_um2`."""
        if not (self.platelet_factor and area_um2):
            return None
        fields = area_um2 / (math.pi * (self.platelet_field_um / 2) ** 2)
        return self.platelet_factor * red_cells / 1000 / fields

    @property
    def all_sub_labels(self) -> dict[str, str]:
        """The lab's words in its own order, then the built-in ones."""
        return self.sub_labels | SUB_LABELS | self.sub_labels

    @field_validator("ranges", "percent_ranges", "critical", "percent_critical", "grades", mode="before")
    @classmethod
    def _once_each(cls, typed: Any) -> Any:
        known = (*ABSOLUTE_KEYS, *PERCENT_KEYS, *USUAL_LIMITS)
        names = [_find(known, key) for key in typed] if isinstance(typed, dict) else []
        if repeated := next((name for name in set(names) if name and names.count(name) > 1), None):
            raise ValueError(f"has two ranges for {repeated}. Keep one.")
        return typed

    @field_validator("ranges", "percent_ranges", "critical", "percent_critical")
    @classmethod
    def _in_our_units(cls, limits: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        check = check_absolute if info.field_name in ("ranges", "critical") else check_percent
        if info.context != STORED:
            for key, each in limits.items():
                check(key, each)
        return limits

    @field_validator("location_pass_percent")
    @classmethod
    def _no_fraction(cls, percent: float, info: ValidationInfo) -> float:
        if percent < LEAST_PASS_PERCENT and info.context != STORED:
            raise ValueError(f"is in percent, from {LEAST_PASS_PERCENT} to 100: write 97, not 0.97.")
        return percent

    @field_validator("platelet_factor")
    @classmethod
    def _not_per_microlitre(cls, factor: float | None) -> float | None:
        if factor and factor > MOST_PLATELET_FACTOR:
            raise ValueError(f"is in 10⁹/L, and {factor:g} is too high. 15,000 per µL is 15.")
        return factor


def load_lab(runs: Path) -> LabSettings | None:
    """The settings kept in a folder of runs, if there are any."""
    path = runs / LAB_FILE
    for other in (runs / name for name in MISNAMED_FILES):
        if other.is_file() and not (path.is_file() and path.samefile(other)):
            raise InputError(
                f"{other}: the lab's settings are read from {LAB_FILE} only. Rename or remove it."
            )
    if not path.exists():
        return None
    stat = path.stat()
    return _read_lab(path, (stat.st_mtime_ns, stat.st_size, stat.st_ino))


@lru_cache(maxsize=8)  # every look at a run asks for them
def _read_lab(path: Path, version: tuple[int, ...]) -> LabSettings:
    return read_yaml(path, keep_case_under="sub_labels").validate(LabSettings)
