"""A lab's ranges and critical limits, and the checks that they were typed in our units."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, NonNegativeFloat, model_validator

from smearscan.analysis.yaml_files import Strict

# In 10^9 per litre. These lie above any range for newborns, whose WBC reaches about 35, and below the
# same ranges typed per microlitre.
HIGHEST_NORMAL = {"wbc": 50, "neutrophil": 35, "segmented": 35, "lymphocyte": 20, "platelet": 700}
HIGHEST_NORMAL_OF_OTHERS = 8
HIGHEST_CRITICAL = {"platelet": 3000}
HIGHEST_CRITICAL_OF_OTHERS = 400
# Healthy blood has more than 1% of these, so a limit of 1 or less is a fraction.
COMMON_CELLS = ("neutrophil", "segmented", "lymphocyte", "monocyte")


def _pair(typed: Any) -> Any:
    if not isinstance(typed, list | tuple) or len(typed) != 2:
        raise ValueError("should be two numbers in brackets, with a point for decimals, such as [0.2, 1].")
    return typed


def _ordered(limits: tuple[float, float]) -> tuple[float, float]:
    if not 0 <= limits[0] <= limits[1]:
        raise ValueError("should be [low, high], from 0 up.")
    return limits


Range = Annotated[tuple[float, float], BeforeValidator(_pair), AfterValidator(_ordered)]


class CriticalLimits(Strict):
    """Someone must be told at once of a value that lies past either."""

    below: NonNegativeFloat | None = None
    above: NonNegativeFloat | None = None

    @model_validator(mode="after")
    def _leaves_a_gap(self) -> Self:
        if self.below is None and self.above is None:
            raise ValueError("needs `below`, `above` or both, such as {below: 0.5}.")
        if self.below is not None and self.above is not None and self.below > self.above:
            raise ValueError("should have `below` lower than `above`.")
        return self


def check_absolute(key: str, limits: Range | CriticalLimits) -> None:
    highest_normal = HIGHEST_NORMAL.get(key, HIGHEST_NORMAL_OF_OTHERS)
    if isinstance(limits, CriticalLimits):
        highest_critical = HIGHEST_CRITICAL.get(key, HIGHEST_CRITICAL_OF_OTHERS)
        bounded = [(limits.below, highest_normal), (limits.above, highest_critical)]
    else:
        bounded = [(limits[1], highest_normal)]
    for value, highest in bounded:
        if value is not None and value > highest:
            raise ValueError(
                f"is in 10⁹/L, and {value:g} is too high for {key}. 4000 per µL is 4; percentages have "
                "their own keys, percent_ranges and percent_critical."
            )


def check_percent(key: str, limits: Range | CriticalLimits) -> None:
    values = (limits.below, limits.above) if isinstance(limits, CriticalLimits) else limits
    highest = max(value for value in values if value is not None)
    if highest > 100 and key not in ("nrbc", "smudge"):
        raise ValueError(f"is in percent, so {key} cannot go over 100.")
    if highest <= 1 and key in COMMON_CELLS:
        raise ValueError(f"is in percent, and {highest:g} for {key} looks like a fraction: 0.75 is 75.")
