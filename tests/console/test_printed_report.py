"""The report on paper, through Chromium's PDF."""

import io

import pytest
from pypdf import PdfReader

from smearscan.analysis.film.grades import USUAL_LIMITS
from smearscan.analysis.labels import ALL_LABELS, SUB_LABELS
from smearscan.analysis.record.blood_count import BloodCount
from smearscan.analysis.record.lab import LabSettings
from smearscan.analysis.review.session import Review

LAB = LabSettings(
    name="Teaching laboratory",
    ranges={"wbc": (4, 11), "neutrophil": (2, 7)},
    percent_ranges={"neutrophil": (40, 75)},
    percent_critical={"blast": {"above": 0}},
)


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_all_that_a_clinician_needs_is_on_the_first_page(console, page, paper):
    every_kind = [*ALL_LABELS, *SUB_LABELS]
    counter = BloodCount(9.1, False, 4.5)
    folder = console.record(f"print-{paper}", every_kind, film={}, target=15, blood_count=counter)
    review = Review(folder, LAB)
    review.mark_seen(range(1, len(every_kind) + 1))
    review.note_told("Ward 5", by="Reviewer 1", revision=0)
    grades = dict.fromkeys(USUAL_LIMITS, 0) | {"target": 2, "schistocyte": 2, "polychromasia": 1, "dohle": 1}
    review.grade(grades, by="Reviewer 1", revision=1)
    review.confirm_platelets(by="Reviewer 1", revision=2)
    review.judge([1, 2, 3], "dismissed", by="Reviewer 1", revision=3)
    review.sign(by="Reviewer 1", revision=4, comment="Left shift with circulating blasts.")

    page.goto((folder / "report.html").as_uri())
    pages = PdfReader(io.BytesIO(page.pdf(format=paper))).pages
    texts = ["".join(each.extract_text().split()) for each in pages]
    for text in (
        *("Critical result", "told Ward 5", "Left shift with", "White cells", "Metamyelocytes"),
        *("Red cells", "Target cells 2+", "Platelets", "Estimate", "Signed by Reviewer 1"),
    ):
        assert text.replace(" ", "") in texts[0]
    assert "Forthelaboratory" in texts[1]
    assert not pages[0].images and pages[1].images
    for number, text in enumerate(texts, 1):
        assert f"Sampleprint-{paper}" in text and f"Page{number}of{len(texts)}" in text
