"""The trained method."""

from pathlib import Path

import numpy as np

from smearscan.analysis.images.pixels import Image
from smearscan.analysis.methods.feature_method import FeatureMethod, unpacked
from smearscan.analysis.methods.features.classifiers import Classifier
from smearscan.analysis.methods.features.patch import Patch
from smearscan.analysis.methods.features.regions import inside
from smearscan.analysis.methods.features.stages import CYAN, GREEN, YELLOW, outlined, sheet
from smearscan.analysis.methods.features.table import Features
from smearscan.analysis.methods.gram_schmidt.description import describe, find_regions
from smearscan.analysis.methods.gram_schmidt.nucleus import NucleusFinder
from smearscan.analysis.methods.gram_schmidt.snake import initial_contour, saturation_plane
from smearscan.analysis.methods.gram_schmidt.training import NAME
from smearscan.analysis.methods.model_folder import Model, read_model

SHIPPED = Path(__file__).parent / "default"


def load(folder: Path | None) -> GramSchmidt:
    return GramSchmidt(read_model(folder or SHIPPED))


class GramSchmidt(FeatureMethod):
    name = NAME

    def __init__(self, model: Model) -> None:
        colours = np.array(model.settings["colours"], float).reshape(3, 3, 3)
        self.finder = NucleusFinder(colours, model.settings["paper"])
        self._texture = model.settings["texture"]
        self._basophil = Classifier(unpacked(model, "basophil"))
        self._four_types = Classifier(unpacked(model, "four_types"))
        super().__init__(model, self._basophil.labels + self._four_types.labels)

    def regions(self, patch: Patch) -> tuple[np.ndarray, np.ndarray]:
        return find_regions(patch, self.finder)

    def describe(self, patch: Patch) -> Features | None:
        return describe(patch, self.finder, self._texture)

    def probabilities(self, features: Features) -> dict[str, float]:
        first = self._basophil.judge(features)
        other = first.pop("other")
        return first | {label: other * share for label, share in self._four_types.judge(features).items()}

    def stages(self, cell: Image, um_per_px: float) -> Image:
        patch = Patch.of(cell, um_per_px)
        whole, nucleus = self.regions(patch)
        pictures = {"White-balanced image": patch.rgb}
        for number, colours in enumerate(self.finder.colours, 1):
            pictures[f"Weight vector {number}, thresholded"] = outlined(
                self.finder.composite(patch, colours), (self.finder.candidate(patch, colours), CYAN)
            )
        if not nucleus.any():
            return sheet(pictures | {"No nucleus found": nucleus})
        start = inside(initial_contour(nucleus), nucleus.shape)
        return sheet(
            pictures
            | {
                "Nucleus: two votes of three": nucleus,
                "Initial contour": outlined(patch.rgb, (start, CYAN)),
                "Equalised saturation, and snake": outlined(saturation_plane(patch), (whole, GREEN)),
                "Cell and nucleus": outlined(patch.rgb, (whole, GREEN), (nucleus, YELLOW)),
            }
        )
