"""Covering a stretch of a lane with still frames."""

import math
import statistics
from collections import deque
from collections.abc import Callable

import numpy as np

from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.search.seen import (
    NOT_SHARP,
    OVERLAP_UM,
    FrameSearched,
    Seen,
    Sighting,
    Stretch,
    judged,
)
from smearscan.instrument.search.track import Interval, Lane

FIELDS_TO_JUDGE_ZONE = 9  # one field is too few red cells, and a leukocyte in it would sway the verdict
LEAST_FIELDS_TO_SKIP = 3
BLURRED_SKIP_UM = 400  # past a field that will not come sharp; a bubble or the oil's edge is wider

Stride = Callable[[int, int, int], int]  # from the fields left, the fields seen and their sightings


def step_through(
    rig: Rig, autofocus: Autofocus, lane: Lane, gap_um: Interval, anywhere: bool, stride: Stride | None = None
) -> Seen:
    """With a `stride`, each sighting brings its frame and is to be captured at once."""
    fields = math.ceil(abs(gap_um[1] - gap_um[0]) / (rig.optics.field_um[1] - OVERLAP_UM))
    edges_um = np.linspace(*gap_um, fields + 1).tolist()
    thicknesses: deque[float] = deque(maxlen=1 if rig.surveying else FIELDS_TO_JUDGE_ZONE)
    field = seen = sightings = 0
    while field < fields:
        from_um, to_um = edges_um[field : field + 2]
        shot = autofocus.look_at(lane.x_um, (from_um + to_um) / 2)
        if autofocus.too_blurred_to_search(shot):
            if (sharp := autofocus.focus_field(shot)) is None:
                field = min(field + math.ceil(BLURRED_SKIP_UM / abs(to_um - from_um)), fields)
                yield Stretch(lane, (from_um, edges_um[field]), in_monolayer=False, skipped=NOT_SHARP)
                continue
            shot = sharp
        thicknesses.append(autofocus.standard.thickness(shot))
        too_few = not rig.surveying and len(thicknesses) < LEAST_FIELDS_TO_SKIP
        in_monolayer = too_few or autofocus.standard.is_monolayer(statistics.median(thicknesses))
        stretch = judged(lane, (from_um, to_um), in_monolayer, anywhere)
        stack = [shot] if stride else None
        for cell in () if stretch.skipped else autofocus.standard.candidates(shot):
            sightings += 1
            x_um, y_um = shot.place_um(cell.x_px, cell.y_px).tolist()
            yield Sighting(x_um, y_um, stack)
        seen += 1
        field += stride(fields - field - 1, seen, sightings) if stride else 1
        if field < fields:  # the scan does its own work while the stage travels
            autofocus.start_toward(lane.x_um, sum(edges_um[field : field + 2]) / 2)
        yield FrameSearched(shot)
        yield stretch
