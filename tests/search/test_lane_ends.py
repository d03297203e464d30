import numpy as np

from smearscan.instrument.search.sweep import _runs_into_tail


def test_a_lane_is_cut_back_to_where_it_began_to_thin():
    thicknesses = np.array([0.7, 0.8, 0.88, 0.92, 1.0, 1.0, 0.9, 1.02, 1.0, 1.0])
    assert _runs_into_tail(thicknesses).tolist() == 4 * [True] + 6 * [False]
