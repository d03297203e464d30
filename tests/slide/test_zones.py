from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smearscan.instrument.config.thresholds import Thresholds
from smearscan.instrument.errors import RunShort
from smearscan.instrument.slide.wedge import Field
from smearscan.instrument.slide.zones import Probe, choose_monolayer


def probe_of(x_um, per_mm2, overlapped, film_density, gap_share=0.05):
    return Probe(x_um, 2 * (Field(round(0.015 * per_mm2), 0.015, overlapped, gap_share, film_density),))


def film_probe(thickness_at, per_mm2=6500, overlapped=0.04, gap_share=0.05):
    def probe(x_um):
        layers = thickness_at(x_um / 1000)
        # The sparser the film, the less often a cell of the second layer lands on another.
        cover = min(4e-5 * per_mm2, 0.38)  # where there are very many, they are small
        share = min(overlapped + 2.0 * cover * max(layers - 1.0, 0), 0.98)
        gaps = gap_share if layers > 0.75 else 0.25
        return (
            probe_of(x_um, per_mm2 * min(layers, 2.8), share, 0.1 * layers, gaps) if layers else Probe(x_um)
        )

    return probe


def choose(probe, start_mm, hint):
    return choose_monolayer(probe(1000 * start_mm), probe, hint, Thresholds())


def wedge(x_mm):
    return float(np.interp(x_mm, [14, 14.3, 36, 42, 52, 60], [0, 4.5, 2, 1.1, 0.9, 0]))


def short_film(x_mm):
    return float(np.interp(x_mm, [21, 21.3, 30, 32.5, 34.5, 36], [0, 4.5, 2.4, 1.3, 0.75, 0]))


@given(st.floats(14.5, 59), st.sampled_from([-1, 1]))
def test_the_walk_ends_in_the_monolayer_from_anywhere_and_with_a_wrong_hint(start_mm, hint):
    assert 0.85 < wedge(choose(film_probe(wedge), start_mm, hint).probe.x_um / 1000) < 1.25


@given(st.floats(21.5, 35.8), st.sampled_from([-1, 1]), st.sampled_from([3000, 6500, 11_000]))
def test_a_narrow_monolayer_is_found_however_few_red_cells_the_patient_has(start_mm, hint, per_mm2):
    found = choose(film_probe(short_film, per_mm2), start_mm, hint)
    assert 0.75 < short_film(found.probe.x_um / 1000) < 1.3
    assert not found.doubt
    assert 34_000 < found.tail_x_um < 37_500


@pytest.mark.parametrize("hint", [-1, 1])
def test_one_lucky_field_in_the_thick_part_is_not_taken_for_the_monolayer(hint):
    lucky = probe_of(36_000, 8000, 0.02, 0.13)
    assert 42_000 <= choose_monolayer(lucky, film_probe(wedge), hint, Thresholds()).probe.x_um <= 52_000


@pytest.mark.parametrize("overlapped", [0.4, 0.9], ids=["crowded", "rouleaux"])
def test_a_poor_film_is_counted_in_its_best_part_and_not_in_its_tail(overlapped):
    found = choose(film_probe(wedge, 5500, overlapped), 30, 1)
    assert 0.75 < wedge(found.probe.x_um / 1000) < 1.3
    assert "overlap even in" in found.doubt


def test_a_hole_in_the_thick_part_is_not_taken_for_the_tail():
    def probe(x_um):
        in_hole = 24_500 < x_um < 25_500
        return probe_of(x_um, 7800, 0.5, 0.12, 0.3) if in_hole else film_probe(short_film)(x_um)

    assert 0.75 < short_film(choose(probe, 22, 1).probe.x_um / 1000) < 1.3


def test_a_thin_rim_with_little_overlap_does_not_displace_the_band_before_it():
    def probe(x_um):
        along_mm = [40, 45, 50.5, 51, 52, 54]
        per_mm2 = float(np.interp(x_um / 1000, along_mm, [12_000, 8000, 7300, 5000, 2400, 0]))
        share = float(np.interp(x_um / 1000, along_mm, [0.7, 0.22, 0.22, 0.1, 0.1, 0]))
        gap_share = 0.05 if per_mm2 > 4000 else 0.25
        return probe_of(x_um, per_mm2, share, per_mm2 / 6e4, gap_share) if per_mm2 else Probe(x_um)

    assert 45_000 < choose(probe, 42.7, 1).probe.x_um < 50_500


def test_a_patchy_single_layer_is_better_than_an_even_heap():
    def probe(x_um):
        return film_probe(short_film, gap_share=0.05 if short_film(x_um / 1000) > 1.9 else 0.16)(x_um)

    found = choose(probe, 27.3, 1)
    assert 0.7 < short_film(found.probe.x_um / 1000) < 1.35
    assert "unevenly" in found.doubt


def test_a_film_is_not_called_too_thick_before_both_of_its_ends_are_seen():
    undercounted = probe_of(24_000, 3300, 0.94, 0.3, 0.3)
    assert 42_000 <= choose_monolayer(undercounted, film_probe(wedge), 1, Thresholds()).probe.x_um <= 52_000


def test_a_film_with_no_monolayer_says_so():
    with pytest.raises(RunShort, match=r"too thick, with 18200 red cells per mm² and 98%"):
        choose(film_probe(lambda x_mm: 3.0 * (20 < x_mm < 50)), 37, 1)


def test_a_long_sparse_head_is_not_taken_for_a_crowded_monolayer():
    def long_film(x_mm):
        return float(np.interp(x_mm, [20, 20.3, 48, 57, 59.4, 63], [0, 4.5, 2.4, 1.3, 0.75, 0]))

    def probe(x_um):
        found = film_probe(long_film, 2900)(x_um)
        return Probe(x_um, tuple(replace(one, overlapped=min(one.overlapped, 0.33)) for one in found.fields))

    assert 0.75 < long_film(choose(probe, 37.4, 1).probe.x_um / 1000) < 1.3


def test_the_thin_rim_of_the_head_is_not_taken_for_the_tail():
    def long_head(x_mm):
        return float(np.interp(x_mm, [20.05, 20.6, 36, 46, 50, 54, 59], [0, 4.5, 3.2, 1.15, 1, 0.85, 0]))

    def probe(x_um):
        if round(x_um) == 20_120:
            return probe_of(x_um, 3700, 0.08, 0.08, gap_share=0.3)
        is_heaped = long_head(x_um / 1000) > 2.5
        return probe_of(x_um, 19_500, 0.96, 0.3) if is_heaped else film_probe(long_head, 7000)(x_um)

    assert 0.8 < long_head(choose(probe, 23.32, -1).probe.x_um / 1000) < 1.3
