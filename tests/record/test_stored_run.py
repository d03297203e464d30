"""`format_1_run` holds every kind of line in format 1. It stands for users' archives: never remake it."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from smearscan.analysis.images.files import read_image
from smearscan.analysis.record.run import read_run
from smearscan.analysis.record.training_cells import reviewed_cells
from smearscan.analysis.results.export.formats import export_run
from smearscan.analysis.results.report.page import rebuild_results
from smearscan.analysis.review.session import Review

STORED = Path(__file__).parent / "format_1_run"


@pytest.fixture
def folder(bench):
    return shutil.copytree(STORED, bench.folder)


def holds(new, old):
    """Later releases may add keys, but not lose or change any."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return new == old


def text(path):
    return path.read_text(encoding="utf-8")


def test_every_line_is_read_whole(folder):
    run = read_run(folder)
    for name, records in (("events.jsonl", run.events), ("review.jsonl", run.review.entries)):
        for record, line in zip(records, text(folder / name).splitlines(), strict=True):
            assert holds(record.model_dump(mode="json"), json.loads(line)), line


def test_it_gives_the_results_that_it_gave_then(folder):
    for name in ("result.json", "cells.csv"):
        (folder / name).unlink()
    rebuild_results(folder)
    assert holds(json.loads(text(folder / "result.json")), json.loads(text(STORED / "result.json")))
    new_rows, old_rows = (csv.DictReader(text(each / "cells.csv").splitlines()) for each in (folder, STORED))
    assert all(holds(new, old) for new, old in zip(new_rows, old_rows, strict=True))
    assert text(folder / "report.html").count("<img") == 6
    assert "Cell 5: neutrophil to band" in text(folder / "report.html")
    assert "753-4^Neutrophils, absolute^LN||5|10*9/L^^UCUM|2-7|N|||C|" in export_run(read_run(folder), "hl7")
    assert [read_image(path).shape for path, *_ in reviewed_cells(folder)] == [(64, 64, 3)] * 6


def test_settings_that_would_be_queried_today_still_open(folder):
    log = folder / "review.jsonl"
    log.write_text(
        text(log).replace("[4.0,11.0]", "[4000,11000]").replace(":97.0", ":0.97"), encoding="utf-8"
    )
    assert read_run(folder).lab.ranges["wbc"] == (4000, 11000)


def test_its_sub_labels_read_as_the_lab_spells_them(folder):
    log = folder / "review.jsonl"
    log.write_text(text(log).replace('"band"', '"lgl cell"'), encoding="utf-8")
    (folder.parent / "lab.yaml").write_text("sub_labels: {LGL cell: neutrophil}", encoding="utf-8")
    rebuild_results(folder)
    assert "LGL cell" in text(folder / "report.html") and "gl cell" not in text(folder / "report.html")
    review = Review(folder)
    revision = review.amend("One more", by="Reviewer 1", revision=read_run(folder).revision)
    review.reclassify([1], "LGL cell", by="Reviewer 1", revision=revision)
    with review.reading() as (_, result):
        assert result.differential["neutrophil"].sub_labels == {"LGL cell": 2}


def test_a_signed_analysis_of_few_cells_stays_final(folder):
    log = folder / "events.jsonl"
    log.write_text(text(log).replace(',"target_count":4,', ',"target_count":null,'), encoding="utf-8")
    lines = [line for line in text(log).splitlines(keepends=True) if '"resumed"' not in line]
    log.write_text("".join(lines), encoding="utf-8")
    result = rebuild_results(folder)
    assert (result.needs_release, result.standing) == (True, "corrected")


def test_opening_it_for_review_leaves_its_result_as_it_was(folder):
    Review(folder)
    assert text(folder / "result.json") == text(STORED / "result.json")


def test_it_can_still_be_amended_and_resumed(folder, bench):
    Review(folder).amend("More cells", by="Reviewer 1", revision=read_run(folder).revision)
    with bench.reopen() as sitting:
        assert sitting.recorder.counted == 4
