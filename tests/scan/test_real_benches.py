"""Slides and benches that are less kind than the reference ones."""

import json
import re
from collections import Counter

import numpy as np
import pytest
from campaign_cases import draw_case
from campaign_runs import run_case
from scan_truth import score_run

from smearscan.analysis.record.events import FaultNoticed, SightingVisited
from smearscan.analysis.record.run import read_run
from smearscan.instrument.scan.session import Controls
from smearscan.instrument.search.sweep import Sweep

SMALL_CAMERA = {"simulator.camera.width_px": 1024, "simulator.camera.height_px": 768}


@pytest.fixture
def small_rig(edited_profile):
    """sim-bench with frames that are quicker to draw."""
    return lambda changes=None: edited_profile("sim-bench", SMALL_CAMERA | (changes or {}))


def test_a_sample_of_the_bench_campaign(tmp_path):
    verdicts = [run_case(draw_case(seed, count=8), tmp_path / "rigs", tmp_path) for seed in (0, 1, 7, 8, 9)]
    assert [(one.collided, one.false_complete, one.twice) for one in verdicts] == [(False, False, 0)] * 5
    assert [one.names_true_cause if one.causes else one.counted_unattended for one in verdicts] == [True] * 5
    assert {bool(one.causes) for one in verdicts} == {True, False}


@pytest.mark.parametrize("magnification", [0.78, 0.92, 1.25])
def test_another_camera_adapter_is_noticed_and_measured(scan, small_rig, magnification):
    result = scan(small_rig(), simulation={"magnification": magnification})
    assert (result.status, result.counted) == ("failed", 0)
    measured = float(result.reason.split("the scale is ")[1].split()[0])
    assert measured == pytest.approx(0.1 / magnification, rel=0.03)


def test_automatic_exposure_is_refused(scan, small_rig):
    result = scan(small_rig(), simulation={"auto_exposure": True})
    assert result.status == "failed"
    assert "automatic exposure" in result.reason


def test_oil_that_lags_and_ends_is_waited_for_and_kept_to(scan, folder, small_rig):
    oil = {"drop_mm": 10, "lag_s": 3}
    result = scan(small_rig(), area="auto", simulation={"oil": oil, "tongue": {"bare_share": 0.1}})
    assert result.status == "complete"
    assert score_run(folder).in_focus >= 0.9


def test_a_leukaemic_film_is_counted_across_its_width(scan, folder, small_rig):
    area = {"x_mm": [44, 45], "y_mm": [8, 16]}
    scan(small_rig(), area=area, count=60, simulation={"leukocytes_per_mm2": 500})
    score = score_run(folder)
    quarters = np.histogram(score.places_um[:, 1], 4, (8000, 16_000))[0]
    assert quarters.min() >= 7 and quarters.max() <= 25
    assert score.twice == 0
    assert not [
        cell for cell in read_run(folder).cells if "part of the cell beside it" in cell.review_reasons
    ]


def test_heaps_of_blue_red_cells_are_not_recorded_among_blue_nuclei(scan, folder, small_rig):
    slide = {"seed": 2137, "red_cells": "rouleaux", "stain": "blue", "nuclei": "blue"}
    scan(small_rig(), count=15, simulation=slide)
    score = score_run(folder)
    assert (score.counted, score.twice, score.no_cell) == (15, 0, 0)
    assert len(read_run(folder).cells) <= 22


def test_the_half_lane_swept_in_passing_does_not_fill_a_leukaemic_count(scan, folder, small_rig):
    scan(small_rig(), area="auto", count=40, simulation={"leukocytes_per_mm2": 400, "seed": 6})
    assert 0.3 < np.mean(score_run(folder).places_um[:, 1] > 12_500) < 0.7


def test_time_is_kept_back_to_visit_what_was_sighted(scan, folder, small_rig):
    area = {"x_mm": [44, 50], "y_mm": [8, 16]}
    result = scan(small_rig(), area=area, count=50, max_minutes=0.55, simulation={"leukocytes_per_mm2": 2})
    assert "time limit" in result.reason
    unvisited = re.search(r"(\d+) more sighted", result.reason)
    assert result.counted >= max(5, 2 * int(unvisited[1]) if unvisited else 0)


def test_a_long_search_is_broken_off_to_capture_cells(scan, small_rig, monkeypatch):
    def stop_at_first_cell(event):
        if event.kind == "cell":
            controls.stop.set()

    controls = Controls(on_event=stop_at_first_cell)
    monkeypatch.setattr(Sweep, "most_mm2", 2)  # of the area's 48, so that the test is quick
    rig, area = small_rig(), {"x_mm": [44, 50], "y_mm": [8, 16]}
    assert (
        scan(rig, area=area, count=100, simulation={"leukocytes_per_mm2": 1}, controls=controls).seconds < 30
    )


def test_misplaced_sightings_are_recorded_and_the_search_slows_down(scan, folder, small_rig):
    area = {"x_mm": [44, 45], "y_mm": [9, 15]}
    result = scan(small_rig({"calibration.latency_ms": 44}), area=area, count=20)
    run = read_run(folder)
    assert result.status == "complete"
    assert Counter(visit.outcome for visit in run.of(SightingVisited))["nothing"] >= 10
    assert any("searched again" in fault.message for fault in run.of(FaultNoticed))
    assert score_run(folder).twice == 0


def test_doctor_explains_a_failed_start(scan, folder, small_rig, smearscan):
    scan(small_rig(), simulation={"upside_down": True, "thicker_um": 150})
    done = smearscan("doctor", folder)
    assert done.returncode == 0
    assert all(words in done.stdout for words in ("out of reach", "blind limit -310 µm", "times the noise"))
    record = json.loads((folder / "failed-start.json").read_bytes())
    assert max(z_um for *_, z_um in record["frames"]) < -200
    assert (folder / "failed-start.jpg").stat().st_size < 300_000


def test_a_profile_s_thresholds_are_used_and_stored(scan, folder, small_rig):
    result = scan(small_rig({"thresholds": {"least_coarse_sharpness": -2}}))
    assert "where -2 and -1.92 are the least" in result.reason
    assert read_run(folder).started.profile["thresholds"]["least_coarse_sharpness"] == -2


def test_a_film_too_steep_to_follow_in_a_glide_is_still_crossed(scan, folder, small_rig):
    slide = {"seed": 1, "tilt_um_per_mm": 12, "leukocytes_per_mm2": 30}
    assert scan(small_rig(), area="auto", count=20, simulation=slide).status == "complete"
    score = score_run(folder)
    assert np.ptp(score.places_um[:, 1]) > 13_000
    assert score.in_focus >= 0.9
    assert not score.collided
