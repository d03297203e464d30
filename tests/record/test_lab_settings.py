from pathlib import Path

import pytest

from smearscan.analysis.errors import InputError
from smearscan.analysis.film.grades import GradeLimits
from smearscan.analysis.record.lab import load_lab
from smearscan.analysis.record.run import read_run
from smearscan.analysis.results.export.formats import export_run
from smearscan.analysis.results.report.page import rebuild_results
from smearscan.analysis.review.session import Review
from smearscan.instrument.scan.plan import load_plan


def test_lab_settings_as_typed(tmp_path):
    assert load_lab(tmp_path) is None
    typed = (
        "Ranges:\r\n  WBC: [4, '11']\r\n  Immature granulocytes: [0, .1]\r\nsub_labels:\r\n  Band: Neutrophil"
    )
    (tmp_path / "lab.yaml").write_bytes(typed.encode("utf-16"))
    lab = load_lab(tmp_path)
    assert lab.ranges == {"wbc": (4, 11), "immature_granulocyte": (0, 0.1)}
    assert lab.sub_labels == {"band": "neutrophil"}


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("name: A\nranges:\n  wbc: [11, 4]", r"line 3.*\[low, high\]"),
        ("ranges:\n  wbc: [4, 11]\n  neutrofil: [2, 7]", "line 3.*neutrophil"),
        ("ranges:\n  wbc: [4,5, 11]", "line 2.*point for decimals"),
        ("ranges:\n  monocyte: [0, 1]\n  monocytes: [0, 2]", "two ranges"),
        ("percent_ranges:\n  monocyte: [2, 110]", "over 100"),
        ("sub_labels:\n  band: stab", "line 2.*stab"),
        ("sub_labels:\n  blast: lymphocyte", "built-in"),
        ("name: A\nsub_labels:\n  CLL cell: lymphosite", "line 3.*lymphosite"),
        ("ranges:\n  wbc: [4000, 11000]", "11000 is too high for wbc"),
        ("ranges:\n  basophil: [20, 100]", "100 is too high for basophil"),
        ("ranges:\n  neutrophil: [40, 75]", "percent_ranges"),
        ("percent_ranges:\n  neutrophil: [0.4, 0.75]", "fraction"),
        ("critical:\n  neutrophil: {below: 500}", "500 is too high"),
        ("critical:\n  wbc: {above: 50000}", "50000 is too high"),
        ("critical:\n  wbc: {below: 30, above: 1}", "line 2.*lower than"),
        ("critical:\n  wbc: {under: 1}", "line 2.*below, above"),
        ("critical:\n  neutrophil: {below: 0,5}", "line 2: `5` stands alone.*point for decimals"),
        ("critical:\n  wbc: {below: 1, above: 30,000}", "line 2: `000` stands alone"),
        ("critical:\n  wbc: {below:1, above: 30}", "line 2: `below:1` stands alone.*space after"),
        ("critical:\n  wbc: {below 1, above: 30}", "line 2: `below 1` stands alone"),
        ("percent_ranges:\n  nrbc: [0, 0]\n  nucleated red cells: [0, 1]", "two ranges for nrbc"),
        ("location_pass_percent: 0.97", "write 97"),
        ("grades:\n  target: [20, 5]", "line 2.*rise"),
        ("grades:\n  target: [0.05, 0.2]", "fraction"),
        ("grades:\n  target: 5", r"line 2.*\[2\+ from"),
        ("grades:\n  rouleaux: [5, 20]", "one of macrocyte"),
        ("grades:\n  target: [5, 20]\n  Target cells: [1, 20]", "two ranges for target"),
        ("platelet_factor: 15000", "15,000 per µL is 15"),
        ("platelet_field_um: 0.2", "platelet_field_um"),
    ],
)
def test_bad_lab_settings_are_named(tmp_path, typed, message):
    (tmp_path / "lab.yaml").write_text(typed, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        load_lab(tmp_path)


def test_a_labs_grade_limits_replace_only_those_that_it_names(tmp_path):
    typed = "Grades:\n  Target cells: [2, 6, '25']\n  Hypochromia: [15, 30]\nplatelet_factor: 15"
    (tmp_path / "lab.yaml").write_text(typed, encoding="utf-8")
    lab = load_lab(tmp_path)
    assert [lab.grade_limits[shape] for shape in ("target", "hypochromic", "microcyte")] == [
        GradeLimits(2, 6, 25),
        GradeLimits(None, 15, 30),
        GradeLimits(None, 11, 20),
    ]
    # Ten platelets to 200 red cells, in one field of 200 µm, are 50 per 1,000.
    assert 50 * lab.factor_per_1000_red_cells(200, 31416) == pytest.approx(150, rel=1e-3)


def test_a_labs_words_keep_their_letter_case(tmp_path):
    typed = "Sub_Labels:\n  CLL cell: lymphocytes\n  Plasma cells: lymphocyte"
    (tmp_path / "lab.yaml").write_text(typed, encoding="utf-8")
    assert load_lab(tmp_path).sub_labels == {"CLL cell": "lymphocyte", "plasma cell": "lymphocyte"}


def test_classes_can_be_named_as_the_report_names_them(tmp_path):
    typed = "percent_ranges:\n  Nucleated red cells: [0, 0]\n  Band neutrophils: [0, 5]\n  smudge cells:"
    (tmp_path / "lab.yaml").write_text(typed, encoding="utf-8")
    assert load_lab(tmp_path).percent_ranges == {"nrbc": (0, 0), "band": (0, 5)}


@pytest.mark.parametrize("name", ["lab.yml", "lab.yaml.txt"])
def test_a_misnamed_file_is_not_passed_over(tmp_path, name):
    (tmp_path / name).write_text("name: A", encoding="utf-8")
    with pytest.raises(InputError, match=r"lab\.yaml only"):
        load_lab(tmp_path)


def test_a_whole_number_with_a_thousands_point_is_queried(tmp_path):
    path = tmp_path / "protocol.yaml"
    path.write_text("hardware: sim-bench\ncount: 1.000", encoding="utf-8")
    with pytest.raises(InputError, match=r"line 2: `count` is 1\.000, which may mean 1 or 1000"):
        load_plan(path)
    path.write_text("hardware: sim-bench\ncount: 100.0\nmax_minutes: 5.000", encoding="utf-8")
    assert (load_plan(path).protocol.count, load_plan(path).protocol.max_minutes) == (100, 5)


def test_a_mistake_does_not_cost_a_scan_but_holds_its_result(bench):
    bench.folder.parent.mkdir()
    (bench.folder.parent / "lab.yaml").write_text("critical: {wbc: {above: 50000}}", encoding="utf-8")
    result = bench.scan(["neutrophil"], target=1)
    assert (result.status, result.flags[0][:36]) == ("complete", "The lab's ranges and critical limits")
    for refused in (
        lambda: export_run(read_run(bench.folder), "csv"),
        lambda: rebuild_results(bench.folder),
        lambda: Review(bench.folder).sign(by="Reviewer 1", revision=0),
    ):
        with pytest.raises(InputError, match="50000 is too high"):
            refused()


def test_the_documented_example_loads(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "lab-settings.md").read_text(encoding="utf-8")
    (tmp_path / "lab.yaml").write_text(page.split("```")[1].removeprefix("yaml"), encoding="utf-8")
    lab = load_lab(tmp_path)
    assert (lab.critical["wbc"].above, lab.percent_ranges["band"], len(lab.comments)) == (50, (0, 5), 2)
