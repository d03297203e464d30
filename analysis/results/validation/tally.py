"""One class in one count, and the error that counting so few cells brings."""

from dataclasses import dataclass

from smearscan.analysis.binomial import exact_interval
from smearscan.analysis.labels import COUNTED_LABELS


@dataclass(frozen=True)
class Tally:
    label: str
    percent: float  # per 100 leukocytes
    counted: int  # leukocytes

    @property
    def cells(self) -> int:
        return round(self.percent * self.counted / 100)

    def limits(self) -> tuple[float, float]:
        """The exact binomial 95% limits that Rümke tabulated."""
        if self.label in COUNTED_LABELS:
            return exact_interval(self.cells, self.counted)
        low, high = exact_interval(self.cells, self.cells + self.counted)
        return 100 * low / (100 - low), 100 * high / (100 - high)

    def agrees_with(self, other: Tally) -> bool:
        """Whether some percentage lies inside the limits of both."""
        (low, high), (other_low, other_high) = self.limits(), other.limits()
        return low <= other_high and other_low <= high


def pooled(tallies: list[Tally]) -> Tally:
    counted = sum(tally.counted for tally in tallies)
    return Tally(tallies[0].label, sum(each.percent * each.counted for each in tallies) / counted, counted)


def counting_variance(label: str, percent: float, counted: int) -> float:
    """Binomial for a leukocyte. Negative binomial for a cell that is tallied beside the count."""
    return max(0.0, percent * (100 - percent if label in COUNTED_LABELS else 100 + percent) / counted)
