"""From the share of red cells with a shape to a suggested grade."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GradeLimits:
    """In percent of red cells. 1+ and 2+ begin at their limits, and 3+ above its own."""

    one_plus: float | None  # None where a few such cells are not reported
    two_plus: float
    three_plus: float

    def grade(self, percent: float) -> int:
        if percent > self.three_plus:
            return 3
        if percent >= self.two_plus:
            return 2
        return int(self.one_plus is not None and percent > 0 and percent >= self.one_plus)


# After the ICSH's table (Palmer et al. 2015), but not checked against it: a lab sets its own.
# The table has no lower limit for schistocytes at 1+. Without one, every film would get that grade.
USUAL_LIMITS = {
    **dict.fromkeys(("macrocyte", "microcyte", "hypochromic"), GradeLimits(None, 11, 20)),
    **dict.fromkeys(
        ("spherocyte", "target", "stomatocyte", "ovalocyte", "elliptocyte", "teardrop", "burr"),
        GradeLimits(None, 5, 20),
    ),
    "schistocyte": GradeLimits(0.5, 1, 2),
}
