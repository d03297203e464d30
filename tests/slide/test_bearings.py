import numpy as np
import pytest

from smearscan.instrument.errors import HardwareError
from smearscan.instrument.slide import bearings
from smearscan.instrument.slide.places import KnownPlaces


@pytest.fixture
def check(simulated_rig, monkeypatch):
    """Checks three known places, each of which seems to lie this far off. One that is None is hidden."""

    def run(*seen_um):
        rig, _ = simulated_rig("sim-budget", start_mm=[45, 12])
        places = KnownPlaces()
        noted_um = [np.array([45_000.0 + 1000 * number, 12_000]) for number in range(3)]
        for number, at_um in enumerate(noted_um):
            places.add_cell(at_um, np.full((72, 72), number, np.uint8))
        places.confirm_all()

        def find_again(rig, autofocus, landmark, from_um, rings):
            if (seen := seen_um[landmark[0, 0]]) is None:
                return None
            off_um = noted_um[landmark[0, 0]] + seen - from_um
            return off_um if np.abs(off_um).max() < 40 + 80 * rings else None

        monkeypatch.setattr(bearings, "find_again", find_again)
        return bearings.Bearings(rig, None, places).check()

    return run


@pytest.mark.parametrize("first_um", [(0, 14), (110, -84)], ids=["misplaced", "a lookalike"])
def test_one_place_that_seems_to_have_moved_is_no_slip(check, first_um):
    assert check(first_um, (1, 2), (0, 1)) is None


def test_a_slip_is_taken_up_when_a_second_place_agrees(check):
    assert check((110, -84), None, (112, -83)).shift_um.tolist() == [110, -84]


def test_a_distant_match_that_no_other_place_bears_out_stops_the_run(check):
    with pytest.raises(HardwareError, match="no longer where it was"):
        check((110, -84), None, None)
