import cv2
import numpy as np
import pytest

from smearscan.simulators.slide.real_cells import Photographs, cut_out
from smearscan.simulators.slide.scene import Scene
from smearscan.simulators.spec import SlideSpec

GLASS, RED_CELL, PALE, NUCLEUS = (235, 215, 190), (140, 115, 125), (215, 185, 185), (110, 25, 115)
RED_CELLS_AROUND = [
    (128 + 118 * np.cos(a), 128 + 118 * np.sin(a), 38, RED_CELL) for a in np.arange(0, 6, 0.9)
]


def photograph(path, *discs):
    """Each disc is X, Y, radius and colour."""
    image = np.full((256, 256, 3), GLASS, np.uint8)
    for x, y, radius, colour in discs:
        cv2.circle(image, (round(x), round(y)), radius, colour, -1)
    path.parent.mkdir(exist_ok=True)
    cv2.imencode(".png", cv2.GaussianBlur(image, (0, 0), 1.2)[..., ::-1])[1].tofile(path)
    return path


def test_pale_cytoplasm_and_far_lobes_are_kept_and_touching_red_cells_are_not(tmp_path):
    lobes = [(85, 120, 24, NUCLEUS), (165, 150, 24, NUCLEUS)]
    green = cut_out(photograph(tmp_path / "a.png", *RED_CELLS_AROUND, (128, 128, 88, PALE), *lobes))[..., 1]
    assert (green > 0.07).sum() == pytest.approx(np.pi * 88**2, rel=0.08)
    assert (green > 1).sum() == pytest.approx(2 * np.pi * 24**2, rel=0.1)
    from_lobes = cv2.dilate((green > 1).astype(np.uint8), np.ones((9, 9))) == 0
    assert green[from_lobes].max() < 0.35  # a red cell absorbs 0.63, and the cytoplasm 0.15
    assert green[110, 128] == pytest.approx(np.log(GLASS[1] / PALE[1]), abs=0.01)


def test_cytoplasm_is_kept_where_it_reaches_the_photographs_rim(tmp_path):
    cell = [(150, 128, 100, PALE), (120, 128, 45, NUCLEUS)]
    green = cut_out(photograph(tmp_path / "a.png", *RED_CELLS_AROUND[2:6], *cell))[..., 1]
    assert (green > 0.07).sum() == pytest.approx(np.pi * 100**2, rel=0.08)


def test_a_second_leukocyte_is_left_behind(tmp_path):
    cells = [(128, 128, 55, PALE), (128, 128, 35, NUCLEUS), (235, 50, 55, PALE), (235, 50, 35, NUCLEUS)]
    green = cut_out(photograph(tmp_path / "a.png", *cells))[..., 1]
    assert (green > 1).sum() == pytest.approx(np.pi * 35**2, rel=0.1)


def test_photographs_that_give_no_whole_lone_cell_are_passed_over(tmp_path):
    folder = tmp_path / "lymphocyte"
    photograph(folder / "two.png", (88, 128, 34, NUCLEUS), (168, 128, 34, NUCLEUS))
    photograph(folder / "cut.png", (175, 128, 100, NUCLEUS))
    rng = np.random.default_rng(0)
    assert Photographs(tmp_path, ["lymphocyte"], rng).place("lymphocyte", rng).path.parent == folder
    good = photograph(folder / "good.png", (128, 128, 40, NUCLEUS))
    photographs = Photographs(tmp_path, ["lymphocyte"], rng)
    assert {photographs.place("lymphocyte", rng).path for _ in range(20)} == {good}


@pytest.mark.parametrize("shade", [0, 128, 255])
def test_a_photograph_of_nothing_gives_bare_glass(tmp_path, shade):
    assert cut_out(photograph(tmp_path / "a.png", (128, 128, 300, (shade,) * 3))).max() < 0.01


def test_red_cells_and_neighbours_make_room_for_the_photographed_cell(tmp_path):
    """It is twice as long as a drawn lymphocyte, and lies aslant."""
    discs = [(128 + step, 128 + step / 2, 62, NUCLEUS) for step in range(-36, 37, 6)]
    photograph(tmp_path / "lymphocyte" / "a.png", *discs)
    scene = Scene(SlideSpec(cells=tmp_path, mix={"lymphocyte": 1}))
    cells = scene.population
    indices = cells.within(44_000, 8000, 50_000, 16_000)
    indices = indices[cells.label[indices] == 1]
    covered = []
    for index in indices[:20].tolist():
        x_um, y_um = cells.x_um[index], cells.y_um[index]
        film = scene.background((x_um - 13, y_um - 13, x_um + 13, y_um + 13), 0.1)
        rows, columns = np.nonzero(scene.picture(index)[..., 1] < 128)
        rows = (y_um + (rows - 128) / 10 - film.top_um) / film.um_per_px
        columns = (x_um + (columns - 128) / 10 - film.left_um) / film.um_per_px
        covered.append((film.image[rows.astype(int), columns.astype(int), 1] < 200).mean())
    assert np.mean(covered) < 0.03
    assert 8.4 < np.median(cells.radius_um[indices]) < 9  # a disc as large, with its blurred edge
