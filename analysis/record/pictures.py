"""The pictures that a run keeps."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2

from smearscan.analysis.images.pixels import Image

SURROUNDINGS_UM = 100
SURROUNDINGS_UM_PER_PX = 0.25
FIELD_UM_PER_PX = 0.35
MOST_PIECE_UM = (520, 360)  # on a laptop's screen, a leukocyte in it is then 20 pixels or more across
BARE_GLASS_SHARE = 0.85  # of the mean green; a stained nucleus passes about half
PIECE_OVERLAP_UM = 20  # so that each cell is whole in one piece


@dataclass(frozen=True)
class Reduced:
    """Part of a frame at a coarser scale."""

    image: Image
    um_per_px: float
    scale: float
    left_px: float = 0
    top_px: float = 0

    def place(self, x_px: float, y_px: float) -> tuple[float, float]:
        """Where a point of the frame lies in this picture."""
        return (
            round((float(x_px) - self.left_px + 0.5) * self.scale - 0.5, 1),
            round((float(y_px) - self.top_px + 0.5) * self.scale - 0.5, 1),
        )


def _resized(image: Image, scale: float) -> Image:
    if min(image.shape[:2]) * scale < 1:
        return image[:1, :1]
    # Area averaging would cost several milliseconds, and the optics leave no detail here to alias.
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_LINEAR)


def reduce_surroundings(frame: Image, x_px: float, y_px: float, um_per_px: float) -> Reduced:
    side_px = round(SURROUNDINGS_UM / um_per_px)
    left_px = max(0, min(round(x_px - side_px / 2), frame.shape[1] - side_px))
    top_px = max(0, min(round(y_px - side_px / 2), frame.shape[0] - side_px))
    scale = min(1, um_per_px / SURROUNDINGS_UM_PER_PX)
    window = frame[top_px : top_px + side_px, left_px : left_px + side_px]
    return Reduced(_resized(window, scale), um_per_px / scale, scale, left_px, top_px)


def field_pieces(frame: Image, um_per_px: float) -> list[Reduced]:
    """A searched frame in pieces small enough to look over for cells. A frame under oil is one piece."""
    scale = min(1, um_per_px / FIELD_UM_PER_PX)
    image, kept_um_per_px = _resized(frame, scale), um_per_px / scale

    def spans_px(side_px: int, most_um: float) -> list[slice]:
        overlap_px = PIECE_OVERLAP_UM / kept_um_per_px
        pieces = max(1, math.ceil((side_px - overlap_px) / (most_um / kept_um_per_px - overlap_px)))
        step_px = (side_px - overlap_px) / pieces
        return [slice(round(n * step_px), round((n + 1) * step_px + overlap_px)) for n in range(pieces)]

    return [
        Reduced(image[rows, columns], kept_um_per_px, scale, columns.start / scale, rows.start / scale)
        for rows in spans_px(image.shape[0], MOST_PIECE_UM[1])
        for columns in spans_px(image.shape[1], MOST_PIECE_UM[0])
    ]


def is_bare(image: Image) -> bool:
    """Nothing in it is dark enough to be a stained cell."""
    green = cv2.blur(image[..., 1], (3, 3))
    return bool(green.min() > BARE_GLASS_SHARE * green.mean())


def encode_jpeg(image: Image, quality: int, *, full_colour: bool = False) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, quality]
    if full_colour:  # granules are a few pixels across, and are told apart by colour
        options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def save_cell(path: Path, image: Image) -> None:
    """All but lossless: reviewers judge it, and models are trained on it."""
    save_encoded(path, encode_jpeg(image, 98, full_colour=True))


def save_overview(path: Path, image: Image) -> None:
    save_encoded(path, encode_jpeg(image, 80))


def save_encoded(path: Path, encoded: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(encoded)
