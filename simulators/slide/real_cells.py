"""Photographs of real cells, cut out of their own film so that they can lie in ours."""

from collections.abc import Collection, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from smearscan.simulators.slide import cell_outline
from smearscan.simulators.slide.mosaic import IMAGE_SUFFIXES, read_rgb

_MOST_PER_LABEL = 300
_SIZE_PX = 256
_MEASURED_PER_LABEL = 5
_TRIED_FOR_SIZE = 8
_MOST_PASSED_OVER = 20
_ALONG_THE_FRAME_UM = 9.0  # a cell that the frame cuts for longer than this is not whole
_OFF_CENTRE_UM = 6.0
_OTHER_NUCLEUS_UM = 2.5  # a nearer one may as well be a lobe of this cell
_ONE_NUCLEUS = ("lymphocyte", "blast", "nrbc")


class _Outline(NamedTuple):
    mask: np.ndarray
    centre_px: np.ndarray  # row and column
    edge_um: np.ndarray  # X and Y from the centre
    radius_um: float  # of a disc as large
    lobes: int
    distinct: bool  # from the frame and from other leukocytes

    def whole_and_alone(self, label: str) -> bool:
        return self.distinct and (self.lobes == 1 or label not in _ONE_NUCLEUS)


class Placed(NamedTuple):
    """A photographed cell as it lies on the slide."""

    path: Path
    quarter_turns: int
    edge_um: np.ndarray  # X and Y from its centre, once turned


class Photographs:
    """Cells are outlined when first wanted: a scan meets few of them, and each takes milliseconds."""

    def __init__(self, folder: Path, needed: Collection[str], rng: np.random.Generator) -> None:
        self._paths = _choose_images(folder, needed, rng)
        self._outline = cache(_outline)
        self.radius_um: dict[str, tuple[float, float]] = {}  # each label's usual range
        for label in self._paths:
            sample = islice(self._usable(label, rng), _MEASURED_PER_LABEL)
            radii_um = [self._outline(path).radius_um for path in sample]
            self.radius_um[label] = (min(radii_um), max(radii_um))

    def place(self, label: str, rng: np.random.Generator, room_um: float | None = None) -> Placed:
        """One by chance; or, where a neighbour allows only that radius, the nearest to it of several."""
        paths = self._usable(label, rng)
        if room_um is None:
            path = next(paths)
        else:
            tried = islice(paths, _TRIED_FOR_SIZE)
            path = min(tried, key=lambda one: abs(self._outline(one).radius_um - room_um))
        turns = int(rng.integers(4))
        turn = np.linalg.matrix_power([[0, -1], [1, 0]], turns)
        return Placed(path, turns, self._outline(path).edge_um @ turn)

    def absorbance(self, cell: Placed) -> np.ndarray:
        alone = _alone(_absorbance(cell.path), self._outline(cell.path))
        return np.ascontiguousarray(np.rot90(alone, cell.quarter_turns))

    def _usable(self, label: str, rng: np.random.Generator) -> Iterator[Path]:
        """Endless. A folder that has no whole, lone cell gives what it has."""
        paths = self._paths[label]
        while True:
            drawn = [paths[index] for index in rng.integers(len(paths), size=_MOST_PASSED_OVER)]
            yield next((path for path in drawn if self._outline(path).whole_and_alone(label)), drawn[0])


def _choose_images(folder: Path, needed: Collection[str], rng: np.random.Generator) -> dict[str, list[Path]]:
    """A sample of the readable images of each needed label, and of smudge cells if there are any."""
    if not folder.is_dir():
        raise ValueError(f"cells: {folder} is not a folder")
    images: dict[str, list[Path]] = {}
    for path in sorted(folder.glob("*/*")):
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith("."):
            images.setdefault(path.parent.name.lower(), []).append(path)
    if not images:
        raise ValueError(
            f"cells: {folder} holds no images; put them in a folder for each label, as neutrophil/a.jpg"
        )
    if missing := [label for label in needed if label not in images]:
        raise ValueError(
            f"cells: {folder} has no images of {', '.join(missing)}; add a folder of each, "
            f"or give a mix of the labels that it has: {', '.join(images)}"
        )
    chosen = {
        label: [paths[index] for index in rng.permutation(len(paths))[:_MOST_PER_LABEL]]
        for label, paths in images.items()
        if label in (*needed, "smudge")
    }
    for paths in chosen.values():
        for path in paths:  # a broken file must be named now, not halfway through a run
            read_rgb(path, cv2.IMREAD_REDUCED_COLOR_8)
    return chosen


def cut_out(path: Path) -> np.ndarray:
    """The RGB absorbance of the image's central cell alone, centred on a square of 0.1 µm pixels."""
    return _alone(_absorbance(path), _outline(path))


def _absorbance(path: Path) -> np.ndarray:
    image = read_rgb(path)
    absorbance = np.log(_glass(image) / np.maximum(image, 1))
    return _square_about(absorbance, (np.array(image.shape[:2]) - 1) / 2)


def _glass(image: np.ndarray) -> np.ndarray:
    """A crowded close-up has little bare glass: a fixed share of its pixels would take in pale cytoplasm."""
    pixels = cv2.blur(image, (5, 5))[::3, ::3].reshape(-1, 3)
    bare = pixels[:, 1] >= 0.95 * np.percentile(pixels[:, 1], 98.5)
    return np.maximum(np.median(pixels[bare], axis=0), 1).astype(np.float32)


def _outline(path: Path) -> _Outline:
    size_px, px_um = cell_outline.SIZE_PX, cell_outline.UM_PER_PX
    small = cv2.resize(_absorbance(path), (size_px, size_px), interpolation=cv2.INTER_AREA)
    mask, lobes, other_nucleus_um = cell_outline.find_cell(
        small, dark_to_its_edge=path.parent.name.lower() == "basophil"
    )
    centre_px = np.argwhere(mask).mean(axis=0)
    edge_px = np.vstack(cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])
    along_the_frame_um = (mask.sum() - mask[1:-1, 1:-1].sum()) * px_um
    # Far from the middle, it is another cell than the labelled one, or two cells that touch.
    off_centre_um = np.hypot(*(centre_px - (size_px - 1) / 2)) * px_um
    return _Outline(
        mask,
        (centre_px + 0.5) * _SIZE_PX / size_px - 0.5,
        (edge_px[::4, 0] - centre_px[::-1]) * px_um,
        float(np.sqrt(mask.sum() / np.pi) * px_um),
        lobes,
        bool(
            along_the_frame_um < _ALONG_THE_FRAME_UM
            and off_centre_um < _OFF_CENTRE_UM
            and other_nucleus_um > _OTHER_NUCLEUS_UM
        ),
    )


def _alone(absorbance: np.ndarray, outline: _Outline) -> np.ndarray:
    kept = cv2.GaussianBlur(cv2.resize(outline.mask.astype(np.float32), (_SIZE_PX, _SIZE_PX)), (0, 0), 1.3)
    alone = _square_about(absorbance * kept[..., None], outline.centre_px)
    alone[:2] = alone[-2:] = alone[:, :2] = alone[:, -2:] = 0
    return alone


def _square_about(image: np.ndarray, centre_px: np.ndarray) -> np.ndarray:
    """Moved by whole pixels, which blurs nothing."""
    down, across = np.rint((_SIZE_PX - 1) / 2 - centre_px)
    shift = np.array([[1, 0, across], [0, 1, down]], np.float32)
    return cv2.warpAffine(image, shift, (_SIZE_PX, _SIZE_PX), flags=cv2.INTER_NEAREST)
