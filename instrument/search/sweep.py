"""`sweep`: find cells in frames streamed from a moving stage, then visit them."""

from smearscan.instrument.search.lane_searcher import LaneSearcher
from smearscan.instrument.search.shortlist import MOST_PER_ROUND, Shortlist
from smearscan.instrument.search.strategy import OVERLAP_UM, Search, Sightings
from smearscan.instrument.search.track import Lane

MOST_LANES_PER_ROUND = 10  # on a sparse film, cells are still counted as the search goes


def sweep(search: Search) -> Sightings:
    shortlist = Shortlist(search)
    searcher = LaneSearcher(search, shortlist)
    lanes = search.track.lanes(search.rig.optics.field_um[0] - OVERLAP_UM)
    while search.count.wanted():
        shortlist.fill(
            lanes, searcher.cover, min(search.count.needed(), MOST_PER_ROUND), MOST_LANES_PER_ROUND
        )
        if not shortlist:
            return
        yield from shortlist.one_round()


def sweep_in_passing(search: Search) -> None:
    """Searches the lane just behind the start, for a stage that has to come that way in any case.

    Its cells rank last, so they only make up the number. From a side to the middle is a fair sample.
    """
    if not search.rig.profile.camera.rolling_shutter_ms:  # with one, this may be the slow way to go
        width_um = search.rig.optics.field_um[0] - OVERLAP_UM
        lane = Lane(search.track.area.start_x_um - width_um / 2, width_um)
        LaneSearcher(search, Shortlist(search)).cover(lane)
