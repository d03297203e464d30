"""`survey`: find cells through a low-power objective, then visit them under oil."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from smearscan.instrument.config.profile import Profile
from smearscan.instrument.focus.approach import refocus_under_oil
from smearscan.instrument.search.shortlist import Shortlist
from smearscan.instrument.search.stepping import places_um, step_through
from smearscan.instrument.search.strategy import OVERLAP_UM, Search, Sightings
from smearscan.instrument.search.sweep import sweep, why_not_sweep
from smearscan.instrument.search.tile import tile
from smearscan.instrument.search.track import Lane

SURPLUS = 1.3  # another lane costs far less than another change of objective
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
    lanes: Iterator[Lane] | None = None

    def cover(lane: Lane) -> None:
        search.count.announce("Surveying")
        while gap_um := search.track.next_gap(lane, rig.motion.position_um[1]):
            for shot, span_um in step_through(search, lane, gap_um):
                in_monolayer = search.in_monolayer(shot)
                search.track.note_fields(np.array([in_monolayer]))
                found_um = places_um(shot) if in_monolayer or search.track.fixed else np.empty((0, 2))
                shortlist.add(found_um)
                search.track.mark(lane, span_um, shot.t_s, found_um)

    while True:
        if rig.surveying or len(shortlist) < shortlist.visits_for(search.count.needed()):
            if dry and not rig.surveying:  # the slide is oiled now, so the dry objective cannot come back
                yield from shortlist.one_round() if shortlist else ()
                rest = replace(search, pending_um=shortlist.waiting_um)
                yield from (tile if why_not_sweep(rig.profile) else sweep)(rest)
                return
            _to_low_power(search)
            lanes = lanes or search.track.lanes(rig.optics.field_um[0] - OVERLAP_UM - PLACING_ERROR_UM)
            shortlist.fill(lanes, cover, round(SURPLUS * search.count.wanted()), most_lanes=1000)
            if not shortlist:
                return
            _to_oil(search, dry)
        while shortlist:
            yield from shortlist.one_round()


def _to_low_power(search: Search) -> None:
    rig, autofocus = search.rig, search.autofocus
    if not rig.surveying:
        rig.use_objective(survey=True)
        rig.take_blank()
        autofocus.standard.learn_low_power(autofocus.look_at(*rig.motion.position_um[:2]))


def _to_oil(search: Search, dry: bool) -> None:
    rig = search.rig
    if dry:
        rig.motion.retract()
        search.operator.require("Put a drop of oil on the slide, under the objective.")
    rig.use_objective(survey=False)
    if dry:
        area = search.track.area
        refocus_under_oil(rig, search.autofocus, area.start_x_um, (area.y_um[0] + area.y_um[1]) / 2)
