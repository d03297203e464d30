"""How sharp a cell would be at its best, judged from one frame near focus.

Defocus takes the finer bands first, whatever the cell. So a line through a frame's three bands, fitted to
cells whose focus is known, tells how far its sharpness has fallen.
"""

import math

import numpy as np

CELLS_TO_EACH_ODD_ONE = 7  # the reference slide has a smudge cell or a deposit in every ten
ODD_MISS = 3.0  # times the median miss
LEAST_ERROR = 0.05  # of sharpness; a few cells can agree by chance
LEAST_RESPONSE = 0.01

Example = tuple[np.ndarray, float]  # a cell's bands, by frame, and its peak


class PeakFromOneFrame:
    def __init__(self, cells: list[Example]) -> None:
        cells = list(cells)
        falls, foretold, misses = self._fit(cells)
        for _ in range(len(cells) // CELLS_TO_EACH_ODD_ONE):  # debris follows another line
            if misses.max() > ODD_MISS * np.median(misses):
                cells.pop(int(misses.argmax()))
                falls, foretold, misses = self._fit(cells)
        # A fit that knows nothing gives the usual fall every time. Undoing that pull shows its true error.
        self._usual_fall = float(falls.mean())
        falls, foretold = falls - self._usual_fall, foretold - self._usual_fall
        self._response = max(float(falls @ foretold / (falls @ falls + 1e-9)), LEAST_RESPONSE)
        self.error = math.hypot(np.sqrt(np.mean((foretold / self._response - falls) ** 2)), LEAST_ERROR)

    def expect(self, bands: tuple[float, float, float]) -> tuple[float, float]:
        """The peak and its error, which grows for a frame unlike those learnt from."""
        terms = np.array([*bands, 1])
        fall = self._usual_fall + float(terms @ self._weights - self._usual_fall) / self._response
        return bands[1] + fall, self.error * math.sqrt(1 + terms @ self._inverse @ terms)

    def _fit(self, cells: list[Example]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each frame's fall, the same as foretold with its cell left out, and each cell's miss."""
        bands = np.vstack([each for each, _ in cells])
        owners = np.repeat(np.arange(len(cells)), [len(each) for each, _ in cells])
        terms = np.column_stack([bands, np.ones(len(bands))])
        falls = np.array([peak for _, peak in cells])[owners] - bands[:, 1]
        self._inverse = np.linalg.pinv(terms.T @ terms)
        self._weights = self._inverse @ terms.T @ falls
        sways = (terms @ self._inverse @ terms.T) * (owners[:, None] == owners)
        misses = np.linalg.solve(1.001 * np.eye(len(bands)) - sways, falls - terms @ self._weights)
        return falls, falls - misses, np.sqrt(np.bincount(owners, misses**2) / np.bincount(owners))
