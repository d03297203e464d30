"""`survey`: find cells through a low-power objective, then visit them under oil."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from smearscan.instrument.config.profile import Profile
from smearscan.instrument.errors import HardwareError
from smearscan.instrument.focus.approach import refocus_under_oil
from smearscan.instrument.search.lane_searcher import LaneSearcher, why_not_sweep
from smearscan.instrument.search.shortlist import Shortlist
from smearscan.instrument.search.strategy import OVERLAP_UM, Search, Sightings
from smearscan.instrument.search.sweep import sweep
from smearscan.instrument.search.tile import tile
from smearscan.instrument.search.track import Lane

SURPLUS = 1.3  # another lane costs far less than another change of objective
MOST_LANES = 5  # 170 mm² on the reference rig
SIDE_SHARE = 0.12
PLACING_ERROR_UM = 12  # at the rim of a low-power field, from the calibration's last half percent


def why_not_survey(profile: Profile) -> str | None:
    if profile.turret is None:
        return "it needs a `turret` with a low-power objective"
    if profile.calibration is None or profile.calibration.survey_objective is None:
        return "its low-power objective is not calibrated; run `smearscan calibrate`"
    return None


def survey(search: Search) -> Sightings:
    rig = search.rig
    dry = bool(rig.profile.turret and rig.profile.turret.survey_dry)
    shortlist = Shortlist(search)
    searcher = LaneSearcher(search, shortlist)
    lanes: Iterator[Lane] | None = None

    while search.count.wanted():
        if rig.surveying or len(shortlist) < shortlist.visits_for(search.count.needed()):
            if dry and not rig.surveying:  # the slide is oiled now, so the dry objective cannot come back
                rest = replace(search, pending_um=shortlist.waiting_um)
                yield from (tile if why_not_sweep(rig.profile) else sweep)(rest)
                return
            _to_low_power(search)
            lanes = lanes or search.track.lanes(rig.optics.field_um[0] - OVERLAP_UM - PLACING_ERROR_UM)
            shortlist.fill(lanes, searcher.cover, round(SURPLUS * search.count.wanted()), MOST_LANES)
            if not shortlist:
                return
            _to_oil(search, dry, shortlist.waiting_um)
        while shortlist and search.count.wanted():
            yield from shortlist.one_round()


def _to_low_power(search: Search) -> None:
    rig, autofocus = search.rig, search.autofocus
    if rig.surveying:
        return
    search.count.announce("Surveying")
    here_um = rig.motion.position_um[:2]
    near_um, far_um = sorted(search.track.area.y_um, key=lambda y_um: abs(y_um - here_um[1]))
    # Focusing toward a side, where the first lane starts, also gives the slide's tilt across it.
    side_um = here_um[0], near_um + SIDE_SHARE * (far_um - near_um)
    rig.use_objective(survey=True, toward_um=side_um)
    rig.take_blank()
    if not (autofocus.start_at_low_power(*side_um) or autofocus.start_at_low_power(*here_um)):
        raise HardwareError("Focus: the film was not found at low power. Run `smearscan calibrate`.")


def _to_oil(search: Search, dry: bool, sighted_um: np.ndarray) -> None:
    rig = search.rig
    if dry:
        rig.motion.retract()
        with rig.in_other_hands():
            search.operator.require("Put a drop of oil on the slide, under the objective.")
    rig.use_objective(survey=False)
    if dry:
        on_film_um = sighted_um[np.hypot(*(sighted_um - np.median(sighted_um, axis=0)).T).argmin()]
        refocus_under_oil(rig, search.autofocus, *rig.motion.nearest_reachable_um(*on_film_um))
