import cv2
import numpy as np
import pytest
from scipy.spatial import KDTree
from typer.testing import CliRunner

from smearscan.analysis.images.files import encode_image
from smearscan.analysis.record.run import read_run
from smearscan.instrument import api
from smearscan.instrument.cli.main import app
from smearscan.simulators.spec import CameraSpec, RigSpec, SlideSpec
from smearscan.simulators.world import World

UM_PER_PX, SIDE_PX = 0.2, 1200
MIDDLE_UM = (47_000, 12_000)


@pytest.fixture(scope="module")
def world():
    camera = CameraSpec(width_px=SIDE_PX, height_px=SIDE_PX, um_per_px=UM_PER_PX, rotation_deg=0)
    return World(RigSpec(camera=camera), SlideSpec(seed=5, leukocytes_per_mm2=40))


@pytest.fixture(scope="module")
def field(world):
    return world.render(*MIDDLE_UM)


@pytest.fixture
def save(tmp_path):
    def save_images(images, first=0):
        (tmp_path / "fields").mkdir(exist_ok=True)
        for number, image in enumerate(images, first):
            path = tmp_path / "fields" / f"=a,b {number}.png"
            path.write_bytes(encode_image(np.ascontiguousarray(image), ".png"))
        return tmp_path / "fields"

    return save_images


def places_um(rows, kind="red_cell"):
    return np.array([(float(row["x_um"]), float(row["y_um"])) for row in rows if row["kind"] == kind])


def truth_um(world, kind="red_cell"):
    """From the field's top left corner."""
    corner_um = np.subtract(MIDDLE_UM, SIDE_PX * UM_PER_PX / 2)
    things = world.film_in((*corner_um, *(corner_um + SIDE_PX * UM_PER_PX)))
    return np.array([(each.x_um, each.y_um) for each in things if each.kind == kind]) - corner_um


def test_film_csv_lists_what_lies_on_the_field(world, field, save, folder, written):
    fields = save([field])
    api.analyze_images(fields, folder, UM_PER_PX)
    result, rows = written()
    assert list(rows[0]) == ["kind", "x_um", "y_um", "source", "diameter_um", "shape", "inclusion"]
    assert {row["source"] for row in rows} == {str(fields / "=a,b 0.png")}
    for kind in ("red_cell", "platelet"):
        away_um, _ = KDTree(places_um(rows, kind)).query(truth_um(world, kind))
        assert np.mean(away_um < 1) > 0.85
        assert len(places_um(rows, kind)) == pytest.approx(len(away_um), rel=0.15)
    assert result["red_cells"]["assessed"] == sum(bool(row["shape"]) for row in rows)
    assert result["red_cells"]["diameter_um"] == pytest.approx(7.4, abs=0.4)
    assert result["platelets"]["counted"] == len(places_um(rows, "platelet"))
    assert result["platelets"]["estimate_e9_per_l"] is None


def test_copies_and_focal_planes_count_once_from_the_sharpest(world, field, save, folder, written):
    planes = [world.render(*MIDDLE_UM, defocus_um) for defocus_um in (-1.5, -0.8)]
    copies = [field, np.rot90(field), field[::-1], field[100:900, 300:], world.render(*MIDDLE_UM, 1)]
    api.analyze_images(save([*planes, field, *copies]), folder, UM_PER_PX)
    _, rows = written()
    assert len(places_um(rows)) == pytest.approx(len(truth_um(world)), rel=0.03)
    assert np.mean([row["source"][-5] in "2345" for row in rows]) > 0.95
    pictured = [
        each.image for field in read_run(folder).film.pictured_fields for each in field.event.pictures
    ]
    assert {f"film/{path.name}" for path in folder.glob("film/field-*")} == set(pictured)
    assert not any(name.startswith("film/field-00001") for name in pictured)


@pytest.mark.parametrize("overlap_um", [16, 60])
def test_overlapping_photographs_count_each_cell_once(world, field, save, folder, written, overlap_um):
    side_px = round(SIDE_PX + overlap_um / UM_PER_PX) // 2
    corners_px = [(left, top) for top in (0, SIDE_PX - side_px) for left in (0, SIDE_PX - side_px)]
    tiles = [field[top : top + side_px, left : left + side_px] for left, top in corners_px]
    api.analyze_images(save(tiles), folder, UM_PER_PX)
    _, rows = written()
    cells = [row for row in rows if row["kind"] == "red_cell"]
    found_um = places_um(cells) + [
        np.multiply(corners_px[int(row["source"][-5])], UM_PER_PX) for row in cells
    ]
    assert not KDTree(found_um).query_pairs(2)
    assert len(cells) == pytest.approx(len(truth_um(world)), rel=0.03)


def test_a_resume_adds_only_what_is_new(world, field, save, folder, written):
    api.analyze_images(save([field[:, :800]]), folder, UM_PER_PX)
    _, before = written()
    save([field[:, 400:], field[:, :800]], first=1)
    api.resume_run(folder)
    _, rows = written()
    assert rows[: len(before)] == before
    assert len(places_um(rows)) == pytest.approx(len(truth_um(world)), rel=0.03)


def test_size_is_not_assessed_where_the_red_cells_gave_the_pixel_size(field, save, folder, written):
    api.analyze_images(save([cv2.resize(field, None, fx=1.2, fy=1.2)]), folder)
    result, rows = written()
    assert result["red_cells"]["diameter_um"] is None
    assert "pixel size came from the red cells" in result["film_not_assessed"]["red_cell_size"]
    assert not {"microcyte", "macrocyte"} & {*result["red_cells"]["shapes"], *(row["shape"] for row in rows)}


def test_too_few_cells_are_not_assessed(field, save, folder, written):
    api.analyze_images(save([field[:500, :500]]), folder, UM_PER_PX)
    result, rows = written()
    assert rows and (result["red_cells"], result["platelets"]) == (None, None)
    assert "only" in result["film_not_assessed"]["red_cells"]


def test_the_command_shows_the_film_or_says_that_it_was_left_out(field, save, folder, written, tmp_path):
    command = ["analyze", str(save([field])), "--um-per-px", str(UM_PER_PX), "--rbc", "4,5", "--out"]
    said = CliRunner().invoke(app, [*command, str(tmp_path / "whole")]).output
    assert "per 1,000 red cells" in said and "Too few seen for an estimate" in said
    assert "red cells looked at" in said and "no parasites" not in said.lower()
    said = CliRunner().invoke(app, [*command, str(folder), "--leukocytes-only"]).output
    assert "not assessed, as only leukocytes were asked for" in said
    api.resume_run(folder)
    result, rows = written()
    assert (result["red_cells"], result["platelets"], rows) == (None, None, [])


def test_a_speck_that_stays_at_its_pixel_is_no_platelet(world, field, save, folder, written):
    x_px, y_px = (truth_um(world, "platelet") / UM_PER_PX).round().astype(int).T
    middle = np.hypot(x_px - SIDE_PX / 2, y_px - SIDE_PX / 2).argmin()
    speck = field[y_px[middle] - 15 : y_px[middle] + 15, x_px[middle] - 15 : x_px[middle] + 15]
    images = [world.render(47_000, 13_000 + 300 * step)[300:900, 300:900].copy() for step in range(6)]
    for image in images:
        image[285:315, 285:315] = speck
    api.analyze_images(save(images), folder, UM_PER_PX)
    seen = [each for field in read_run(folder).film.fields for each in field.platelets()]
    on_speck = [each for each in seen if np.hypot(each.x_px - 300, each.y_px - 300) < 5]
    assert len(on_speck) >= 3 and not any(each.counted for each in on_speck)
    assert sum(each.counted for each in seen) > 20
