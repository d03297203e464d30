from collections import Counter

import cv2
import numpy as np
import pytest
from pydantic import ValidationError
from scipy.spatial import cKDTree

from smearscan.simulators.slide.film import Film
from smearscan.simulators.slide.population import LABELS
from smearscan.simulators.slide.real_cells import cut_out
from smearscan.simulators.slide.red_cell_bank import RED_CELLS
from smearscan.simulators.slide.surface import FocusSurface
from smearscan.simulators.spec import RigSpec, SlideSpec
from smearscan.simulators.world import World

MONOLAYER = (43_000, 4000, 52_000, 21_000)


def make_world(**slide):
    return World(RigSpec(camera={"width_px": 256, "height_px": 256, "rotation_deg": 0}), SlideSpec(**slide))


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imencode(path.suffix.lower(), image[..., ::-1])[1].tofile(path)
    return path


@pytest.mark.parametrize("seed", range(10))
def test_the_zones_lie_where_promised(seed):
    film = Film(SlideSpec(seed=seed))
    assert {film.zone(x, y) for x in MONOLAYER[::2] for y in MONOLAYER[1::2]} == {"monolayer"}
    zones = [film.zone(x, 12_500) for x in (10_000, 20_000, 57_000, 63_000)]
    assert zones == ["glass", "thick", "feather", "glass"]
    assert film.zone(47_000, 1000) == film.zone(47_000, 24_000) == "glass"
    assert Film(SlideSpec(seed=seed, film_offset_mm=-12)).zone(32_000, 12_500) == "monolayer"
    assert Film(SlideSpec(seed=seed, reversed=True)).zone(18_000, 12_500) == "feather"
    assert abs(FocusSurface(SlideSpec(seed=seed))(37_500, 12_500)) < 43


def test_the_monolayer_has_its_red_cells_and_platelets():
    box = (46_000, 10_000, 49_000, 13_000)
    layers = make_world().scene.carpet.cells(box)
    x_um, y_um, picture = (np.concatenate(column) for column in zip(*layers, strict=True))
    picture = picture[(x_um >= box[0]) & (x_um < box[2]) & (y_um >= box[1]) & (y_um < box[3])]
    assert (picture < RED_CELLS).sum() / 9 == pytest.approx(6500, rel=0.05)
    assert (picture >= RED_CELLS).sum() / 9 == pytest.approx(450, rel=0.08)


def test_the_population_has_its_density_mix_gradient_and_focus():
    world = make_world(leukocytes_per_mm2=100)
    cells = world.scene.population
    inside = cells.within(43_000, 0, 52_000, 25_000)
    counts = Counter(LABELS[label] for label in cells.label[inside])
    leukocytes = inside[cells.label[inside] < LABELS.index("nrbc")]
    for label, percent in {
        "neutrophil": 60,
        "lymphocyte": 30,
        "monocyte": 6,
        "smudge": 5,
        "artefact": 20,
    }.items():
        assert 100 * counts[label] / len(leukocytes) == pytest.approx(percent, abs=1.2)
    assert np.isin(leukocytes, cells.within(*MONOLAYER)).sum() / (9 * 17) == pytest.approx(100, rel=0.03)
    from_middle = np.abs(cells.y_um[leukocytes] - 12_500)
    is_lymphocyte = cells.label[leukocytes] == LABELS.index("lymphocyte")
    assert is_lymphocyte[from_middle < 3000].mean() > is_lymphocyte[from_middle > 7000].mean() + 0.05
    points = np.column_stack([cells.x_um, cells.y_um])[leukocytes]
    distance_um, nearest = (column[:, 1] for column in cKDTree(points).query(points, 2))
    radius_um = cells.radius_um[leukocytes]
    assert (distance_um < radius_um + radius_um[nearest]).mean() == pytest.approx(0.03, abs=0.008)
    assert (cells.z_um - world.scene.surface(cells.x_um, cells.y_um)).std() == pytest.approx(0.15, abs=0.01)


def test_slides_with_nothing_to_count():
    empty, blank = make_world(leukocytes_per_mm2=0), make_world(blank=True)
    assert not empty.cells() and not blank.cells()
    assert empty.render(30_000, 10_000).mean() < blank.render(30_000, 10_000).mean() - 15
    assert blank.zone(47_000, 10_000) == "glass"


def test_every_label_is_drawn_where_the_truth_says_and_no_two_alike():
    world = make_world(mix=dict.fromkeys(LABELS[:8], 1), leukocytes_per_mm2=3)
    cells = world.scene.population
    inside = cells.within(*MONOLAYER)
    for number, label in enumerate(LABELS):
        first, second = inside[cells.label[inside] == number][:2]
        assert not np.array_equal(world.scene.picture(first), world.scene.picture(second)), label
        middle = world.render(cells.x_um[first], cells.y_um[first])[78:178, 78:178].astype(int)
        assert ((middle[..., 1] < 130) & (middle[..., 2] > middle[..., 1] + 15)).sum() > 60, label


def test_a_photographed_cell_is_set_in_without_its_surroundings(tmp_path):
    photograph = np.full((300, 280, 3), (255, 225, 190), np.uint8)
    cv2.circle(photograph, (40, 50), 36, (210, 160, 150), -1)
    cv2.circle(photograph, (150, 140), 60, (170, 170, 185), -1)
    cv2.circle(photograph, (150, 140), 35, (60, 20, 100), -1)
    path = save(tmp_path / "célula" / "Blast" / "a.PNG", photograph)
    stained = cut_out(path)[..., 1] > 0.05
    assert stained.sum() == pytest.approx(np.pi * 60**2, rel=0.06)
    assert np.argwhere(stained).mean(axis=0) == pytest.approx((127.5, 127.5), abs=2)
    world = make_world(cells=path.parents[1], mix={"blast": 1})
    _, x_um, y_um, _ = next(cell for cell in world.cells() if cell[0] == "blast" and cell[1] > 45_000)
    assert (world.render(x_um, y_um)[..., 1] < 45).sum() == pytest.approx(np.pi * 35**2, rel=0.15)


def test_real_cells_come_out_whole_and_alone(data):
    for label, low_um2, high_um2 in (
        ("lymphocyte", 45, 130),
        ("neutrophil", 100, 270),
        ("monocyte", 140, 330),
    ):
        paths = sorted((data / "cells" / "pbc" / "train" / label).glob("*.jpg"))[:20]
        areas_um2 = np.array([(cut_out(path)[..., 1] > 0.05).sum() / 100 for path in paths])
        assert ((areas_um2 > low_um2) & (areas_um2 < high_um2)).mean() >= 0.85, label


def test_a_mosaic_is_the_whole_slide(tmp_path):
    photograph = np.full((1000, 600, 3), 200, np.uint8)
    photograph[490:510, 90:110] = 20
    world = make_world(mosaic={"image": save(tmp_path / "film.png", photograph), "um_per_px": 0.25})
    assert world.true_position()[:2] == (45_075, 5125)
    spot = np.argwhere(world.render(45_025, 5125)[..., 1] < 110)
    assert np.median(spot, axis=0) == pytest.approx((127.5, 127.5), abs=1)
    assert len(spot) == pytest.approx(50 * 50, rel=0.06)
    assert not world.cells()
    for x_um, defocus_um in ((44_000, 0), (47_000, 0), (47_000, 300)):
        assert world.render(x_um, 5125, defocus_um).mean() > 190


def test_bad_content_is_named(tmp_path):
    with pytest.raises(ValueError, match="is not a folder"):
        make_world(cells=tmp_path / "absent")
    with pytest.raises(ValueError, match="holds no images"):
        make_world(cells=tmp_path)
    path = save(tmp_path / "neutrophil" / "a.jpg", np.zeros((64, 64, 3), np.uint8))
    with pytest.raises(ValueError, match="no images of lymphocyte, monocyte"):
        make_world(cells=tmp_path)
    path.write_bytes(b"not a picture")
    with pytest.raises(ValueError, match=r"a\.jpg is not an image"):
        make_world(cells=tmp_path, mix={"neutrophil": 1})
    with pytest.raises(ValueError, match=r"cannot read .*film\.jpg"):
        make_world(mosaic={"image": tmp_path / "film.jpg", "um_per_px": 0.2})
    with pytest.raises(ValidationError, match="share above 0"):
        SlideSpec(mix={"neutrophil": 0})
