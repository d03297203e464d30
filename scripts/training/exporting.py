"""From torch to an 8-bit ONNX file, which is small and fast enough to look at each cell four ways."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from architecture import CellNetwork, FeatureExtractor
from augmentation import augment
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static
from training_set import Example

from smearscan.analysis.methods.network.preparing import INPUT_PX, VIEWS, views_of


class _RangeSamples(CalibrationDataReader):
    def __init__(self, examples: Sequence[Example]) -> None:
        random = np.random.default_rng(0)
        picked = (examples[index] for index in random.choice(len(examples), 100))
        self._inputs = (views_of(augment(cell.window, cell.parts, random)) for cell in picked)

    def get_next(self) -> dict[str, np.ndarray] | None:
        views = next(self._inputs, None)
        return None if views is None else {"images": views}


def export_onnx(network: CellNetwork, examples: Sequence[Example]) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        full, small = Path(scratch, "full.onnx"), Path(scratch, "small.onnx")
        torch.onnx.export(
            FeatureExtractor(network).eval(),
            (torch.zeros(VIEWS, 3, INPUT_PX, INPUT_PX),),
            full,
            input_names=["images"],
            output_names=["features"],
            opset_version=17,
            dynamo=False,
        )
        quantize_static(
            full,
            small,
            _RangeSamples(examples),
            quant_format=QuantFormat.QDQ,
            op_types_to_quantize=["Conv", "Add", "Relu", "MaxPool"],
            activation_type=QuantType.QUInt8,
            per_channel=True,
            # 7-bit weights: full ones overflow on processors without VNNI, as older benches have.
            reduce_range=True,
        )
        return small.read_bytes()
