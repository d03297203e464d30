"""ResNet-18 (He et al. 2016) without its last block, named so that timm's ImageNet weights load."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.extend(
                [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)]
            )

    def forward(self, maps: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu_()))
        return (change + self.downsample(maps)).relu_()


class CellNetwork(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Block(64, 64), Block(64, 64))
        self.layer2 = nn.Sequential(Block(64, 128), Block(128, 128))
        self.layer3 = nn.Sequential(Block(128, 256), Block(256, 256))
        self.layer4 = nn.Sequential(Block(256, 512))
        self.head = nn.Linear(512, classes)

    def load_imagenet_weights(self) -> None:
        weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
        self.load_state_dict(weights, strict=False)

    def stages(self, images: Tensor) -> list[Tensor]:
        maps = [torch.max_pool2d(self.bn1(self.conv1(images)), 3, 2, 1).relu_()]
        for layer in (self.layer1, self.layer2, self.layer3, self.layer4):
            maps.append(layer(maps[-1]))
        return maps[1:]

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.stages(images)[-1].mean((2, 3)))


class FeatureExtractor(nn.Module):
    """The last stage's mean, which the head reads, then the middle of the two stages before it.

    The earlier stages keep the colour and sharpness that the last one has learned to ignore.
    """

    def __init__(self, network: CellNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        _, second, third, last = self.network.stages(images)
        maps = (last, third[:, :, 1:6, 1:6], second[:, :, 3:11, 3:11])
        return torch.cat([stage.mean((2, 3)) for stage in maps], dim=1)
