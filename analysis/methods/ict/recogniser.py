"""The trained method."""

from pathlib import Path

import cv2
import numpy as np

from smearscan.analysis.images.pixels import Image
from smearscan.analysis.methods.feature_method import FeatureMethod, unpacked
from smearscan.analysis.methods.features.classifiers import Classifier
from smearscan.analysis.methods.features.colour import saturation
from smearscan.analysis.methods.features.patch import Patch
from smearscan.analysis.methods.features.stages import CYAN, GREEN, YELLOW, outlined, panel, sheet
from smearscan.analysis.methods.features.table import Features
from smearscan.analysis.methods.ict.description import describe
from smearscan.analysis.methods.ict.hsi import bluer_than_red_cells, cell_and_nucleus, hue_plane
from smearscan.analysis.methods.ict.islands import find_islands
from smearscan.analysis.methods.ict.training import NAME
from smearscan.analysis.methods.model_folder import Model, read_model

SHIPPED = Path(__file__).parent / "default"


def load(folder: Path | None) -> IslandClustering:
    return IslandClustering(read_model(folder or SHIPPED))


class IslandClustering(FeatureMethod):
    name = NAME

    def __init__(self, model: Model) -> None:
        self._paper = model.settings["paper"]
        self._network = Classifier(unpacked(model, "network"))
        super().__init__(model, self._network.labels)

    def regions(self, patch: Patch) -> tuple[np.ndarray, np.ndarray]:
        return cell_and_nucleus(patch, self._paper)

    def describe(self, patch: Patch) -> Features | None:
        return describe(patch, self._paper)

    def probabilities(self, features: Features) -> dict[str, float]:
        return self._network.judge(features)

    def stages(self, cell: Image, um_per_px: float) -> Image:
        patch = Patch.of(cell, um_per_px)
        whole, nucleus = self.regions(patch)
        islands = find_islands(patch, whole)
        centres, land = panel(patch.grey), panel(patch.grey)
        for x, y in (islands.centres_px + 0.5) * len(centres) / len(patch.grey):
            cv2.circle(centres, (int(x), int(y)), 1, YELLOW, -1)
        land[cv2.resize(islands.land.view(np.uint8), land.shape[1::-1]) > 0] = CYAN
        return sheet(
            {
                "White-balanced image": patch.rgb,
                "Hue": hue_plane(patch),
                "Hue, thresholded": bluer_than_red_cells(patch),
                "Shape filter, holes filled": whole,
                "Saturation, thresholded": outlined(saturation(patch.smooth), (nucleus, CYAN)),
                "Cell and nucleus": outlined(patch.rgb, (whole, GREEN), (nucleus, YELLOW)),
                f"{len(islands.heights)} mean-shift centres": centres,
                "Islands": land,
            }
        )
