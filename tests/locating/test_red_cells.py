import numpy as np
import pytest

from smearscan.analysis.locating.red_cells import red_cell_diameter_px


@pytest.mark.filterwarnings("error")
def test_a_round_eyepiece_field_raises_no_numpy_warning():
    # The black surround is a ring, and filling its pale middle leaves no glass at all.
    inside = np.hypot(*(np.indices((256, 256)) - 128)) < 120
    image = np.dstack([inside * np.uint8(220)] * 3)
    assert red_cell_diameter_px([image]) is None
