"""A lab's own settings, which it types into `lab.yaml` beside its runs."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, field_validator

from smearscan.analysis.labels import ALL_LABELS, COUNTED_LABELS

LAB_FILE = "lab.yaml"


def _ordered(limits: tuple[float, float]) -> tuple[float, float]:
    if not 0 <= limits[0] <= limits[1]:
        raise ValueError("write a range as [low, high], from 0 up")
    return limits


def _word_of(words: tuple[str, ...], typed: Any) -> str:
    word = str(typed).strip().lower().replace(" ", "_")
    for spelling in (word, word.removesuffix("s")):
        if spelling in words:
            return spelling
    raise ValueError(f"'{typed}' is not one of {', '.join(words)}")


Range = Annotated[tuple[float, float], AfterValidator(_ordered)]
SubLabel = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]


class LabSettings(BaseModel):
    """Ranges belong to the lab, so there are none by default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    name: str = Field("", max_length=200)
    ranges: dict[str, Range] = {}  # 10^9 per litre, by label or "wbc"
    percent_ranges: dict[str, Range] = {}
    sub_labels: dict[SubLabel, str] = {}  # the lab's word, to the label that it counts as
    location_pass_percent: float = Field(97, ge=0, le=100)

    @field_validator("ranges")
    @classmethod
    def _known_ranges(cls, ranges: dict[str, Range]) -> dict[str, Range]:
        return _by_word(("wbc", *COUNTED_LABELS), ranges)

    @field_validator("percent_ranges")
    @classmethod
    def _known_percent_ranges(cls, ranges: dict[str, Range]) -> dict[str, Range]:
        if any(high > 100 for _, high in ranges.values()):
            raise ValueError("a percentage cannot be over 100")
        return _by_word(COUNTED_LABELS, ranges)

    @field_validator("sub_labels")
    @classmethod
    def _under_our_labels(cls, sub_labels: dict[str, str]) -> dict[str, str]:
        for name in sub_labels:
            if name.lower().replace(" ", "_") in ALL_LABELS:
                raise ValueError(f"'{name}' is a built-in label; choose another word")
        return {name: _word_of(ALL_LABELS, label) for name, label in sub_labels.items()}


def _by_word(words: tuple[str, ...], ranges: dict[str, Range]) -> dict[str, Range]:
    by_word: dict[str, Range] = {}
    for typed, limits in ranges.items():
        if (word := _word_of(words, typed)) in by_word:
            raise ValueError(f"'{typed}' has two ranges; remove one")
        by_word[word] = limits
    return by_word
