import cv2
import numpy as np
import pytest

from smearscan.analysis.methods.network.nucleus_size import MONOCYTE, nucleus_area_um2, weighed_by_size


def window(radius_um, red_cell_colour=(215, 150, 160)):
    image = np.full((112, 112, 3), 235, np.uint8)
    cv2.line(image, (56, 56), (111, 56), red_cell_colour, 30)
    return cv2.circle(image, (56, 56), round(5 * radius_um), (100, 50, 130), -1)


def monocyte_chance(chance, area_um2, others_um2):
    """Of one cell among sure lymphocytes."""
    shares = np.r_[chance, np.zeros(len(others_um2))]
    rows = np.c_[0 * shares, 1 - shares, shares, 0 * shares, 0 * shares]
    weighed = weighed_by_size(rows, np.r_[area_um2, others_um2])
    assert weighed.sum(1) == pytest.approx(1)
    return weighed[0, MONOCYTE]


@pytest.mark.parametrize("radius_um", [4, 6])
def test_the_nucleus_is_measured_without_the_red_cells_that_touch_it(radius_um):
    assert nucleus_area_um2(window(radius_um)) == pytest.approx(np.pi * radius_um**2, rel=0.1)


def test_there_is_no_size_among_red_cells_as_dark_as_the_nucleus_or_on_bare_glass():
    assert np.isnan(nucleus_area_um2(window(4, (110, 50, 90))))
    assert np.isnan(nucleus_area_um2(np.full((112, 112, 3), 235, np.uint8)))


@pytest.mark.parametrize("scale", [0.6, 1, 1.6])
def test_a_doubtful_cell_goes_by_its_size_beside_the_slides_lymphocytes(scale):
    lymphocytes = np.full(30, 60 * scale)
    assert (
        monocyte_chance(0.3, 100 * scale, lymphocytes) > 0.5 > monocyte_chance(0.7, 60 * scale, lymphocytes)
    )


def test_a_large_lymphocyte_of_which_the_network_is_sure_stays_one():
    assert monocyte_chance(0.03, 200, np.full(30, 60)) < 0.5


@pytest.mark.parametrize(("area_um2", "others_um2"), [(150, []), (np.nan, [60] * 9), (150, [np.nan] * 9)])
def test_with_no_sizes_to_compare_nothing_changes(area_um2, others_um2):
    assert monocyte_chance(0.3, area_um2, others_um2) == pytest.approx(0.3)
