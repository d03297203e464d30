"""Runs the locator's two small convolutional networks, each of which answers on a grid of points."""

from functools import cache
from importlib.resources import files

import cv2
import numpy as np
import onnxruntime

from smearscan.analysis.images.flat_field import DENSITY_OF_LEVEL
from smearscan.analysis.images.pixels import Image

DETECTOR_UM_PER_PX = 1.0  # detector.onnx: nucleated cells
DETECTOR_ORIGIN_PX = 0.5
FILM_UM_PER_PX = 0.5  # film.onnx: red cells, platelets and clumps
FILM_ORIGIN_PX = 1.5
GRID_STEP_PX = 4
CONTRAST_KNEE = 0.25  # above this density the input is logarithmic, so that a paler stain only shifts it

_CONTRAST_OF_LEVEL = np.arcsinh(DENSITY_OF_LEVEL / CONTRAST_KNEE)


@cache
def open_network(package: str, name: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every image size
    model = files(package).joinpath(f"{name}.onnx").read_bytes()
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def run_network(name: str, flat: Image) -> np.ndarray:
    """The answers for a flattened image, shaped (answers, rows, columns)."""
    contrast = cv2.LUT(np.vstack(cv2.split(flat)), _CONTRAST_OF_LEVEL).reshape(1, 3, *flat.shape[:2])
    return open_network("smearscan.analysis.locating", name).run(None, {"contrast": contrast})[0][0]
