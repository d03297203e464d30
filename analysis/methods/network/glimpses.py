"""From a cell's window to all that is kept of it."""

import hashlib
from dataclasses import dataclass

import numpy as np

from smearscan.analysis.images.pixels import Image
from smearscan.analysis.methods.network.backbone import shared_backbone
from smearscan.analysis.methods.network.nucleus_size import nucleus_area_um2
from smearscan.analysis.methods.network.stain import stain_colour
from smearscan.analysis.methods.network.weights import Weights, apply_map

# Their stages hang on thin threads and shallow dents. In cross-validation on pbc/train, a second view told
# band from segmented 1.6 points better; a third added nothing.
SEEN_TWICE = ("neutrophil", "immature_granulocyte")


@dataclass(frozen=True)
class Glimpse:
    key: bytes
    features: np.ndarray
    stain: np.ndarray
    nucleus_um2: float


def key_of(window: Image) -> bytes:
    return hashlib.sha256(window.tobytes()).digest()


class Viewer:
    """Safe to use from several threads."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._backbone = shared_backbone(weights.onnx)

    def glimpse(self, window: Image) -> Glimpse:
        weights, features = self._weights, self._backbone.features(window)
        if (
            weights.sub_labels
            and weights.labels[apply_map(weights.class_map, features).argmax()] in SEEN_TWICE
        ):
            features = (features + self._backbone.features(np.ascontiguousarray(np.rot90(window)))) / 2
        return Glimpse(key_of(window), features, stain_colour(window), nucleus_area_um2(window))
