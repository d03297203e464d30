"""The track and its cells, laid out for the report's SVG. The film's width (Y) runs across the page."""

import math
from dataclasses import dataclass

from smearscan.analysis.labels import FIVE_TYPES
from smearscan.analysis.record.events import StretchSearched
from smearscan.analysis.record.run import RunRecord
from smearscan.analysis.record.wording import ABNORMAL_LABELS

ACROSS = (52.0, 712.0)
DOWN = (8.0, 188.0)


@dataclass(frozen=True)
class Axis:
    low_um: float
    high_um: float
    page: tuple[float, float]

    @classmethod
    def around(cls, positions_um: list[float], page: tuple[float, float]) -> Axis:
        low_um, high_um = min(positions_um), max(positions_um)
        margin_um = max(0.04 * (high_um - low_um), 50)
        return cls(low_um - margin_um, high_um + margin_um, page)

    def place(self, position_um: float) -> float:
        fraction = (position_um - self.low_um) / (self.high_um - self.low_um)
        return round(self.page[0] + fraction * (self.page[1] - self.page[0]), 1)

    def ticks(self) -> list[tuple[float, str]]:
        """Places on the page, each with its millimetres."""
        least_um = (self.high_um - self.low_um) / 7
        decade_um = 10 ** math.floor(math.log10(least_um))
        step_um = next(decade_um * each for each in (1, 2, 5, 10) if decade_um * each >= least_um)
        numbers = range(math.ceil(self.low_um / step_um), math.floor(self.high_um / step_um) + 1)
        return [(self.place(number * step_um), f"{number * step_um / 1000:g}") for number in numbers]


@dataclass(frozen=True)
class SlideMap:
    across: Axis
    down: Axis
    searched_path: str
    searched_mm2: float
    marks: dict[str, list[tuple[float, float]]]  # by marker, rarest last so that it lies on top


def slide_map(run: RunRecord) -> SlideMap | None:
    """None for saved fields, whose positions are each within their own image."""
    stretches = run.of(StretchSearched)
    if run.started.origin == "images" or not (stretches or run.cells):
        return None
    sides_um = [(each.x_um - each.width_um / 2, each.x_um + each.width_um / 2) for each in stretches]
    ends_um = [(each.from_y_um, each.to_y_um) for each in stretches]
    down = Axis.around([x for pair in sides_um for x in pair] + [cell.x_um for cell in run.cells], DOWN)
    across = Axis.around([y for pair in ends_um for y in pair] + [cell.y_um for cell in run.cells], ACROSS)
    path = "".join(
        f"M{across.place(min(ends))} {down.place(top)}H{across.place(max(ends))}"
        f"V{down.place(bottom)}H{across.place(min(ends))}Z"
        for (top, bottom), ends in zip(sides_um, ends_um, strict=True)
    )
    marks: dict[str, list[tuple[float, float]]] = {name: [] for name in ("other", *FIVE_TYPES, "abnormal")}
    for cell in run.cells:
        label = run.label_of(cell)
        marker = label if label in FIVE_TYPES else "abnormal" if label in ABNORMAL_LABELS else "other"
        marks[marker].append((across.place(cell.y_um), down.place(cell.x_um)))
    area_mm2 = sum(abs(each.to_y_um - each.from_y_um) * each.width_um for each in stretches) / 1e6
    return SlideMap(across, down, path, area_mm2, {name: at for name, at in marks.items() if at})
