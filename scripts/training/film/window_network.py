"""The one small architecture of the three networks that look at a window of film."""

from pathlib import Path

import torch
from torch import nn

from smearscan.analysis.film.patch import WINDOW_PX


def _block(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class WindowNetwork(nn.Sequential):
    """With `anywhere`, it asks whether something shows anywhere in the cell, and not where."""

    def __init__(self, channels: int, answers: int, anywhere: bool = False) -> None:
        stem = [_block(channels, 16, 4, 2), _block(16, 32, 3, 2), _block(32, 32)]
        if anywhere:
            top = [nn.MaxPool2d(2), _block(32, 48), _block(48, 64, 1), nn.MaxPool2d(6), nn.Flatten()]
        else:
            top = [_block(32, 64, 3, 2), _block(64, 64), _block(64, 96, 3, 2), nn.Flatten()]
            top += [nn.Linear(96 * 9, 128, bias=False), nn.BatchNorm1d(128), nn.ReLU()]
        super().__init__(*stem, *top, nn.Linear(64 if anywhere else 128, answers))
        self.channels = channels

    def export(self, path: Path) -> None:
        torch.onnx.export(
            self.eval(),
            (torch.zeros(2, self.channels, WINDOW_PX, WINDOW_PX),),
            path,
            input_names=["windows"],
            output_names=["answers"],
            dynamic_axes={"windows": {0: "count"}, "answers": {0: "count"}},
            opset_version=17,
            dynamo=False,
        )
