"""The pages of PNG, JPEG, HEIC, WebP and the other formats that Pillow knows."""

import logging
from functools import partial
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pi_heif
import PIL.Image
import PIL.ImageOps

from smearscan.analysis.errors import InputError
from smearscan.analysis.images.page import UM_PER_INCH, Page, microscope_pixel_size

FORMATS = ("JPEG", "PNG", "BMP", "HEIF", "WEBP", "AVIF", "JPEG2000", "GIF", "TIFF", "PPM", "DIB")
# OpenCV decodes these faster, and keeps the low bits of 16-bit colour, which Pillow drops.
OPENCV_FORMATS = ("JPEG", "MPO", "PNG", "JPEG2000", "PPM")
PNG_EXTRAS = {"exif", "transparency"}  # a picture with either may need turning, or flattening
MOST_FRAMES = 200  # a frame of an animation is reached by decoding all before it

pi_heif.register_heif_opener()
PIL.Image.MAX_IMAGE_PIXELS = None  # Page.read has the limit, and names the size
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # we name an unreadable file ourselves
logging.getLogger("imagecodecs").setLevel(logging.ERROR)  # it warns of colour profiles, which we do not use


def photo_pages(path: Path) -> list[Page]:
    with PIL.Image.open(path, formats=FORMATS) as opened:
        # A phone's JPEG carries previews and gain maps as further frames.
        frames = 1 if opened.format == "MPO" else getattr(opened, "n_frames", 1)
        size_px, by_opencv = opened.size, opened.format in OPENCV_FORMATS
        is_plain_png = (opened.format, opened.mode) == ("PNG", "RGB") and not PNG_EXTRAS & opened.info.keys()
        um_per_px = microscope_pixel_size(UM_PER_INCH, float(opened.info.get("dpi", (0,))[0]))
    if frames > MOST_FRAMES:
        raise InputError(f"{path}: {frames} frames, and the limit is {MOST_FRAMES}. Save it as an RGB TIFF.")
    if frames == 1:
        decode = partial(_decode_by_opencv, path) if by_opencv else partial(_decode_frame, path, 0)
        return [Page(path, None, size_px, um_per_px, partial(_decode_png, path) if is_plain_png else decode)]
    return [
        Page(path, index + 1, size_px, um_per_px, partial(_decode_frame, path, index))
        for index in range(frames)
    ]


def _decode_png(path: Path) -> np.ndarray:
    """A fifth faster than OpenCV, and decoding is most of what a PNG costs."""
    return imagecodecs.png_decode(path.read_bytes())


def _decode_by_opencv(path: Path) -> np.ndarray:
    # OpenCV's own file functions cannot open accented paths on Windows.
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise ValueError("damaged or cut short")
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def _decode_frame(path: Path, index: int) -> np.ndarray:
    with PIL.Image.open(path, formats=FORMATS) as opened:
        opened.seek(index)
        PIL.ImageOps.exif_transpose(opened, in_place=True)
        return np.array(opened if opened.mode == "RGB" else opened.convert("RGB"))
