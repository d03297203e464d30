"""Records the red cells and platelets of saved fields, each once and from its best picture."""

import math
from dataclasses import dataclass

import numpy as np

from smearscan.analysis.record.film_keeper import AssessedField, FilmKeeper
from smearscan.analysis.record.film_record import FilmField
from smearscan.analysis.record.film_rows import centres_px
from smearscan.analysis.record.recorder import RunRecorder
from smearscan.analysis.saved_fields.dust import Dust
from smearscan.analysis.saved_fields.overlaps import KnownFields, Pose, lie_among, twins
from smearscan.analysis.saved_fields.triangles import Triangles

TWIN_UM = 2.5  # the centre of a cut or blurred cell is this far off at most
SHARPER = 0.03  # by less, a later picture does not replace an earlier one
CUT_MERIT = -1000  # any whole picture of a cell is better than a cut one


@dataclass(frozen=True)
class FieldFilm:
    assessed: AssessedField
    working_um_per_px: float
    merit: float  # compares pictures of one place
    triangles: Triangles


@dataclass(frozen=True)
class _Side:
    """One field's red cells or platelets, placed where they lie in the earlier of two fields."""

    rows: np.ndarray
    places: np.ndarray
    outline: np.ndarray  # the places of the field's red cells
    merit: float

    @property
    def merits(self) -> np.ndarray:
        cut = self.rows["cut"] if "cut" in (self.rows.dtype.names or ()) else np.zeros(len(self.rows))
        return self.merit + CUT_MERIT * cut


def places_of(rows: np.ndarray, um_per_px: float) -> np.ndarray:
    return centres_px(rows) @ (um_per_px, 1j * um_per_px)


def triangles_of(red_cells: np.ndarray, um_per_px: float, working_um_per_px: float) -> Triangles:
    diameters_um = red_cells["diameter_um"].astype(float) * working_um_per_px / um_per_px
    return Triangles.of(places_of(red_cells, working_um_per_px), diameters_um)


class DistinctFilm:
    def __init__(self, recorder: RunRecorder) -> None:
        self._film, self._keeper = recorder.run.film, FilmKeeper(recorder)
        self._known, self._dust = KnownFields(), Dust()
        self._scales_and_merits: dict[int, tuple[float, float]] = {}

    def note_recorded(self, field: FilmField, working_um_per_px: float) -> None:
        """A field of an earlier sitting may have been reviewed, so nothing replaces it."""
        triangles = triangles_of(field.red_cell_rows, field.event.um_per_px, working_um_per_px)
        self._known.remember(field.number, triangles)
        self._scales_and_merits[field.number] = working_um_per_px, math.inf

    def add(self, new: FieldFilm, source: str, t_s: float) -> None:
        field, poses = new.assessed, self._known.overlapped_by(new.triangles)
        if poses:
            field.replaced_red_cells = self._settle(new, poses, of_platelets=False)
            field.replaced_platelets = self._settle(new, poses, of_platelets=True)
            if not (field.red_cell_rows["counted"].any() or field.platelet_rows["counted"].any()):
                return
        self._dust.take_out(field, self._film.next_platelet_id)
        kept = self._keeper.keep(field, t_s=t_s, source=source)
        self._dust.remember(kept)
        for earlier in poses:
            if self._film.fields[earlier - 1].counts_nothing:
                self._known.forget(earlier)
        self._known.remember(kept.number, new.triangles)
        self._scales_and_merits[kept.number] = new.working_um_per_px, new.merit

    def _settle(self, new: FieldFilm, poses: dict[int, Pose], of_platelets: bool) -> list[int]:
        """Clears `counted` in the new rows that lose. Returns the ids of the earlier ones that do."""
        rows = new.assessed.platelet_rows if of_platelets else new.assessed.red_cell_rows
        places, contests = places_of(rows, new.working_um_per_px), []
        for number, pose in poses.items():
            field, (um_per_px, merit) = self._film.fields[number - 1], self._scales_and_merits[number]
            theirs = field.platelet_rows if of_platelets else field.red_cell_rows
            first_id = field.first_platelet_id if of_platelets else field.first_red_cell_id
            outline = places_of(field.red_cell_rows, um_per_px)
            earlier = _Side(theirs, places_of(theirs, um_per_px), outline, merit + SHARPER)
            later = _Side(rows, pose(places), pose(new.triangles.places), new.merit)
            contests.append((first_id, theirs["counted"], *_compare(later, earlier)))
        # A twin that does not count has one that does, in a field that may share too little with this one.
        has_twin, has_counted_twin = np.zeros((2, len(rows)), bool)
        for _, counted, our_twins, their_twins, _ in contests:
            has_twin[our_twins] = True
            has_counted_twin[our_twins] |= counted[their_twins]
        rows["counted"] &= has_counted_twin | ~has_twin
        # Only now is it known which of the new rows count, and so take their twins' places.
        replaced: list[int] = []
        for first_id, counted, our_twins, their_twins, doubtful in contests:
            lost = np.append(their_twins[rows["counted"][our_twins]], doubtful)
            replaced += (first_id + lost[counted[lost]]).tolist()
        return replaced


def _compare(new: _Side, earlier: _Side) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Clears `counted` in the new rows that lose. Returns the twins' indices, and earlier rows that lose.

    What the worse picture shows and the better one does not is taken for a trick of the focus.
    """
    ours, theirs = twins(new.places, earlier.places, TWIN_UM)
    new.rows["counted"][ours[new.merits[ours] <= earlier.merits[theirs]]] = False
    worse, better, paired = (earlier, new, theirs) if new.merit > earlier.merit else (new, earlier, ours)
    doubtful = np.setdiff1d(np.flatnonzero(lie_among(worse.places, better.outline)), paired)
    if worse is earlier:
        return ours, theirs, doubtful
    new.rows["counted"][doubtful] = False
    return ours, theirs, doubtful[:0]
