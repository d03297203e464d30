"""How one slide took its stain."""

import numpy as np

from smearscan.simulators.seeds import stream


class Stain:
    def __init__(self, seed: int) -> None:
        rng = stream(seed, "stain")
        # Red cells run from salmon, when the buffer is acid, to a greyish lilac.
        salmon, lilac = np.array([0.11, 0.47, 0.42]), np.array([0.25, 0.46, 0.27])
        self.red_cell = (salmon + rng.random() * (lilac - salmon)) * rng.uniform(0.85, 1.2)
        self._depth = (rng.uniform(0.85, 1.12) * rng.normal(1, 0.04, 3)).astype(np.float32)

    def transmittance(self, absorbance: np.ndarray) -> np.ndarray:
        """RGB absorbance to 8-bit transmittance, in which 255 is clear."""
        return (255 * np.exp(-np.maximum(absorbance, 0) * self._depth) + 0.5).astype(np.uint8)
