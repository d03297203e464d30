import json
import sys
from operator import attrgetter
from pathlib import Path

import fault_campaign
import pytest
from scan_truth import score_run

from smearscan.analysis.errors import InputError
from smearscan.analysis.record.events import FaultNoticed
from smearscan.analysis.record.run import read_run
from smearscan.instrument.errors import HardwareError
from smearscan.instrument.scan.session import Controls, resume_scan
from smearscan.instrument.slide.bearings import Bearings


@pytest.mark.parametrize("seed", range(len(fault_campaign.KINDS)), ids=fault_campaign.KINDS)
def test_a_sample_of_the_fault_campaign(seed):
    if sys.platform == "win32" and fault_campaign.KINDS[seed] == "ctrl_c":
        pytest.skip("Windows cannot send Ctrl-C to one process")
    assert fault_campaign.run_trial(seed).broken == []


def test_a_dead_camera_ends_with_status_4_and_the_run_resumes(smearscan, write_protocol, folder, second_of):
    fault = {"kind": "camera_dead", "at_s": second_of("cell", count=20) + 1.5}
    protocol = write_protocol(count=20, simulation={"faults": [fault]})
    assert smearscan("run", protocol, "--out", folder, "--sample", "=A/1").returncode == 4
    result = json.loads((folder / "result.json").read_bytes())
    assert (result["status"], result["sample"]) == ("failed", "=A/1")
    assert result["reason"].count("Camera") == 1
    assert 0 < result["counted"] < 20
    assert smearscan("resume", folder).returncode == 0
    score = score_run(folder)
    assert (score.counted, score.twice) == (20, 0)
    assert score.seconds > result["seconds"]


@pytest.mark.parametrize("search", ["tile", "sweep"])
def test_a_finished_count_is_extended_with_new_cells(scan, folder, search):
    scan(search=search)
    first = read_run(folder).cells
    assert (resume_scan(folder).status, read_run(folder).cells) == ("complete", first)
    with pytest.raises(InputError, match="at least 10"):
        resume_scan(folder, 5)
    assert resume_scan(folder, 25).status == "complete"
    # A borderline sub-label may change, as undecided cells are labelled again once all are seen.
    kept = attrgetter("id", "t_s", "x_um", "y_um", "z_um", "image", "label")
    assert list(map(kept, read_run(folder).cells[: len(first)])) == list(map(kept, first))
    assert (score_run(folder).counted, score_run(folder).twice) == (25, 0)


def test_a_stop_keeps_what_was_counted(scan, folder):
    controls = Controls(on_event=lambda event: event.kind == "cell" and event.id == 4 and controls.stop.set())
    result = scan(controls=controls)
    assert result.status == "stopped"
    assert 4 <= len(read_run(folder).cells) < 10


def reload_as(folder, **simulation):
    """Puts another slide on the simulated stage."""
    log = folder / "events.jsonl"
    started, rest = log.read_bytes().split(b"\n", 1)
    event = json.loads(started)
    event["protocol"]["simulation"].update(simulation)
    log.write_bytes(json.dumps(event).encode() + b"\n" + rest)


def test_another_slide_is_refused(scan, folder):
    scan()
    reload_as(folder, seed=2)
    result = resume_scan(folder, 20)
    assert (result.status, result.counted) == ("failed", 10)
    assert "not the slide" in result.reason
    assert resume_scan(folder, 10).status == "complete"  # the extension can be taken back


@pytest.mark.parametrize("search", ["tile", "sweep"])
def test_lost_steps_are_taken_up_by_sight(scan, folder, second_of, search):
    fault = {"kind": "lost_steps", "at_s": second_of("cell", count=25, search=search) + 2}
    result = scan(count=25, search=search, simulation={"faults": [fault]})
    assert result.status == "complete"
    assert any("shifted" in fault.message for fault in read_run(folder).of(FaultNoticed))
    assert score_run(folder).twice == 0
    assert score_run(folder).no_cell == 0


def test_dropped_frames_leave_no_holes(scan, folder, second_of):
    area = {"x_mm": [44, 44.3], "y_mm": [8, 16]}
    fault = {"kind": "dropped_frames", "at_s": second_of("field", area=area) + 0.3, "for_s": 4}
    scan(area=area, count=500, simulation={"faults": [fault]})
    assert any("Frames were lost" in fault.message for fault in read_run(folder).of(FaultNoticed))
    assert sum(missed for missed, _ in score_run(folder, area).missed.values()) <= 1


def test_a_resumed_run_knows_that_the_focus_once_jumped(scan, folder, second_of):
    scan(count=15, simulation={"faults": [{"kind": "focus_jump", "at_s": second_of("cell", count=15) + 1.5}]})
    assert ["jumped" in fault.message for fault in read_run(folder).of(FaultNoticed)].count(True) == 1
    assert resume_scan(folder, 30).status == "complete"
    assert ["jumped" in fault.message for fault in read_run(folder).of(FaultNoticed)].count(True) == 1


def test_a_slide_with_no_oil_is_not_counted(scan):
    result = scan(simulation={"faults": [{"kind": "lost_oil"}]})
    assert (result.status, result.counted) == ("failed", 0)
    assert "oil" in result.reason


def test_a_run_is_not_resumed_by_the_limits_stored_in_it(scan, folder, edited_profile):
    profile = edited_profile("sim-bench", {})
    scan(profile, count=3)
    Path(profile).unlink()
    with pytest.raises(InputError, match="profile is not here"):
        resume_scan(folder, 6)


def test_a_slip_that_a_broken_sitting_missed_is_mended_on_resuming(scan, folder, second_of):
    first_s = second_of("cell", count=40, search="tile")
    faults = [{"kind": "lost_steps", "at_s": first_s + 1}, {"kind": "camera_dead", "at_s": first_s + 3}]
    assert scan(count=40, search="tile", simulation={"faults": faults}).status == "failed"
    assert score_run(folder).no_cell > 0
    assert resume_scan(folder).status == "complete"
    assert (score_run(folder).no_cell, score_run(folder).twice) == (0, 0)


def test_a_full_count_whose_places_were_never_confirmed_is_looked_at_again(scan, folder, monkeypatch):
    check = Bearings.check

    def fail_at_the_end(bearings):
        if len(read_run(folder).cells) >= 10:
            raise HardwareError("Stage: the film is no longer where it was.")
        return check(bearings)

    with monkeypatch.context() as patch:
        patch.setattr(Bearings, "check", fail_at_the_end)
        assert scan().status == "failed"
    reload_as(folder, seed=2)
    assert "not the slide" in resume_scan(folder).reason
    reload_as(folder, seed=1)
    assert resume_scan(folder).status == "complete"
