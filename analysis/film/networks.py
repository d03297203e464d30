"""Runs the three small networks that each look at a window about one thing."""

from dataclasses import dataclass

import numpy as np

from smearscan.analysis.film.findings import SHAPES, SIZE_SHAPES
from smearscan.analysis.film.patch import Patch
from smearscan.analysis.locating.networks import open_network

FORMS = tuple(shape for shape in SHAPES if shape not in SIZE_SHAPES)
TO_CENTRE = slice(len(FORMS), len(FORMS) + 2)  # the answers of `forms` after its logits
LOG_DIAMETER, PALLOR = len(FORMS) + 2, len(FORMS) + 3
OFFSET_UNIT_PX = 8
NOTHING, PLATELET, RED_CELL = range(3)  # the logits of `small_things`
BATCH = 16  # so that the layers stay in the processor's cache


@dataclass(frozen=True)
class Network:
    name: str
    channels: int

    def answers(self, patch: Patch, places_px: np.ndarray, turns: int = 0) -> np.ndarray:
        """A row for each place, whose window is shown after so many quarter `turns`."""
        session = open_network("smearscan.analysis.film", self.name)
        found = [np.empty((0, session.get_outputs()[0].shape[1]), np.float32)]
        for start in range(0, len(places_px), BATCH):
            windows = np.rot90(patch.windows(places_px[start : start + BATCH], self.channels), turns, (2, 3))
            found += session.run(None, {"windows": np.ascontiguousarray(windows)})
        return np.concatenate(found)

    def steadied(self, patch: Patch, places_px: np.ndarray, upright: np.ndarray) -> np.ndarray:
        """The mean of the upright answers and those of the other three turns."""
        return np.mean([upright, *(self.answers(patch, places_px, turns) for turns in (1, 2, 3))], axis=0)


FORMS_NETWORK = Network("forms", 1)  # sees no colour
INCLUSIONS_NETWORK = Network("inclusions", 3)
SMALL_THINGS_NETWORK = Network("small_things", 5)
