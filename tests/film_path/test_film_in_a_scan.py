import numpy as np
import pytest
import yaml
from scipy.spatial import KDTree

from smearscan.analysis.record.run import read_run
from smearscan.instrument import api
from smearscan.simulators.spec import RigSpec, SlideSpec
from smearscan.simulators.world import World

AREA = {"x_mm": [46, 46.4], "y_mm": [11, 13]}


@pytest.fixture
def scan(tmp_path, folder):
    def run(simulation, controls=None, out=folder, **keys):
        simulation = {"clock": "hardware", "leukocytes_per_mm2": 60, **simulation}
        protocol = {"hardware": "sim-bench", "count": 10, "area": AREA, "simulation": simulation, **keys}
        (tmp_path / "protocol.yaml").write_text(yaml.safe_dump(protocol), encoding="utf-8")
        return api.run_protocol(tmp_path / "protocol.yaml", out, rbc=5, controls=controls)

    return run


def test_a_scan_and_its_extension_find_what_the_film_holds(scan, folder, written):
    film = {"platelets_per_1000_red_cells": 160, "red_cell_shapes": {"target": 30}, "parasitised_percent": 3}
    scan(film)
    _, before = written()
    api.resume_run(folder, 20)
    result, rows = written()
    assert rows[: len(before)] == before and len(rows) > 1.3 * len(before)
    assert result["platelets"]["estimate_e9_per_l"] == pytest.approx(800, rel=0.15)
    target = result["red_cells"]["shapes"]["target"]
    assert (target["percent"], target["grade"]) == (pytest.approx(30, abs=6), 3)
    assert any(
        f"{result['inclusions']['red_cells_looked_at']:,} red cells" in flag for flag in result["flags"]
    )

    things = World(RigSpec(), SlideSpec(leukocytes_per_mm2=60, **film)).film_in(
        (45_800, 10_800, 46_600, 13_200)
    )
    truth = [each for each in things if each.kind == "red_cell"]
    cells = [row for row in rows if row["kind"] == "red_cell"]
    tree = KDTree([(each.x_um, each.y_um) for each in truth])
    away_um, nearest = tree.query([(float(row["x_um"]), float(row["y_um"])) for row in cells])
    assert np.median(away_um) < 2 and len(set(nearest)) > 0.98 * len(cells)
    marked = [
        truth[index].inclusion
        for row, index in zip(cells, nearest, strict=True)
        if row["inclusion"] == "true"
    ]
    assert np.mean(marked) > 0.8

    stored = read_run(folder).film
    names = [each.image for field in stored.pictured_fields for each in field.event.pictures]
    assert names and all((folder / name).is_file() for name in names)
    assert all((folder / cell.image).is_file() for cell in stored.candidates())


def test_a_protocol_can_leave_the_film_out(scan, written):
    assert scan({}, count=2, leukocytes_only=True).result.status == "complete"
    result, rows = written()
    assert (result["red_cells"], result["platelets"], rows) == (None, None, [])


def test_clumps_are_sought_at_the_tail_and_a_fault_there_does_not_fail_the_count(
    scan, folder, written, tmp_path
):
    slide = {"tongue": {"length_mm": 28, "monolayer_mm": 4}, "clips": True, "leukocytes_per_mm2": 20}
    slide |= {"tail_clumps_per_mm2": 40, "seed": 7}
    scan(slide, count=3, area="auto")
    result, _ = written()
    assert result["platelets"]["lower_bound"] and result["platelets"]["tail_fields"]
    run = read_run(folder)
    world = World(RigSpec(), SlideSpec(**slide))
    tail = [field for field in run.film.fields if field.event.at_tail]
    assert {world.zone(*field.first_pixel_um) for field in tail} == {"feather"}
    assert tail[-1].platelets()[0].clump and not (folder / "truth_collision.txt").exists()

    left_s = [event.t_s for event in run.events if event.kind == "phase"][-1]
    stuck = {**slide, "faults": [{"kind": "stage_stuck", "at_s": left_s + 0.05}]}
    result = scan(stuck, count=3, area="auto", out=tmp_path / "stuck").result
    assert (result.status, result.counted) == ("complete", 3)
    assert any("the look for platelet clumps broke off" in flag for flag in result.flags)
