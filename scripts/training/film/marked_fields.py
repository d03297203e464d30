"""The training fields as the networks see them, with what the locator finds there and what is marked."""

import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from smearscan.analysis.film.patch import UM_PER_PX, Patch, channel_mix
from smearscan.analysis.film.sightings import SCORE, leftovers, sight
from smearscan.analysis.images.files import read_image
from smearscan.analysis.locating.nuclei import locate_cells

sys.path.append(str(Path(__file__).resolve().parents[2] / "benchmarks"))
from locating_sets import IML_RUN, IML_RUNS_LEFT_OUT, PARASITES, read_rows

UM_PER_PX_OF = {"chula": 0.19, "iml": 0.115, "bionet": 0.13}  # Chula's is from its scale bars
SAME_CELL_PX = 2.8 / UM_PER_PX
OUTLINE_REACH_PX = 36


@dataclass
class Outline:
    """Of a red cell that touches nothing."""

    centre_px: np.ndarray
    diameter_px: float
    pallor: float
    elongation: float
    mask: np.ndarray  # in a square about `corner_px`
    corner_px: np.ndarray


@dataclass
class MarkedField:
    lab: str
    patch: Patch
    red_cells: np.ndarray  # located, as rows of x, y and radius in the patch's pixels; so are the next three
    platelets: np.ndarray
    leukocytes: np.ndarray
    leftovers: np.ndarray
    platelet_scores: np.ndarray
    marks: dict[str, np.ndarray] = field(
        default_factory=dict
    )  # places by shape, or by "parasite", "platelet"

    def marked(self, kind: str) -> np.ndarray:
        return self.marks.get(kind, np.empty((0, 2)))


def outline_at(patch: Patch, place_px: np.ndarray) -> Outline | None:
    """Drawn at half the depth of the cell's rim. None where the cell meets another or the edge."""
    corner = place_px.round().astype(int) - OUTLINE_REACH_PX
    side = 2 * OUTLINE_REACH_PX + 1
    if (corner < 0).any() or (corner + side > patch.density.shape[1::-1]).any():
        return None
    square = patch.density[corner[1] : corner[1] + side, corner[0] : corner[0] + side]
    depth = cv2.GaussianBlur(cv2.transform(square, channel_mix(patch.red_cell)[:1]), (3, 3), 0.6)
    rim = 0.9
    for _ in range(2):
        found, _ = cv2.findContours(
            (depth > rim / 2).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
        )
        own = [one for one in found if cv2.pointPolygonTest(one, (OUTLINE_REACH_PX,) * 2, True) > -1.5]
        if len(own) != 1 or own[0].min() == 0 or own[0].max() == side - 1 or len(own[0]) < 16:
            return None
        mask = cv2.drawContours(np.zeros((side, side), np.uint8), own, 0, 1, cv2.FILLED)
        inside = depth[mask > 0]
        rim = float(np.sort(inside)[int(0.8 * len(inside))])
    moments = cv2.moments(mask)
    spreads = np.linalg.eigvalsh([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    diameter_px = 2 * np.sqrt(len(inside) / np.pi)
    core = cv2.distanceTransform(mask, cv2.DIST_L2, 3) > 0.11 * diameter_px
    return Outline(
        centre_px=corner + np.array([moments["m10"], moments["m01"]]) / len(inside),
        diameter_px=diameter_px,
        pallor=float(np.sqrt((depth[core] < 0.7 * rim).sum() / len(inside))),
        elongation=float(np.sqrt(spreads[1] / spreads[0])),
        mask=mask,
        corner_px=corner,
    )


def mark_field(lab: str, image: np.ndarray, um_per_px: float, marks: dict) -> MarkedField:
    """`marks` has places in the image's pixels."""
    seen, standard_um_per_px = sight(image, um_per_px, locate_cells(image, um_per_px))
    patch = Patch.of(image, standard_um_per_px, seen.red_cells)
    seen = seen.on(patch)
    discs = (rows[:, :3] for rows in (seen.red_cells, seen.platelets, seen.nucleated, leftovers(patch, seen)))
    places = {kind: patch.from_image(np.array(at, float).reshape(-1, 2)) for kind, at in marks.items()}
    return MarkedField(lab, patch, *discs, seen.platelets[:, SCORE], places)


def read_fields(data: Path) -> list[MarkedField]:
    """All of Bio-Net, Chula's `train` part, and IML without the runs that are left out for measuring."""
    folder = data / "fields"
    marks: dict = defaultdict(lambda: defaultdict(list))
    for row in read_rows(folder / "chula-shapes.csv"):
        if row["split"] == "train":
            marks["chula", row["image"]][row["shape"]].append((float(row["x"]), float(row["y"])))
    iml = sorted(path.name for path in folder.glob("iml/*.jpg"))
    left_out = {name for index, name in enumerate(iml) if index // IML_RUN in IML_RUNS_LEFT_OUT}
    for lab in ("iml", "bionet"):
        for row in read_rows(folder / lab / "boxes.csv"):
            if row["image"] not in left_out:
                middle = [(float(row[f"{axis}0"]) + float(row[f"{axis}1"])) / 2 for axis in "xy"]
                kind = "parasite" if row["kind"] in PARASITES else row["kind"]
                marks[lab, f"{lab}/{row['image']}"][kind].append(middle)
    return [
        mark_field(lab, read_image(folder / name), UM_PER_PX_OF[lab], own)
        for (lab, name), own in marks.items()
    ]
