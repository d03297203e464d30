"""Turns a trained network into a model folder's contents."""

from collections.abc import Sequence

import numpy as np
from architecture import CellNetwork
from augmentation import augment
from exporting import export_onnx
from faults import FAULTS, fit_fault_map
from fitting import sampling_plan
from sklearn.cluster import KMeans
from training_set import LABELS, Example

from smearscan.analysis.labels import COUNTED_LABELS
from smearscan.analysis.methods.network.backbone import Backbone
from smearscan.analysis.methods.network.preparing import INPUT_UM_PER_PX, central_window
from smearscan.analysis.methods.network.stain import stain_colour
from smearscan.analysis.methods.network.weights import Weights, apply_map

EXAMPLES_PER_LABEL = 100
STAINS_PER_LAB = 6
TEMPERATURE = 0.8


def _example_features(backbone: Backbone, class_map: np.ndarray, examples: Sequence[Example]) -> np.ndarray:
    """Of cells in varied stains whose label the network does not dispute."""
    random = np.random.default_rng(0)
    chances, _ = sampling_plan(examples)
    chosen: list[list[np.ndarray]] = [[] for _ in LABELS]
    for index in random.choice(len(examples), 100 * EXAMPLES_PER_LABEL * len(LABELS), p=chances):
        cell = examples[index]
        target = LABELS.index(cell.label)
        if len(chosen[target]) < EXAMPLES_PER_LABEL:
            features = backbone.features(augment(cell.window, cell.parts, random))
            logits = apply_map(class_map, features)
            if logits[target] > logits.max() - 1.5:
                chosen[target].append(features)
    return np.array(chosen, np.float16)


def _known_stains(examples: Sequence[Example]) -> np.ndarray:
    by_lab: dict[str, list[np.ndarray]] = {}
    for cell in examples:
        if cell.label in COUNTED_LABELS:
            by_lab.setdefault(cell.lab, []).append(stain_colour(central_window(cell.window, INPUT_UM_PER_PX)))
    clusters = [KMeans(STAINS_PER_LAB, random_state=0).fit(colours) for colours in by_lab.values()]
    return np.vstack([cluster.cluster_centers_ for cluster in clusters])


def finish(network: CellNetwork, examples: Sequence[Example]) -> Weights:
    onnx = export_onnx(network)
    backbone = Backbone(onnx)
    fault_map = fit_fault_map(backbone, examples)
    class_map = np.zeros((len(fault_map), len(LABELS)), np.float32)
    slopes, bias = network.head_on_raw_features()
    class_map[: len(slopes)], class_map[-1] = slopes / TEMPERATURE, bias / TEMPERATURE
    features = _example_features(backbone, class_map, examples)
    return Weights(LABELS, FAULTS, onnx, class_map, fault_map, features, _known_stains(examples))
