import pytest
from playwright.sync_api import expect

from smearscan.analysis.errors import InputError
from smearscan.analysis.record.lab import LabSettings, load_lab
from smearscan.instrument.console.lab.editing import save_lab, version_of
from smearscan.instrument.console.lab.form import LabForm

TYPED = """# Hématologie, agreed in March
Name: 007   # our number
RANGES:
  WBC: [4.0, 11]   # adults
  Neutrophils: ["2", 7]
  monocyte:
  Basophils: [0.02, 0.1]  # from the textbook

# Ask the registrar before changing these.
critical:
  neutrophil:
    below: 0.5  # telephone at once
sub_labels: {CLL cell: Lymphocytes}
comments:
  - "Film #2 requested."
"""


def save(runs, edit):
    form = LabForm.of(load_lab(runs) or LabSettings())
    edit(form)
    save_lab(runs, form.settings(), version_of(runs))
    return load_lab(runs)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_saving_keeps_all_else_that_was_typed(tmp_path, encoding, newline):
    path = tmp_path / "lab.yaml"
    path.write_text(TYPED, encoding=encoding, newline=newline)
    typed = path.read_bytes()
    save(tmp_path, lambda form: None)
    assert path.read_bytes() == typed

    def edit(form):
        form.limits["ranges"].update(neutrophil=("1,8", "7.5"), basophil=("", ""), monocyte=("0.2", "1"))
        form.limits["critical"]["neutrophil"] = ("0.4", "50")
        form.sub_labels.append(("null", "blast"))
        form.comments.append("Yes: see # 3,\nand 'ward'")

    lab = save(tmp_path, edit)
    assert lab.ranges == {"wbc": (4, 11), "neutrophil": (1.8, 7.5), "monocyte": (0.2, 1)}
    assert (lab.name, lab.critical["neutrophil"].below, lab.critical["neutrophil"].above) == ("007", 0.4, 50)
    assert lab.sub_labels == {"CLL cell": "lymphocyte", "null": "blast"}
    assert lab.comments == ("Film #2 requested.", "Yes: see # 3,\nand 'ward'")
    text = path.read_text(encoding="utf-8")
    for kept in ("Name: 007   # our number", "WBC: [4.0, 11]   # adults", "Neutrophils: [1.8, 7.5]"):
        assert kept in text
    for comment in ("# Hématologie", "# from the textbook", "# Ask the registrar", "# telephone at once"):
        assert text.count(comment) == 1


def test_grade_limits_and_the_platelet_factor_can_be_set_and_taken_back(tmp_path):
    def edit(target, factor):
        def change(form):
            form.grades["target"], form.platelet_factor = target, factor

        return save(tmp_path, change)

    lab = edit(("2,5", "5", "25"), "15")
    assert (lab.grades, lab.platelet_factor) == ({"target": (2.5, 5, 25)}, 15)
    with pytest.raises(InputError, match=r"target: give the limits of both"):
        edit(("2", "5", ""), "15")
    assert edit(("", "", ""), "") == LabSettings()


@pytest.mark.parametrize("typed", [None, "", "# nothing yet", "ranges:\n"])
def test_a_file_that_sets_nothing_yet_is_filled(tmp_path, typed):
    if typed is not None:
        (tmp_path / "lab.yaml").write_text(typed, encoding="utf-8")
    assert save(tmp_path, lambda form: form.limits["ranges"].update(wbc=("4", "11"))).ranges == {
        "wbc": (4, 11)
    }
    assert (typed or "") in (tmp_path / "lab.yaml").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("boxes", "why"),
    [
        (("4000", "11000"), "per µL"),
        (("4,000", "11"), "thousands"),
        (("4", ""), "both ends"),
        (("4 G/L", "9"), "unit"),
        (("nan", "9"), "finite"),
    ],
)
def test_a_doubtful_limit_is_queried(tmp_path, boxes, why):
    with pytest.raises(InputError, match=f"Range.*wbc.*{why}"):
        save(tmp_path, lambda form: form.limits["ranges"].update(wbc=boxes))
    assert not (tmp_path / "lab.yaml").exists()


def test_the_screen_saves_but_never_over_an_edit_of_the_file(own_console, page):
    path, below = own_console.runs / "lab.yaml", page.get_by_label("neutrophil: Critical, ×10⁹/L, Below")
    page.goto(f"{own_console.url}#/lab")
    below.fill("500")
    page.keyboard.press("Enter")
    expect(page.locator(".problem")).to_contain_text("too high for neutrophil")
    below.fill("0,5")
    page.get_by_role("button", name="Add a comment").click()
    page.keyboard.type("Repeat in a week.")
    page.get_by_role("link", name="Runs").click()
    page.get_by_role("link", name="Lab settings").click()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("✓ Saved")).to_be_visible()
    lab = load_lab(own_console.runs)
    assert (lab.critical["neutrophil"].below, lab.comments) == (0.5, ("Repeat in a week.",))
    assert lab.ranges == {"neutrophil": (2, 7)}

    path.write_text("name: Typed meanwhile", encoding="utf-8")
    below.fill("1")
    page.keyboard.press("Enter")
    expect(page.locator(".problem")).to_contain_text("changed elsewhere")
    assert path.read_text(encoding="utf-8") == "name: Typed meanwhile"
