"""The approach to a slide of unknown thickness, on the rig whose limits were taught at Z 0."""

import math
from contextlib import suppress

import pytest

from smearscan.analysis.errors import InputError
from smearscan.instrument.config.profile import load_profile
from smearscan.instrument.console.bench.steering import Steering
from smearscan.instrument.devices.rig import require_set_up
from smearscan.instrument.errors import HardwareError, RunShort
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.operator import Operator
from smearscan.instrument.setup.storing import store_bench
from smearscan.instrument.slide.evidence import Evidence
from smearscan.instrument.slide.first_focus import find_first_focus, go_to_first_site
from smearscan.instrument.slide.rows import SPACING_UM, rows_around

BLIND_LIMIT_UM = -310


def approach(rig):
    return find_first_focus(rig, Autofocus(rig)).shot


def highest_um(world):
    return world.mechanics.axes["z"].highest_um(0, world.clock.now_s())


def in_focus(world, shot):
    return shot.z_um == pytest.approx(world.best_focus_um(shot.x_um, shot.y_um), abs=1.2)


@pytest.mark.parametrize("thicker_um", [300, 150, 0, -150])
def test_first_focus_on_a_slide_of_unknown_thickness(simulated_rig, thicker_um):
    rig, world = simulated_rig("sim-budget", seed=4, thicker_um=thicker_um)
    assert in_focus(world, approach(rig))
    assert not world.collided


@pytest.mark.parametrize("thicker_um", [150, 300])
def test_a_thick_slide_upside_down_is_out_of_reach(simulated_rig, thicker_um):
    rig, world = simulated_rig("sim-budget", thicker_um=thicker_um, upside_down=True)
    with pytest.raises(HardwareError, match=r"out of reach.*upside down"):
        approach(rig)
    assert not world.collided


SMALL_FRAMES_NARROW_CONDENSER = {
    "simulator.camera.width_px": 512,
    "simulator.camera.height_px": 384,
    "simulator.camera.um_per_px": 0.2,
    "calibration.um_per_px": 0.2,
    "simulator.condenser_na": 0.3,
}
HOLED_AND_UPSIDE_DOWN = {
    "upside_down": True,
    "tongue": {"length_mm": 30, "monolayer_mm": 4, "bare_share": 0.35},
}


@pytest.mark.parametrize(("thicker_um", "upside_down"), [(-290, False), (300, True)])
def test_a_map_tells_a_thin_holed_slide_from_one_upside_down(
    simulated_rig, edited_profile, thicker_um, upside_down
):
    profile = edited_profile("sim-bench", SMALL_FRAMES_NARROW_CONDENSER)
    slide = HOLED_AND_UPSIDE_DOWN | {"upside_down": upside_down}
    rig, _ = simulated_rig(profile, seed=527, thicker_um=thicker_um, **slide)
    evidence = Evidence(rig, go_to_first_site(rig))
    evidence.earn_rise(BLIND_LIMIT_UM)
    assert "map" in dict(rig.diary.figures)
    assert (evidence.film_faces_us, evidence.is_upside_down) == (not upside_down, upside_down)


def test_a_stage_quicker_than_its_profile_earns_no_rise(simulated_rig, edited_profile):
    cautious = {"stage.speed_mm_s": 3.6, "stage.speed_property": None}
    profile = edited_profile("sim-bench", SMALL_FRAMES_NARROW_CONDENSER | cautious)
    rig, _ = simulated_rig(profile, seed=617, thicker_um=150, **HOLED_AND_UPSIDE_DOWN)
    evidence = Evidence(rig, go_to_first_site(rig, (28_000, 12_000)))
    evidence.earn_rise(BLIND_LIMIT_UM)
    assert evidence.earned_um == BLIND_LIMIT_UM


def test_rows_at_the_end_of_travel_keep_their_spacing(simulated_rig, edited_profile):
    rig, _ = simulated_rig(edited_profile("sim-budget", {"stage.y_mm": [8, 20]}), start_mm=[45, 8])
    rows = rows_around(rig, go_to_first_site(rig))
    assert math.dist(*rows[0][:2]) == pytest.approx(SPACING_UM, abs=1)
    assert len(rows) >= 2


def test_a_wide_film_whose_stain_is_missed_is_still_out_of_reach(simulated_rig, edited_profile):
    changes = {"simulator.camera.width_px": 1024, "simulator.camera.height_px": 768}
    changes |= {"simulator.camera.stale_frame_after_move": True}  # which swamps the comparison of stain
    profile = edited_profile("sim-bench", changes | {"simulator.condenser_na": 0.3})
    rig, world = simulated_rig(profile, seed=509, thicker_um=300, **HOLED_AND_UPSIDE_DOWN)
    with pytest.raises(HardwareError, match="out of reach"):
        find_first_focus(rig, Autofocus(rig), checks_camera=True)
    assert highest_um(world) < BLIND_LIMIT_UM + 4
    assert not world.collided


@pytest.mark.parametrize(
    ("camera", "slide"),
    [
        ({}, {}),
        ({}, {"end": "coloured", "start_mm": [8, 12]}),
        ({"simulator.camera.colour_wander": 0.002}, {}),
        ({}, {"oil": {"drop_mm": 12}, "light": {"brightness": 1.4, "warmth": -0.1}, "start_mm": [25, 12]}),
    ],
    ids=["plain", "coloured end", "wandering colour", "edge of the oil"],
)
def test_the_objective_stays_clear_of_a_thick_blank_slide(simulated_rig, edited_profile, camera, slide):
    rig, world = simulated_rig(edited_profile("sim-budget", camera), blank=True, thicker_um=300, **slide)
    with pytest.raises(RunShort, match="no film"):
        approach(rig)
    assert highest_um(world) < BLIND_LIMIT_UM + 4  # backlash and ringing
    assert not world.collided


def test_a_stage_too_fast_for_its_camera_stops_at_each_place(simulated_rig, edited_profile):
    fast = {"stage.acceleration_mm_s2": 2000, "simulator.xy.acceleration_mm_s2": 2000}
    fast |= {"stage.speed_mm_s": 35, "simulator.xy.speed_mm_s": 35}
    rig, world = simulated_rig(edited_profile("sim-bench", fast))
    evidence = Evidence(rig, go_to_first_site(rig))
    evidence.earn_rise(BLIND_LIMIT_UM)
    assert [len(patterns) for patterns in evidence._far[:8]] == 8 * [1]
    assert evidence.earned_um > BLIND_LIMIT_UM + 100
    assert not world.collided


def test_a_webcams_contours_do_not_hide_a_thin_slide(simulated_rig, edited_profile):
    webcam = {"simulator.camera.gamma": 2.0, "simulator.camera.jpeg_quality": 72}
    rig, world = simulated_rig(edited_profile("sim-bench", webcam), thicker_um=-250)
    assert in_focus(world, approach(rig))


def test_the_edge_of_the_oil_is_not_taken_for_a_pale_films_stain(simulated_rig):
    short = {"length_mm": 17, "monolayer_mm": 5}
    rig, world = simulated_rig(
        "sim-budget", red_cells="pale", tongue=short, oil={"drop_mm": 15}, start_mm=[50, 12]
    )
    assert in_focus(world, approach(rig))


def test_a_gradient_in_the_light_is_not_taken_for_film(simulated_rig):
    rig, world = simulated_rig("sim-budget", light={"gradient": 0.1, "new_dust": 8, "brightness": 1.5})
    assert in_focus(world, approach(rig))


@pytest.mark.parametrize("at_s", [2.5, 3.9, 5.0])
def test_the_objective_does_not_rise_behind_a_bubble(simulated_rig, at_s):
    rig, world = simulated_rig("sim-bench", faults=[{"kind": "bubble", "at_s": at_s}])
    with pytest.raises(HardwareError, match="bubble"):
        approach(rig)
    assert highest_um(world) < world.best_focus_um(*world.true_position()[:2])


def test_a_bubble_that_passes_only_delays_the_approach(simulated_rig):
    rig, world = simulated_rig("sim-bench", faults=[{"kind": "bubble", "at_s": 4.5, "for_s": 1.5}])
    assert in_focus(world, approach(rig))


def test_the_taught_limit_is_not_passed(simulated_rig):
    rig, world = simulated_rig("sim-budget")
    rig.envelope.limit_um = -200
    with pytest.raises(HardwareError, match="not found within the taught Z limit"):
        approach(rig)
    assert highest_um(world) < -196


def test_a_film_that_is_out_of_reach_can_be_focused_by_hand(simulated_rig, edited_profile):
    rig, world = simulated_rig(
        edited_profile("sim-budget", {"bench.z_limit_um": 900}),
        thicker_um=-500,
        stain="grey",
        red_cells="pale",
    )
    asked = []

    class UsesTheJoystick(Operator):
        def confirm(self, request):
            asked.append(request)
            rig.connection.core.setPosition(world.best_focus_um(*world.true_position()[:2]) - 3)
            rig.clock.sleep(5)
            return True

    rig.operator = UsesTheJoystick()
    assert in_focus(world, approach(rig))
    assert ["focus by hand" in request for request in asked] == [True]


class TurnsTheKnob(Operator):
    def __init__(self, world):
        self._world = world

    def confirm(self, request):
        x_um, y_um, z_um = self._world.true_position()
        self._world.turn_focus_knob(self._world.best_focus_um(x_um, y_um) - z_um)
        return True


def test_a_knob_that_the_drive_cannot_read_voids_the_limits_until_they_are_taught(
    simulated_rig, edited_profile
):
    rig, world = simulated_rig(
        edited_profile("sim-budget", {}), thicker_um=-500, stain="grey", red_cells="pale"
    )
    rig.operator = TurnsTheKnob(world)
    shot = approach(rig)
    rig.motion.retract()
    assert world.true_position()[2] < world.best_focus_um(shot.x_um, shot.y_um) - 350
    with pytest.raises(InputError, match="void"):
        require_set_up(load_profile(rig.profile.path))
    store_bench(rig.profile.path, rig.bench)
    assert require_set_up(load_profile(rig.profile.path))[0] == rig.bench


def test_such_a_knob_at_the_load_prompt_is_seen_before_the_stage_travels(simulated_rig, edited_profile):
    rig, world = simulated_rig(edited_profile("sim-bench", {"bench.z_retracted_um": -600}), start_mm=[55, 12])
    rig.operator = TurnsTheKnob(world)
    rig.require("Load the slide.")
    with pytest.raises(HardwareError, match="limits no longer hold"):
        approach(rig)
    assert world.true_position()[0] == pytest.approx(55_000, abs=100)
    assert load_profile(rig.profile.path).bench is None


def test_nearer_in_the_console_approaches_a_thick_slide_as_a_scan_does(simulated_rig):
    rig, world = simulated_rig("sim-budget", thicker_um=200, start_mm=[46, 12])
    steering = Steering(rig)
    steering.get_ready()
    while not steering.film_seen:
        steering.focus_by(50)
    x_um, y_um, z_um = world.true_position()
    assert z_um == pytest.approx(world.best_focus_um(x_um, y_um), abs=1.5)
    assert not world.collided


@pytest.mark.parametrize("short_um", [0, 40, 120])
def test_a_knob_turned_before_the_scan_is_noticed(simulated_rig, edited_profile, short_um):
    rig, world = simulated_rig(
        edited_profile("sim-budget", {"bench.z_retracted_um": -600}), start_mm=[45, 12]
    )
    rig.motion.retract()
    world.turn_focus_knob(world.best_focus_um(45_000, 12_000) + 600 - short_um)
    with pytest.raises(HardwareError, match="limits no longer hold"):
        approach(rig)
    assert not world.collided


def test_the_console_keeps_the_objective_off_the_clips(simulated_rig):
    rig, world = simulated_rig("sim-budget", clips=True, start_mm=[45, 12])
    steering = Steering(rig)
    steering.get_ready()
    steering.autofocus()
    with suppress(HardwareError):  # under a clip the frames are dark
        steering.go_to(70_000, 12_000)
    assert not world.collided


def test_the_rims_of_holes_do_not_end_the_approach(simulated_rig):
    rig, world = simulated_rig(
        "sim-bench", seed=2, tongue={"bare_share": 0.2}, start_mm=[30, 12], thicker_um=60
    )
    assert in_focus(world, approach(rig))


def test_a_film_too_faint_to_be_in_sight_is_not_passed(simulated_rig, edited_profile):
    webcam = {
        "simulator.camera.gamma": 1.55,
        "simulator.camera.jpeg_quality": 81,
        "simulator.condenser_na": 0.96,
    }
    profile = edited_profile("sim-bench", webcam | {"thresholds": {"film_in_sight_contrast": 0.5}})
    rig, world = simulated_rig(profile, seed=3)
    shot = approach(rig)
    assert in_focus(world, shot)
    assert highest_um(world) < shot.z_um + 110


def test_a_dark_film_just_past_the_blind_limit_is_not_taken_for_a_bubble(simulated_rig, edited_profile):
    profile = edited_profile("sim-bench", SMALL_FRAMES_NARROW_CONDENSER)
    rig, world = simulated_rig(profile, red_cells="rouleaux", stain="blue", start_mm=[30, 12])
    rig.envelope.blind_limit_um = world.best_focus_um(30_000, 12_000) - 8
    assert in_focus(world, approach(rig))
