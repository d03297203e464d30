import pytest

from smearscan.analysis.film.findings import RedCell
from smearscan.analysis.film.grades import USUAL_LIMITS, GradeLimits
from smearscan.analysis.film.summary import (
    NotAssessed,
    summarise_inclusions,
    summarise_platelets,
    summarise_red_cells,
)


def cells(count, shape="normal", diameter_um=7.4):
    return [RedCell(0, 0, diameter_um, False, shape, 1, 0.3 if shape else None, 0)] * count


def platelets(count, red_cells, clumps=0, **scale):
    return summarise_platelets(platelets=count, large=0, clumps=clumps, red_cells=red_cells, **scale)


@pytest.mark.parametrize(
    ("shape", "percent", "grade"),
    [
        *[("target", *case) for case in ((4.9, 0), (5, 2), (20, 2), (20.1, 3))],
        *[("microcyte", *case) for case in ((10, 0), (11, 2))],
        *[("schistocyte", *case) for case in ((0, 0), (0.6, 1), (1, 2), (2, 2), (2.1, 3))],
    ],
)
def test_usual_grades(shape, percent, grade):
    assert USUAL_LIMITS[shape].grade(percent) == grade


def test_shares_are_of_the_free_cells_and_graded_by_the_limits_given():
    film = cells(900) + cells(100, "target") + cells(500, None)
    summary = summarise_red_cells(film, {"target": GradeLimits(1, 15, 30)})
    target = summary.shapes["target"]
    assert (summary.assessed, target.percent, target.grade) == (1000, 10, 1)
    assert target.ci95 == pytest.approx((8.21, 12.03), abs=0.01)
    assert summary.shapes["burr"].grade is None
    assert summary.notes == []


def test_size_is_not_assessed_where_the_red_cells_were_the_ruler():
    film = cells(150, diameter_um=7) + cells(150, "macrocyte", 9)
    assert summarise_red_cells(film).size.cv_percent == pytest.approx(12.5, abs=0.1)
    summary = summarise_red_cells(film, size_known=False)
    assert isinstance(summary.size, NotAssessed)
    assert "macrocyte" not in summary.shapes
    assert summary.shapes["normal"].percent == 100


def test_a_film_of_evenly_small_cells_is_remarked_on():
    [note] = summarise_red_cells(cells(1000, diameter_um=6.2)).notes
    assert "microcytosis" in note


def test_too_few_cells_are_not_assessed():
    assert "only 199" in summarise_red_cells(cells(199) + cells(400, None)).reason
    assert "monolayer" in summarise_red_cells([]).reason
    assert "only 50" in platelets(3, 50).reason
    assert isinstance(summarise_inclusions(candidates=0, looked_at=0), NotAssessed)


def test_one_platelet_to_twenty_red_cells():
    assert platelets(250, 5000).estimate_e9_per_l is None
    assert platelets(250, 5000, factor=4).estimate_e9_per_l == 200
    summary = platelets(250, 5000, rbc_e12_per_l=5, factor=4)
    assert (summary.per_1000_red_cells, summary.estimate_e9_per_l, summary.lower_bound) == (50, 250, False)
    assert platelets(250, 5000, clumps=1).lower_bound


def test_too_few_platelets_still_give_bounds():
    summary = platelets(10, 5000, rbc_e12_per_l=5)
    assert summary.too_few
    assert summary.estimate_e9_per_l is None
    assert summary.estimate_ci95 == pytest.approx((4.80, 18.39), abs=0.01)  # Poisson's limits for 10
    assert platelets(0, 5000, rbc_e12_per_l=5).estimate_ci95 == pytest.approx((0, 3.69), abs=0.01)


@pytest.mark.parametrize(
    ("candidates", "looked_at", "stands_out"),
    [(0, 100, False), (1, 100, False), (4, 100, True), (15, 5000, False), (40, 5000, True)],
)
def test_candidates_stand_out_only_beyond_chance(candidates, looked_at, stands_out):
    assert summarise_inclusions(candidates=candidates, looked_at=looked_at).stands_out == stands_out
