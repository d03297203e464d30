"""Covering a stretch of a lane with still frames."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from smearscan.instrument.devices.rig import Shot
from smearscan.instrument.search.strategy import OVERLAP_UM, Search
from smearscan.instrument.search.track import Interval, Lane


def step_through(
    search: Search, lane: Lane, gap_um: Interval, stride: Callable[[int], int] = lambda fields_left: 1
) -> Iterator[tuple[Shot, Interval]]:
    """Each field, sharp enough to search, with the part of the lane that it covers."""
    rig, autofocus = search.rig, search.autofocus
    fields = math.ceil(abs(gap_um[1] - gap_um[0]) / (rig.optics.field_um[1] - OVERLAP_UM))
    edges_um = np.linspace(*gap_um, fields + 1).tolist()
    field = 0
    while field < fields:
        search.count.check_time()
        from_um, to_um = edges_um[field : field + 2]
        shot = autofocus.look_at(lane.x_um, (from_um + to_um) / 2)
        if autofocus.too_blurred_to_search(shot):
            shot = autofocus.focus_field(shot) or shot
        search.count.keep_field(shot)
        yield shot, (from_um, to_um)
        field += stride(fields - field - 1)


def places_um(shot: Shot) -> np.ndarray:
    return np.array([shot.place_um(cell.x_px, cell.y_px) for cell in shot.cells]).reshape(-1, 2)
