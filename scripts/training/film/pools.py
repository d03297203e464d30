"""Where training examples are drawn from."""

from dataclasses import dataclass, field

import numpy as np
from marked_fields import SAME_CELL_PX, MarkedField

HARD_LOSS = 0.4


@dataclass(frozen=True, eq=False)
class Place:
    field: MarkedField
    at_px: np.ndarray


@dataclass
class Pool:
    """Examples that the network got wrong come up again, but not for ever, as some labels are wrong."""

    items: list
    again_chance: float = 0.0
    hard: list = field(default_factory=list)

    def draw(self, rng: np.random.Generator):
        if self.hard and rng.random() < 0.5:
            return self.hard.pop(int(rng.random() * len(self.hard)))
        return self.items[int(rng.random() * len(self.items))]

    def note(self, rng: np.random.Generator, item, loss: float) -> None:
        if loss > HARD_LOSS and rng.random() < self.again_chance:
            self.hard.append(item)


def places(fields: list[MarkedField], labs: tuple[str, ...], rows_of) -> list[Place]:
    return [Place(one, row[:2]) for one in fields if one.lab in labs for row in rows_of(one)]


def as_sighted(marks_px: np.ndarray, sightings: np.ndarray) -> np.ndarray:
    """Each mark, moved to where the locator puts that cell."""
    if not len(sightings):
        return marks_px
    apart = np.linalg.norm(marks_px[:, None] - sightings[:, :2], axis=2)
    return np.where(apart.min(axis=1)[:, None] < SAME_CELL_PX, sightings[apart.argmin(axis=1), :2], marks_px)
