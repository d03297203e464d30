"""`sweep`: find cells in frames streamed from a moving stage, then visit them."""

from smearscan.instrument.search.lane_searcher import LaneSearcher
from smearscan.instrument.search.shortlist import MOST_PER_ROUND, Shortlist
from smearscan.instrument.search.strategy import OVERLAP_UM, Search, Sightings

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
