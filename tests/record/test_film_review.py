"""Red cells and platelets reach the report and the exports as far as a person has confirmed them."""

import csv
import runpy
import shutil
from pathlib import Path

import pytest

from smearscan.analysis.errors import InputError
from smearscan.analysis.record.blood_count import BloodCount
from smearscan.analysis.record.events import RunResumed
from smearscan.analysis.record.run import read_run
from smearscan.analysis.review.history import history
from smearscan.analysis.review.session import Review, RevisionConflictError

_ONE_RESULT = runpy.run_path(str(Path(__file__).with_name("test_one_result.py")))
BY, Shown, change, write_lab = (_ONE_RESULT[name] for name in ("BY", "Shown", "change", "write_lab"))
ESTIMATE, CLUMPS, INCLUSIONS = "49497-1", "7796-6", "49121-7"


def scan(bench, rbc=None, **film):
    bench.scan(["neutrophil"], target=1, film=film, blood_count=BloodCount(rbc_e12_per_l=rbc))


def film_rows(bench):
    return list(csv.DictReader((bench.folder / "film.csv").read_text(encoding="utf-8").splitlines()))


def test_a_differential_signed_alone_holds_no_suggestion(bench):
    scan(bench, rbc=5, candidates=40, clumps=1)
    change(bench, "sign")
    shown = Shown(bench)
    assert shown.summary["red_cells"]["shapes"]["target"]["grade"] == 2
    assert "40 of the 2,000 red cells" in shown.summary["flags"][0]
    assert "Red cells Not assessed." in shown.first_page and "Platelets Not assessed." in shown.first_page
    assert "Red cells and platelets: not assessed." in shown.notes
    assert "parasite" not in (shown.first_page + shown.notes).lower()
    assert "await a person’s look" in shown.later_pages
    assert not shown.obx.keys() & {"10381-2", "800-3", ESTIMATE, CLUMPS, INCLUSIONS}


def test_grades_go_out_coded_and_only_an_accepted_one_with_its_percentage(bench):
    scan(bench)
    change(bench, "grade", {"schistocyte": 2, "target": 1, "burr": 0, "rouleaux": 3, "auer": 1, "bite": 1})
    shown = Shown(bench)
    expected = {"800-3": "2+", "10381-2": "1+", "7790-9": "0", "7797-4": "3+", "11281-3": "present"}
    expected |= {"bite": "1+", "schistocyte percent": "1.5"}
    assert {code: shown.obx[code][5] for code in expected} == expected
    assert (shown.obx["800-3"][8], shown.obx["7790-9"][8], shown.csv["7797-4"]["value"]) == ("A", "N", "3+")
    assert shown.fhir["Target cells"]["valueString"] == "1+" and "note" not in shown.fhir["Target cells"]
    assert "738-5" not in shown.obx
    for text in ("Target cells 1+ .", "Schistocytes 2+ (1.5% of 2,000)", "Not increased: burr cells."):
        assert text in shown.first_page
    assert "Auer rods seen." in shown.notes and "Parasites: not assessed." in shown.first_page
    assert "target cells 1+ (suggested: 2+)" in history(read_run(bench.folder))[-1].text


def test_the_estimate_follows_marks_and_an_rbc_entered_later(bench):
    scan(bench, platelets=201)
    change(bench, "confirm_platelets")
    assert "100.5 per 1,000 red cells" in Shown(bench).first_page and ESTIMATE not in Shown(bench).obx
    change(bench, "keep_platelet", 1, False)
    assert "Platelets Not assessed." in Shown(bench).first_page
    for at_px in ((500, 700), (600, 700)):
        change(bench, "add_platelet", 1, at_px)
    change(bench, "confirm_platelets")
    change(bench, "enter_blood_count", BloodCount(rbc_e12_per_l=5))
    shown = Shown(bench)
    assert "Estimate: 505 ×10⁹/L" in shown.first_page
    assert shown.obx[ESTIMATE][5:7] == ["505", "10*9/L^^UCUM"]
    assert [shown.summary["platelets"][key] for key in ("counted", "estimate_e9_per_l")] == [202, 505]
    places = [(row["x_um"], row["y_um"]) for row in film_rows(bench) if row["kind"] == "platelet"]
    assert len(places) == 202 and ("200.20", "280.20") in places and ("8.20", "8.20") not in places


def test_the_labs_factor_stands_in_for_the_rbc(bench):
    write_lab(bench, "platelet_factor: 15")
    scan(bench, platelets=200)
    change(bench, "confirm_platelets")
    fields = 820 * 1020 * 0.4**2 / 31416
    assert Shown(bench).fhir["Platelet estimate"]["valueQuantity"]["value"] == round(15 * 200 / fields)


def test_few_platelets_are_a_range_and_can_be_critical(bench):
    write_lab(bench, "critical: {platelets: {below: 20}}\nranges: {platelets: [150, 400]}")
    scan(bench, rbc=5, platelets=4)
    assert not Shown(bench).summary["critical"]
    change(bench, "confirm_platelets")
    shown = Shown(bench)
    assert [shown.obx[ESTIMATE][field] for field in (2, 5, 7, 8)] == ["SN", "^3^-^26", "150-400", "LL"]
    assert shown.fhir["Platelet estimate"]["valueRange"]["high"]["value"] == 26
    assert shown.csv[ESTIMATE]["value"] == "3 to 26"
    assert "Critical result Platelet estimate 3 to 26 ×10⁹/L" in shown.first_page


@pytest.mark.parametrize("seen_by", ["machine", "reviewer"])
def test_a_clump_makes_the_estimate_a_lower_bound_that_is_not_marked_low(bench, seen_by):
    write_lab(bench, "ranges: {platelets: [150, 400]}")
    scan(bench, rbc=1, platelets=200, clumps=int(seen_by == "machine"))
    change(bench, "confirm_platelets")
    change(bench, "grade", {"platelet_clump": int(seen_by == "reviewer")})
    shown = Shown(bench)
    assert (shown.obx[ESTIMATE][5], shown.obx[ESTIMATE][8], shown.obx[CLUMPS][5]) == (">=^100", "", "present")
    assert shown.fhir["Platelet estimate"]["valueQuantity"]["comparator"] == ">="
    assert "Estimate: at least 100 ×10⁹/L" in shown.first_page


def test_an_estimate_says_that_the_tail_was_not_searched_until_a_person_has_looked(bench):
    scan(bench, rbc=1, platelets=40)
    change(bench, "confirm_platelets")
    shown = Shown(bench)
    assert "tail was not searched" in shown.first_page and "tail was not searched" in shown.notes
    change(bench, "grade", {"platelet_clump": 0})
    shown = Shown(bench)
    assert "tail was not searched" not in shown.first_page + shown.notes


def test_confirmed_parasites_head_the_report(bench):
    scan(bench, candidates=40)
    change(bench, "judge", [40, 39, 500], "parasite")
    change(bench, "judge", [38], "dismissed")
    shown = Shown(bench)
    statement = "Parasites in 3 red cells, of 2,000 searched. Others may hold them too."
    assert f"Flags {statement}" in shown.first_page and shown.summary["flags"] == [statement]
    assert shown.obx[INCLUSIONS][5] == statement
    assert [film_rows(bench)[cell_id - 1]["inclusion"] for cell_id in (38, 500)] == ["false", "true"]


def test_dismissing_every_candidate_rules_nothing_out(bench):
    scan(bench, candidates=40)
    change(bench, "judge", range(1, 40), "dismissed")
    assert Shown(bench).summary["flags"] and "Red cells Not assessed." in Shown(bench).first_page
    change(bench, "judge", [40], "dismissed")
    shown = Shown(bench)
    assert not shown.summary["flags"] and INCLUSIONS not in shown.obx
    for text in (shown.first_page, shown.notes):
        assert "2,000 red cells were searched" in text and "cannot rule out malaria" in text


def test_every_kind_of_change_can_be_undone(bench):
    scan(bench, rbc=5)
    states = []
    for action, *arguments in (
        ("grade", {"target": 2}),
        ("confirm_platelets",),
        ("keep_platelet", 5, False),
        ("add_platelet", 1, (500, 700), True, True),
        ("judge", [1], "parasite"),
    ):
        states.append((read_run(bench.folder).review.film, film_rows(bench)))
        change(bench, action, *arguments)
    for before in reversed(states):
        assert (read_run(bench.folder).review.film, film_rows(bench)) != before
        Review(bench.folder).undo(by=BY)
        assert (read_run(bench.folder).review.film, film_rows(bench)) == before


def test_an_open_review_keeps_the_table_of_the_film_current(bench):
    scan(bench)
    review = Review(bench.folder)
    for revision, (platelet_id, counts, total) in enumerate([(1, False, 99), (2, False, 98), (1, True, 99)]):
        review.keep_platelet(platelet_id, counts, by=BY, revision=revision)
        assert sum(row["kind"] == "platelet" for row in film_rows(bench)) == total


def test_a_signature_fixes_them_and_an_amendment_tells_what_changed(bench):
    scan(bench, rbc=5)
    change(bench, "grade", {"target": 2, "rouleaux": 1})
    change(bench, "confirm_platelets")
    change(bench, "sign")
    write_lab(bench, "grades: {target: [1, 2]}")
    with pytest.raises(InputError, match="signed"):
        change(bench, "grade", {"target": 3})
    assert Shown(bench).obx["10381-2"][5:12] == ["2+", "", "", "A", "", "", "F"]
    change(bench, "amend", "Second look")
    change(bench, "grade", {"target": 3, "rouleaux": None})
    change(bench, "confirm_platelets", False)
    change(bench, "sign")
    shown = Shown(bench)
    assert [shown.obx[code][11] for code in ("10381-2", "7797-4", ESTIMATE)] == ["C", "D", "D"]
    for text in ("Target cells: 2+ to 3+", "Rouleaux: 1+ to not assessed", "red cells to not assessed"):
        assert text in shown.notes and text in shown.later_pages


def test_an_extension_leaves_what_was_confirmed_as_it_was_seen(bench):
    scan(bench, rbc=5, platelets=200)
    change(bench, "confirm_platelets")
    with bench.reopen() as sitting:
        sitting.recorder.append(RunResumed(t_s=2, target_count=1))
        bench.add_film(sitting, platelets=300)
        with pytest.raises(InputError, match="when the scan has ended"):
            change(bench, "confirm_platelets")
        sitting.finish(3, "complete")
    shown = Shown(bench)
    assert (shown.summary["platelets"]["estimate_e9_per_l"], shown.obx[ESTIMATE][5]) == (625, "500")
    assert shown.screen["film"]["platelets_outdated"]


def test_a_film_with_no_leukocytes_can_be_signed_for_its_grades(bench):
    bench.scan([], target=None, origin="images", film={})
    with pytest.raises(InputError, match="no result to sign"):
        change(bench, "sign")
    change(bench, "grade", {"target": 2})
    change(bench, "sign")
    assert Shown(bench).obx["10381-2"][5] == "2+"


def test_an_earlier_run_takes_a_persons_own_findings(bench):
    shutil.copytree(Path(__file__).parent / "format_1_run", bench.folder)
    assert "Red cells Not assessed. Platelets Not assessed." in Shown(bench).first_page
    change(bench, "amend", "Seen at the microscope")
    with pytest.raises(InputError, match="counted leukocytes only"):
        change(bench, "confirm_platelets")
    change(bench, "grade", {"sickle": 2})
    assert Shown(bench).obx["801-1"][5] == "2+"


@pytest.mark.parametrize(
    ("action", "arguments", "message"),
    [
        ("grade", [{"targets": 1}], "not a finding"),
        ("grade", [{"target": 4}], "from 0 to 3"),
        ("grade", [{"auer": 2}], "from 0 to 1"),
        ("keep_platelet", [101, False], "no platelet 101"),
        ("add_platelet", [2, (5, 5)], "pictured fields"),
        ("add_platelet", [1, (1020, 5)], "pictured fields"),
        ("add_platelet", [1, (21, 20)], "marked already"),
        ("judge", [[0], "parasite"], "no red cell 0"),
    ],
)
def test_a_change_that_names_nothing_is_refused(bench, action, arguments, message):
    scan(bench)
    with pytest.raises(InputError, match=message):
        change(bench, action, *arguments)
    assert not read_run(bench.folder).review.entries


def test_a_count_that_changed_elsewhere_is_not_confirmed_unseen(bench):
    scan(bench)
    change(bench, "keep_platelet", 1, False)
    with pytest.raises(RevisionConflictError):
        Review(bench.folder).confirm_platelets(by=BY, revision=0)
