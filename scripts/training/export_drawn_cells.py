"""Photographs the simulator's drawn cells through its optics, as 256×256 training images at 0.1 µm/px."""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from smearscan.simulators.slide.population import LABELS
from smearscan.simulators.spec import CameraSpec, RigSpec, SlideSpec
from smearscan.simulators.world import World

FIRST_SEED = 10_000  # benchmarks use lower ones
PER_SLIDE = 12
CROP_PX = 256
CAMERA_PX = 384  # larger than the crop, which so gets varied vignetting and dust
EVEN_MIX = dict.fromkeys(LABELS[: LABELS.index("nrbc") + 1], 1.0)


def subjects(world: World, label: str, rng: np.random.Generator) -> Iterator[tuple[float, float, float]]:
    """X, Y and best focus of cells in and near the monolayer. A third of the artefacts are bare red cells."""
    cells = world.scene.population
    usable = (cells.label == LABELS.index(label)) & (cells.thickness > 0.75) & (cells.thickness < 1.4)
    for index in rng.permutation(np.flatnonzero(usable)):
        x_um, y_um = cells.x_um[index], cells.y_um[index]
        if label != "artefact" or rng.random() < 2 / 3:
            yield x_um, y_um, cells.z_um[index]
        elif not len(cells.within(x_um + 80, y_um - 20, x_um + 120, y_um + 20)):
            # Overlapping red cells are what passes for a nucleus, so centre on the darkest spot.
            middle = cv2.blur(world.render(x_um + 100, y_um)[..., 1], (41, 41))[96:-96, 96:-96]
            column, row = np.subtract(cv2.minMaxLoc(middle)[2], len(middle) / 2)
            yield x_um + 100 + 0.1 * column, y_um + 0.1 * row, world.best_focus_um(x_um + 100, y_um)


def photograph(world: World, subject: tuple[float, float, float], rng: np.random.Generator) -> np.ndarray:
    x_um, y_um, z_um = subject
    defocus_um = z_um - world.best_focus_um(x_um, y_um) + rng.triangular(-0.5, 0, 0.5)
    left, top = rng.integers(0, CAMERA_PX - CROP_PX, 2)
    off_um = 0.1 * (np.array([left, top]) - (CAMERA_PX - CROP_PX) / 2) + rng.uniform(-1.5, 1.5, 2)
    frame = world.render(x_um - off_um[0], y_um - off_um[1], defocus_um)
    return frame[top : top + CROP_PX, left : left + CROP_PX]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="gets a folder for each label")
    parser.add_argument("--per-label", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    rig = RigSpec(camera=CameraSpec(width_px=CAMERA_PX, height_px=CAMERA_PX, rotation_deg=0))
    for slide, done in enumerate(range(0, arguments.per_label, PER_SLIDE)):
        seed = arguments.first_seed + slide
        world = World(rig, SlideSpec.model_validate({"seed": seed, "mix": EVEN_MIX}))
        rng = np.random.default_rng(seed)
        for label in LABELS:
            folder = arguments.out / label
            folder.mkdir(parents=True, exist_ok=True)
            chosen = itertools.islice(subjects(world, label, rng), min(PER_SLIDE, arguments.per_label - done))
            for number, subject in enumerate(chosen):
                _, encoded = cv2.imencode(".jpg", photograph(world, subject, rng)[..., ::-1])
                encoded.tofile(folder / f"{seed}-{number}.jpg")


if __name__ == "__main__":
    main()
