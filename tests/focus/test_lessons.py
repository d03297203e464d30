import numpy as np
import pytest

from smearscan.analysis.images.files import read_image
from smearscan.analysis.images.pixels import window
from smearscan.analysis.images.sharpness import sharpness_bands
from smearscan.instrument.devices.envelope import FilmHeight
from smearscan.instrument.focus.cell_focus import place_focus
from smearscan.instrument.focus.lessons import FocusLessons, Glance


def focus_on(lessons, glance_from, film):
    """The kept frame's height and the number of frames, as a visit would have them."""
    one_may_do = lessons.one_frame_may_do
    glances = [glance_from(film.z_um - (0.05 if one_may_do else 0.2))]
    belief = place_focus(lessons, glances, film, glance_from, 0.4, 50, 1 if one_may_do else 2)
    if belief:
        lessons.learn(belief, film)
    return max(glances, key=lambda glance: glance.sharpness).z_um, len(glances)


def count(steepness, top_um, unlike, surface_error_um, cells=150):
    """`unlike` is how far the cells' own detail differs. Returns the share in focus, and frames a cell."""
    rng, lessons, outcomes = np.random.default_rng(1), FocusLessons(), []
    for _ in range(cells):
        focus_um = rng.normal(0, np.hypot(surface_error_um, 0.15))
        own = rng.normal(0, 0.4) + rng.normal(0, unlike, 3)

        def glance_from(z_um, focus_um=focus_um, own=own):
            fall = steepness * np.log1p(((z_um - focus_um) / top_um) ** 2)
            return Glance(z_um, tuple(own - fall * np.array([1.4, 1, 0.55]) + rng.normal(0, 0.01, 3)))

        z_um, frames = focus_on(lessons, glance_from, FilmHeight(0, surface_error_um))
        outcomes.append((abs(z_um - focus_um) <= 0.3, frames))
    return np.mean(outcomes, axis=0)


def test_most_cells_take_one_frame_where_cells_are_alike():
    in_focus, frames = count(2.7, 0.55, unlike=0.03, surface_error_um=0.12)
    assert in_focus >= 0.97
    assert frames < 1.5


def test_one_frame_is_not_trusted_where_cells_differ():
    in_focus, frames = count(2.7, 0.55, unlike=2, surface_error_um=0.12)
    assert in_focus >= 0.97
    assert frames >= 2


def test_a_flat_flank_is_not_taken_for_the_peak():
    """Under a closed condenser, two frames a micrometre off differ as little as two that straddle focus."""
    in_focus, _ = count(0.22, 0.25, unlike=0.2, surface_error_um=0.6)
    assert in_focus >= 0.95


@pytest.mark.parametrize("plane_um", [0.4, 0.6])  # the stack's step is not known
def test_the_best_plane_of_a_real_stack_is_kept(data, plane_um):
    planes = [read_image(data / "zstack" / f"{plane}.jpg") for plane in range(10)]
    leukocytes_px = [(672, 88), (738, 815)]
    rng, lessons, off_planes = np.random.default_rng(0), FocusLessons(), []
    for visit in range(60):
        place_px = leukocytes_px[visit % 2] + rng.normal(0, 12, 2)
        bands = [sharpness_bands(window(plane, *place_px, 70), 0.13) for plane in planes]
        heights_um = plane_um * np.arange(10)

        def glance_from(z_um, bands=bands, heights_um=heights_um):
            return Glance(z_um, tuple(np.interp(z_um, heights_um, band) for band in np.transpose(bands)))

        best_um = heights_um[np.argmax([fine for _, fine, _ in bands])]
        z_um, _ = focus_on(lessons, glance_from, FilmHeight(best_um + rng.normal(0, 0.3), 0.25))
        assert round(best_um / plane_um) in (5, 6, 7)
        off_planes.append(abs(z_um - best_um))
    assert np.mean(np.array(off_planes) <= 0.3) >= 0.95
