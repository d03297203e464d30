import cv2
import numpy as np
import pytest

GLASS, RED_CELL = (236, 230, 232), (208, 160, 168)
# Cell radius, cytoplasm colour, and lobes as x, y and radius; all in micrometres.
LOOKS = {
    "lymphocyte": (4.8, (150, 150, 210), [(0.4, 0, 3.6)]),
    "monocyte": (8.0, (175, 170, 208), [(1.5, 0, 5.0)]),
    "neutrophil": (6.5, (208, 178, 215), [(-3, -1.5, 1.8), (1.8, -2.8, 1.8), (1.2, 2.8, 1.8)]),
    "eosinophil": (6.5, (205, 110, 130), [(-2.8, 0, 2.3), (2.8, 0, 2.3)]),
}


@pytest.fixture(scope="session")
def paint():
    """A plain cell among red cells, one of them touching it, and its true mask. No label paints no cell."""

    def painted(label, um_per_px=0.1, seed=0):
        random = np.random.default_rng(seed)
        side = round(25.6 / um_per_px)
        y, x = (np.indices((side, side)) - (side - 1) / 2) * um_per_px / random.uniform(0.96, 1.04)
        image, mask = np.full((side, side, 3), GLASS, np.float32), np.zeros((side, side), np.uint8)
        radius, colour, lobes = LOOKS.get(label, (-3.5, None, []))
        for red_x, red_y in ((radius + 3.4, 0), (-10, -10), (-10, 10), (9, -11)):
            image[np.hypot(x - red_x, y - red_y) < 3.6] = RED_CELL
        if label:
            mask[np.hypot(x, y) < radius] = 128
            for lobe_x, lobe_y, lobe_radius in lobes:
                mask[np.hypot(x - lobe_x, y - lobe_y) < lobe_radius] = 255
            image[mask == 128], image[mask == 255] = colour, (85, 40, 140)
        image = cv2.GaussianBlur(image, (0, 0), 0.1 / um_per_px) + random.normal(0, 2, image.shape)
        return image.clip(0, 255).astype(np.uint8), mask

    return painted


@pytest.fixture(scope="session")
def painted_lab(paint):
    labels = [label for label in LOOKS for _ in range(5)]
    return [paint(label, seed=seed)[0] for seed, label in enumerate(labels, 1)], labels
