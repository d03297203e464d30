"""Trains the built-in `network` model from ImageNet weights. Needs the `train` extra.

The first stage leaves the lab `raabin` out, and its model is kept to measure an unseen lab with. The second
goes on from there with every training lab and the simulator's drawn cells.
"""

import argparse
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import cv2
import torch
from architecture import CellNetwork
from finishing import finish
from fitting import fit
from training_set import LABELS, Example, folder_examples, real_examples

from smearscan.analysis.methods.network.weights import BUILT_IN_FOLDER, write_weights

FIRST_STEPS, FIRST_RATE = 4400, 1.5e-3
SECOND_STEPS, SECOND_RATE = 9000, 1.0e-3
DRAWN_PER_LABEL = 200


def drawn_examples(folder: Path) -> list[Example]:
    if not folder.is_dir():
        script = Path(__file__).with_name("export_drawn_cells.py")
        subprocess.run([sys.executable, script, folder, "--per-label", str(DRAWN_PER_LABEL)], check=True)
    return folder_examples("drawn", folder)


def run_stage(
    network: CellNetwork, examples: Sequence[Example], steps: int, rate: float, seed: int, checkpoint: Path
) -> None:
    """A stage that has ended before is loaded, not repeated."""
    if checkpoint.exists():
        network.load_state_dict(torch.load(checkpoint, weights_only=True))
    else:
        fit(network, examples, steps, rate, seed)
        torch.save(network.state_dict(), checkpoint)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds cells/<lab>/train and fields/chula")
    parser.add_argument("work", type=Path, help="gets checkpoints, and the model `without-raabin`")
    parser.add_argument("--out", type=Path, default=BUILT_IN_FOLDER)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(0)
    arguments.work.mkdir(parents=True, exist_ok=True)

    network = CellNetwork(len(LABELS))
    network.load_imagenet_weights()
    examples = real_examples(arguments.data)
    without_raabin = [example for example in examples if example.lab != "raabin"]
    run_stage(network, without_raabin, FIRST_STEPS, FIRST_RATE, 0, arguments.work / "first.pt")
    if not (arguments.work / "without-raabin").is_dir():
        write_weights(arguments.work / "without-raabin", finish(network, without_raabin))

    examples += drawn_examples(arguments.work / "drawn")
    run_stage(network, examples, SECOND_STEPS, SECOND_RATE, 1, arguments.work / "second.pt")
    write_weights(arguments.out, finish(network, examples))


if __name__ == "__main__":
    main()
