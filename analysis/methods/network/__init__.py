"""Recognition by a neural network, run with onnxruntime."""

from pathlib import Path

from smearscan.analysis.methods.network.adapting import train
from smearscan.analysis.methods.network.method import NetworkMethod
from smearscan.analysis.methods.network.weights import read_weights

__all__ = ["load", "train"]


def load(folder: Path | None) -> NetworkMethod:
    return NetworkMethod(*read_weights(folder))
