"""Looking at a few fields across the film at one place along it, and counting their red cells."""

import math

import numpy as np
from scipy.spatial import KDTree

from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.slide.wedge import LEAST_RED_CELLS, Field
from smearscan.instrument.slide.zones import Probe

PROBE_MM2 = 0.023  # about 150 red cells; fewer can lie in one layer by chance
LEAST_FIELDS = 2
FIELD_SPACING_UM = 300  # wider than a streak
BARE_FIELDS = 3  # in a row, before the place is taken for glass and not for a hole
RIM_GAP_SHARE = 0.25
GAP_SPACINGS = 0.9  # a point this far from any red cell, in their mean spacing, lies in a gap
_GRID = np.stack(np.meshgrid(np.linspace(0.08, 0.92, 20), np.linspace(0.08, 0.92, 15)), axis=-1).reshape(
    -1, 2
)


def probe_film(
    rig: Rig, autofocus: Autofocus, x_um: float, y_um: float, side: int, first: Shot | None = None
) -> tuple[Probe, Shot | None]:
    """Fields from `y_um` across the film. Also the fullest of them."""
    enough = max(math.ceil(1e6 * PROBE_MM2 / math.prod(rig.optics.field_um)), LEAST_FIELDS)
    shots, fields, steps, bare = list[Shot](), list[Field](), 0, 0
    while len(shots) < enough + _has_a_rim(fields[:enough]) and bare < BARE_FIELDS:
        at_y_um = y_um + side * steps * FIELD_SPACING_UM
        shot = first if first and not (shots or bare) else autofocus.look_at(x_um, at_y_um)
        steps += 1
        if autofocus.standard.is_glass(shot):
            bare += 1
            if shots and bare == 1:  # this may be the film's side
                side, steps = -side, 1
        else:
            shots.append(shot if shots or shot is first else autofocus.focus_roughly(shot))
            fields.append(_field(shots[-1]))
    if sum(field.red_cells for field in fields) < LEAST_RED_CELLS:  # glass, or a label's grain
        return Probe(x_um), None
    probe = Probe(x_um, tuple(fields))
    rig.diary.note("film", x_mm=x_um / 1000, per_mm2=probe.per_mm2, overlapped=probe.overlapped)
    return probe, max(shots, key=lambda shot: len(shot.film.red_cells))


def _has_a_rim(fields: list[Field]) -> bool:
    """One more field then tells a hole from the tail."""
    return any(field.gap_share > RIM_GAP_SHARE for field in fields)


def _field(shot: Shot) -> Field:
    film = shot.film
    gap_share = _gap_share(shot) if len(film.red_cells) else 1.0
    return Field(
        len(film.red_cells), film.area_um2 / 1e6, film.contact_shares[2], gap_share, shot.quality.film_density
    )


def _gap_share(shot: Shot) -> float:
    cells, size_px = shot.film.red_cells, np.array(shot.image.shape[1::-1])
    away_px, _ = KDTree(np.column_stack([cells.x_px, cells.y_px])).query(_GRID * size_px)
    return float((away_px > GAP_SPACINGS * math.sqrt(size_px.prod() / len(cells))).mean())
