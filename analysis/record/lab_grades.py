"""The shares of red cells at which a lab gives a shape each grade."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from smearscan.analysis.film.grades import GradeLimits


def _two_or_three(typed: Any) -> Any:
    if not isinstance(typed, list | tuple) or len(typed) not in (2, 3):
        raise ValueError("should be [2+ from, 3+ over] or [1+ from, 2+ from, 3+ over], such as [5, 20].")
    return typed


def _rising_percents(limits: tuple[float, ...]) -> tuple[float, ...]:
    if list(limits) != sorted(limits) or limits[0] < 0 or limits[-1] > 100:
        raise ValueError("should rise from left to right, from 0 to 100, with a point for decimals.")
    if limits[-1] < 1:
        raise ValueError(f"is in percent, and {limits[-1]:g} looks like a fraction: 0.2 is 20.")
    return limits


TypedLimits = Annotated[tuple[float, ...], BeforeValidator(_two_or_three), AfterValidator(_rising_percents)]


def grade_limits_of(typed: tuple[float, ...]) -> GradeLimits:
    return GradeLimits(typed[0] if len(typed) == 3 else None, typed[-2], typed[-1])
