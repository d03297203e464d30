import pytest

from smearscan.analysis.locating.nuclei import Detection
from smearscan.analysis.record.parts import RecentCells, is_outshone


@pytest.mark.parametrize(
    ("first", "second", "is_new"),
    [
        (("a", "eosinophil", (0, 0), 5.2), ("a", "eosinophil", (2, 8), 4.4), False),
        (("a", "eosinophil", (0, 0), 6.0), ("a", "eosinophil", (5, 5), 5.7), False),
        (("a", "lymphocyte", (0, 0), 4.5), ("a", "lymphocyte", (2, 8), 4.4), True),
        (("a", "eosinophil", (0, 0), 7.0), ("a", "lymphocyte", (2, 10), 4.4), True),
        (("a", "neutrophil", (0, 0), 6.2), ("a", "neutrophil", (2, 11), 6.0), True),
        (("a", "eosinophil", (0, 0), 5.2), ("b", "eosinophil", (2, 8), 4.4), True),
    ],
    ids=["two lobes", "two large lobes", "small cells", "unlike cells", "whole cells", "another image"],
)
def test_only_a_lobe_of_the_last_cell_is_refused(first, second, is_new):
    recent = RecentCells()
    assert recent.claim(*first)
    assert recent.claim(*second) is is_new


@pytest.mark.parametrize(
    ("away_um", "radius_um", "score", "outshone"),
    [(8, 4, 0.45, True), (8, 4, 0.9, False), (13, 7, 0.45, False), (20, 4, 0.45, False)],
    ids=["dark red cell", "lymphocyte", "smudge cell", "too far to show"],
)
def test_only_a_small_doubtful_find_gives_way_to_its_neighbour(away_um, radius_um, score, outshone):
    sure = Detection(0, 0, 5, cut=False, touching=True, score=0.97)
    find = Detection(10 * away_um, 0, radius_um, cut=False, touching=True, score=score)
    assert is_outshone(find, [sure, find], 0.1) is outshone
