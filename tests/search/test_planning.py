import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smearscan.analysis.record.events import AreaChosen
from smearscan.instrument.devices.optics import Optics
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.scan.route import first_stop
from smearscan.instrument.search import placing
from smearscan.instrument.search.seen import cut_to_lane
from smearscan.instrument.search.track import Lane, Track


def track_over(x_um, start_x_um, fixed):
    area = AreaChosen(t_s=0, x_um=x_um, y_um=(5000, 20_000), start_x_um=start_x_um, search="tile")
    return Track(area, fixed)


@given(st.floats(50, 2000), st.floats(10, 5000))
def test_lanes_cover_a_fixed_area_edge_to_edge(width_um, span_um):
    lanes = list(track_over((45_000, 45_000 + span_um), 45_000, fixed=True).lanes(width_um))
    assert lanes[0].x_um - width_um / 2 == pytest.approx(45_000)
    assert np.diff([lane.x_um for lane in lanes]) == pytest.approx(width_um)
    assert -2 <= lanes[-1].x_um + width_um / 2 - (45_000 + span_um) < width_um


def test_the_track_turns_back_where_the_monolayer_ends():
    track, visited_um = track_over((1000, 74_000), 45_000, fixed=False), []
    for lane in track.lanes(200):
        visited_um.append(lane.x_um)
        track.mark(lane, (5000, 20_000), in_monolayer=44_000 < lane.x_um < 46_000)
    assert visited_um == [*range(45_100, 46_301, 200), *range(44_900, 43_699, -200)]


def test_gaps_are_what_no_stretch_covers_nearest_first():
    track, lane = track_over((45_000, 49_000), 45_000, fixed=True), Lane(45_100, 200)
    track.mark(lane, (9000, 5000))
    track.mark(Lane(45_900, 1800), (9500, 15_000))  # a wider lane, from low power
    track.mark(Lane(45_300, 200), (5000, 20_000))
    assert track.next_gap(lane, 19_000) == (20_000, 15_000)
    assert track.next_gap(lane, 5000) == (9000, 9500)
    assert track.next_gap(lane, 19_000, within_um=(5000, 12_500)) == (9500, 9000)


@given(st.floats(-180, 180), st.booleans())
def test_every_frame_holds_the_upright_field_at_any_rotation(rotation_deg, mirrored):
    optics = Optics(0.1, rotation_deg, mirrored, 1920, 1200)
    for corner in ((1, 1), (1, -1)):
        assert optics.margin_um(*optics.pixel_at(np.array(optics.field_um) / 2 * corner)) > -0.06
    assert np.prod(optics.field_um) > 0.28 * 192 * 120


@given(st.floats(-180, 180), st.booleans())
def test_a_frame_shows_its_stated_length_of_every_line_in_a_lane(rotation_deg, mirrored):
    optics = Optics(0.1, rotation_deg, mirrored, 1920, 1200)
    width_um, y_um = optics.field_um[0] - 6, np.arange(-120, 120, 0.5)
    shown_um = [
        0.5 * sum(optics.margin_um(*optics.pixel_at(np.array([x_um, at_um]))) > -0.05 for at_um in y_um)
        for x_um in (-width_um / 2, 0, width_um / 2)
    ]
    assert optics.length_along_y_um(width_um) == pytest.approx(min(shown_um), abs=1)


@given(st.floats(-180, 180), st.booleans())
def test_a_frame_cut_to_a_lane_keeps_all_of_the_lane_in_its_place(rotation_deg, mirrored):
    optics = Optics(1.0, rotation_deg, mirrored, 480, 300)
    pixels = np.dstack(np.meshgrid(np.arange(480), np.arange(300)))
    cut = cut_to_lane(Shot(pixels, 0, 0, 0, 0, optics, None), 100)
    in_lane = np.abs((pixels - optics.centre_px) @ optics.slide_um_per_px[0]) <= 50
    assert in_lane[cut.image[..., 1], cut.image[..., 0]].sum() == in_lane.sum()
    assert cut.place_um(0, 0) == pytest.approx(optics.offset_um(*cut.image[0, 0]))
    assert cut.image.size < pixels.size or 10 < abs(rotation_deg) % 90 < 80


def test_jitter_is_taken_out_of_time_stamps():
    numbers = np.arange(200)
    stamps_s = numbers / 15 + np.random.default_rng(0).normal(0, 0.01, 200)
    assert np.std(placing.steady_times_s(numbers, stamps_s)[0] - numbers / 15) < 0.004


@given(st.integers(0, 1000), st.sampled_from([0, 0.02, 0.1]), st.booleans())
def test_frames_lost_without_a_trace_or_stamped_in_bursts_keep_their_times(seed, lost_share, busy):
    rng = np.random.default_rng(seed)
    exposed_s = np.flatnonzero(rng.random(200) >= lost_share) / 40
    stamps_s = exposed_s + rng.normal(0, 0.003, len(exposed_s))
    for stall_s in np.arange(0.3, 4.5) if busy else ():
        stamps_s[(stamps_s > stall_s) & (stamps_s < stall_s + 0.25)] = stall_s + 0.25
    times_s, period_s = placing.steady_times_s(np.arange(len(stamps_s)), stamps_s)
    assert period_s == pytest.approx(1 / 40, rel=0.01)
    # Only a frame that was lost within a burst leaves its neighbours there in doubt.
    assert np.mean(np.abs(times_s - exposed_s) < 0.005) > (0.75 if busy and lost_share else 0.98)


def test_a_dropped_frame_leaves_a_hole():
    centres_um = np.delete(np.arange(0, 1001, 100.0), 4)
    assert placing.covered_spans_um(centres_um, 100, 100, (1000, 0)) == [(0, 350), (450, 1000)]


def test_the_stage_keeps_its_speed_and_loses_time_only_at_corners():
    read_backs = np.array([[0, 0], [0.2, 200], [0.45, 400], [0.65, 500]])
    path = placing.stage_path(read_backs, 1000, corners_um=np.array([300]), end_um=500)
    assert np.interp([0.1, 0.28, 0.32, 0.4, 0.5, 0.7], *path) == pytest.approx([100, 280, 300, 350, 450, 500])


def test_the_route_takes_a_near_stop_before_one_that_only_comes_first():
    stops_um = np.array([[600, 10], [0, 20], [600, 40], [600, 300]])
    assert first_stop(np.zeros(2), stops_um, np.zeros(2)).index == 1


def test_one_stop_serves_two_cells_that_fit_in_a_frame():
    places_um, slack_um = np.array([[300.0, 200], [420, 240], [300, 900]]), np.array([70, 30])
    first = first_stop(np.zeros(2), places_um, slack_um)
    second = first_stop(first.stand_um, np.delete(places_um, first.index, axis=0), slack_um)
    assert {tuple(first.place_um), tuple(second.place_um)} == {(300, 200), (420, 240)}
    assert second.stand_um.tolist() == first.stand_um.tolist() == [350, 210]


@given(st.integers(0, 1000), st.integers(1, 6))
def test_a_stop_always_has_its_cell_in_view(seed, places):
    rng, slack_um = np.random.default_rng(seed), np.array([70, 30])
    stop = first_stop(rng.uniform(0, 400, 2), rng.uniform(0, 400, (places, 2)), slack_um)
    assert (np.abs(stop.place_um - stop.stand_um) <= slack_um + 1).all()


@pytest.mark.parametrize(("fixed", "gap_um"), [(True, (9000, 9200)), (False, None)])
def test_a_small_gap_is_gone_back_for_only_in_a_fixed_area(fixed, gap_um):
    track, lane = track_over((45_000, 49_000), 45_000, fixed), Lane(45_100, 200)
    track.mark(lane, (5000, 9000))
    track.mark(lane, (9200, 20_000))
    assert track.next_gap(lane, 5000) == gap_um
