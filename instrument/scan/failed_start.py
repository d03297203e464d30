"""The small record that a failed start leaves in its run folder, for `doctor` and for a bug report."""

import math
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from smearscan.analysis.errors import InputError
from smearscan.analysis.images.files import encode_image
from smearscan.analysis.images.pixels import Image
from smearscan.analysis.record.events import Record
from smearscan.analysis.record.files import write_atomically
from smearscan.instrument.devices.diary import Glimpse
from smearscan.instrument.devices.rig import Rig

RECORD_FILE = "failed-start.json"
FRAMES_FILE = "failed-start.jpg"
FRAMES_ACROSS = 8


class FailedStart(Record):
    """It holds no sample ID, and its pictures are too small to show a cell's detail."""

    format_version: int = 1
    reason: str
    heights_um: dict[str, float]  # toward the slide
    figures: list[tuple[str, dict[str, float | None]]]  # in the order measured
    frames: list[tuple[float, float, float, float]]  # seconds, X, Y and Z of each picture, row by row


def save_failed_start(folder: Path, rig: Rig, reason: str) -> None:
    envelope, glimpses = rig.envelope, list(rig.diary.glimpses)
    record = FailedStart(
        reason=reason,
        heights_um={
            "retracted": envelope.retracted_um,
            "blind limit": envelope.blind_limit_um,
            "limit": envelope.limit_um,
        },
        figures=[
            (
                step,
                {
                    name: round(figure, 4) if math.isfinite(figure) else None
                    for name, figure in figures.items()
                },
            )
            for step, figures in rig.diary.figures
        ],
        frames=[np.round((glimpse.t_s, *glimpse.position_um), 1).tolist() for glimpse in glimpses],
    )
    with suppress(OSError):  # a full disk must not hide the fault
        write_atomically(folder / RECORD_FILE, record.model_dump_json(indent=1))
        if glimpses:
            write_atomically(folder / FRAMES_FILE, encode_image(_contact_sheet(glimpses), ".jpg"))


def read_failed_start(folder: Path) -> FailedStart | None:
    if not (path := folder / RECORD_FILE).is_file():
        return None
    try:
        return FailedStart.model_validate_json(path.read_bytes())
    except OSError, ValueError:
        raise InputError(f"{path}: damaged, so the failed start cannot be explained.") from None


def forget_failed_start(folder: Path) -> None:
    for name in (RECORD_FILE, FRAMES_FILE):
        (folder / name).unlink(missing_ok=True)


def _contact_sheet(glimpses: list[Glimpse]) -> Image:
    height, width = glimpses[-1].thumbnail.shape[:2]
    sheet = np.zeros((math.ceil(len(glimpses) / FRAMES_ACROSS) * height, FRAMES_ACROSS * width, 3), np.uint8)
    for number, glimpse in enumerate(glimpses):
        top, left = number // FRAMES_ACROSS * height, number % FRAMES_ACROSS * width
        sheet[top : top + height, left : left + width] = glimpse.thumbnail
        x_um, y_um, z_um = glimpse.position_um
        caption = f"x {x_um / 1000:.1f} y {y_um / 1000:.1f} z {z_um:.0f}"
        cv2.putText(sheet, caption, (left + 3, top + 13), cv2.FONT_HERSHEY_SIMPLEX, 0.42, (0, 0, 160), 1)
    return sheet
