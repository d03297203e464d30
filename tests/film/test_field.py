from collections import Counter

import cv2
import numpy as np
import pytest
from film_real import STAINS, restained
from film_scoring import boxes_about, outcome, paired, places_px
from film_simulated import UM_PER_PX, frames
from locating_sets import PARASITES, holds, left_out_sets, unseen_sets
from scipy.spatial import KDTree

from smearscan.analysis.film import pieces
from smearscan.analysis.film.field import assess_field
from smearscan.analysis.images.files import read_image
from smearscan.simulators.slide.film_truth import CLUMP_RADIUS_UM
from smearscan.simulators.slide.population import LABELS
from smearscan.simulators.spec import CameraSpec, RigSpec, SlideSpec
from smearscan.simulators.world import World

ABNORMAL = ("target", "spherocyte", "elliptocyte", "teardrop", "schistocyte", "macrocyte")


@pytest.fixture(scope="module")
def abnormal():
    shapes = dict.fromkeys(ABNORMAL, 7)
    return list(frames(3, seed=1, red_cell_shapes=shapes, parasitised_percent=4))


@pytest.fixture(scope="module")
def normal():
    return next(frames(1, seed=2))[0]


def pairs(rendered, kind="red_cell", um_per_px=UM_PER_PX, stain=None):
    for frame, things, at_px in rendered:
        found = assess_field(frame if stain is None else restained(frame, STAINS[stain]), um_per_px)
        own = [index for index, thing in enumerate(things) if thing.kind == kind]
        partners = paired(
            boxes_about(at_px[own], 28), found.red_cells if kind == "red_cell" else found.platelets
        )
        yield from zip([things[index] for index in own], partners, strict=True)


@pytest.mark.parametrize("view", [{}, {"stain": "bluer"}, {"um_per_px": 0.085}])
def test_shapes_are_told_whatever_the_stain_or_typed_pixel_size(abnormal, view):
    right, total = Counter(), Counter()
    for thing, cell in pairs(abnormal, **view):
        if outcome(cell) not in ("cut", "overlapped"):
            total[thing.shape] += 1
            right[thing.shape] += outcome(cell) == thing.shape
    assert {shape for shape in (*ABNORMAL, "normal") if right[shape] < 2 / 3 * total[shape]} == set()


def test_sizes_pallor_parasites_and_platelets(abnormal):
    free = [(thing, cell) for thing, cell in pairs(abnormal) if cell and cell.free]
    assert np.median([abs(cell.diameter_um / thing.diameter_um - 1) for thing, cell in free]) < 0.07
    pallor = {
        shape: [cell.pallor for thing, cell in free if thing.shape == shape]
        for shape in ("normal", "spherocyte")
    }
    assert np.median(pallor["spherocyte"]) < 0.1 < np.median(pallor["normal"])
    verdicts = Counter((thing.inclusion, cell.inclusion) for thing, cell in free)
    assert verdicts[True, True] >= 8
    assert verdicts[True, False] + verdicts[False, True] <= 2
    assert np.mean([found is not None for _, found in pairs(abnormal, "platelet")]) > 0.9


def test_camera_dust_is_no_platelet():
    found = [
        assess_field(frame, UM_PER_PX) for frame, _, _ in frames(3, seed=3, platelets_per_1000_red_cells=0)
    ]
    assert sum(len(field.platelets) for field in found) <= 1


def test_stain_deposits_are_no_clumps():
    world = World(
        RigSpec(camera=CameraSpec(width_px=600, height_px=600)), SlideSpec(seed=1, tail_clumps_per_mm2=20)
    )
    things = world.scene.population
    labels, on_film = np.array(LABELS)[things.label], things.within(44_000, 8000, 57_000, 17_000)

    def seen_as_clumps(wanted):
        pictures = (world.render(things.x_um[one], things.y_um[one]) for one in on_film[wanted[on_film]][:12])
        return sum(any(one.clump for one in assess_field(each, UM_PER_PX).platelets) for each in pictures)

    assert seen_as_clumps(labels == "artefact") == 0
    assert seen_as_clumps((labels == "platelet") & (things.radius_um >= CLUMP_RADIUS_UM)) >= 8


def test_evenly_small_cells_are_microcytes_only_by_a_calibrated_pixel_size(normal):
    def microcyte_share(**options):
        found = assess_field(normal, 0.82 * UM_PER_PX, **options)
        return np.mean([cell.shape == "microcyte" for cell in found.red_cells if cell.free])

    assert microcyte_share() < 0.11
    assert microcyte_share(calibrated=True) > 0.2
    assert microcyte_share(slide_red_cell_um=7.4) > 0.2


def test_an_image_in_pieces_gives_each_cell_once(normal, monkeypatch):
    whole = places_px(assess_field(normal, UM_PER_PX).red_cells)
    monkeypatch.setattr(pieces, "PIECE_UM", 50)
    in_pieces = places_px(assess_field(normal, UM_PER_PX).red_cells)
    assert abs(len(in_pieces) - len(whole)) <= 1
    assert np.percentile(KDTree(whole).query(in_pieces)[0], 98) < 8


def test_why_a_field_is_not_monolayer(normal):
    assert assess_field(normal, UM_PER_PX).monolayer
    assert (
        assess_field(cv2.GaussianBlur(normal[:800, :800], (0, 0), 13), UM_PER_PX).not_monolayer
        == "out of focus"
    )
    assert "coarse" in assess_field(normal[::10, ::10], 1.0).not_monolayer
    rouleaux = next(frames(1, seed=2, red_cells="rouleaux"))[0]
    assert "on each other" in assess_field(rouleaux, UM_PER_PX).not_monolayer


@pytest.mark.parametrize("size", [(1, 1), (30, 900), (600, 600)])
@pytest.mark.parametrize("level", [0, 230])
def test_an_empty_picture(size, level):
    found = assess_field(np.full((*size, 3), level, np.uint8), UM_PER_PX)
    assert (found.red_cells, found.platelets, found.monolayer) == ([], [], False)


def test_real_parasites_are_candidates(data):
    iml, tally = left_out_sets(data)[0], Counter()
    for path in iml.paths[::4]:
        cells = assess_field(read_image(path), iml.um_per_px).red_cells
        hits = holds(iml.boxes(path, *PARASITES), places_px([cell for cell in cells if cell.inclusion]))
        tally.update(
            marked=len(hits), found=hits.any(axis=1).sum(), false=(~hits.any(axis=0)).sum(), cells=len(cells)
        )
    assert tally["found"] >= 0.85 * tally["marked"] > 0
    assert tally["false"] <= 0.005 * tally["cells"]


def test_two_cells_on_each_other_are_no_macrocyte(data):
    crowded = unseen_sets(data)[1]
    cells = [
        cell
        for path in crowded.paths
        for cell in assess_field(read_image(path), crowded.um_per_px, slide_red_cell_um=7.2).red_cells
    ]
    shapes = Counter(cell.shape for cell in cells if cell.free)
    assert shapes["macrocyte"] < 0.05 * shapes.total()


def test_an_ordinary_real_film_is_mostly_normal(data):
    found = assess_field(read_image(unseen_sets(data)[2].paths[0])[4000:6500, :2500], 0.21)
    shapes = Counter(cell.shape for cell in found.red_cells if cell.free)
    assert found.monolayer
    assert shapes["normal"] > 0.85 * shapes.total()
    assert shapes["schistocyte"] < 0.01 * shapes.total()
