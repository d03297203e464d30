"""The detector's network, targets and loss. Lengths are micrometres, which are also its input's pixels."""

import torch
from torch import nn
from torch.nn import functional

from smearscan.analysis.locating.votes import GRID_ORIGIN_UM, GRID_STEP_UM

ALWAYS_FOUND_OUTSIDE = 0.35  # how far off the frame a centre may lie, in radii


def _block(inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Detector(nn.Module):
    """For each grid point: the logit of a centre nearby, the way to it in x and y, and the cell's radius."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_block(3, 16, 4, 2), _block(16, 16), _block(16, 32, 3, 2))
        self.context = nn.ModuleList([_block(32, 32), _block(32, 32, dilation=2), _block(32, 32)])
        self.head = nn.Conv2d(32, 4, 1)
        self.head.bias.data = torch.tensor([-4.0, 0, 0, 6])

    def forward(self, contrast: torch.Tensor) -> torch.Tensor:
        features = self.stem(contrast)
        for block in self.context:
            features = features + block(features)
        return self.head(features)


def detector_loss(output: torch.Tensor, cells: torch.Tensor, side_um: int) -> torch.Tensor:
    """`cells` is (scenes, slots, 4): x, y, radius, must be found. Empty slots lie far away."""
    steps = torch.arange(output.shape[-1]) * GRID_STEP_UM + GRID_ORIGIN_UM
    grid = torch.cartesian_prod(steps, steps).flip(1)
    output = output.float().flatten(2).transpose(1, 2)
    outside = (cells[..., :2] - cells[..., :2].clamp(-0.5, side_um - 0.5)).norm(dim=-1) / cells[..., 2]
    anchors = cells[..., :2].clamp(steps[0], steps[-1]) + 1000 * (outside > 1)[..., None]
    distance, nearest = torch.cdist(grid.expand(len(cells), -1, -1), anchors).min(dim=2)
    cell = cells.gather(1, nearest[..., None].expand(-1, -1, 4))
    required = (cell[..., 3] > 0) & (outside.gather(1, nearest) < ALWAYS_FOUND_OUTSIDE)
    near = distance < (0.6 * cell[..., 2]).clamp(min=4.2) + 3 * ~required
    positive = required & (distance < 2.9)
    logit = output[..., 0]
    missed = functional.softplus(-logit) * (1 - logit.sigmoid())
    invented = functional.softplus(logit) * logit.sigmoid()
    wanted = torch.cat([cell[..., :2] - grid, cell[..., 2:3]], dim=-1)
    voting = near & (outside.gather(1, nearest) < 0.8)
    geometry = functional.smooth_l1_loss(output[..., 1:][voting], wanted[voting], reduction="sum")
    return (missed[positive].sum() + invented[~near].sum() + 0.08 * geometry) / len(cells)
