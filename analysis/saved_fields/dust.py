"""Dust on the camera, which can pass for a platelet but stays at its pixel while the film moves."""

from collections import deque

import numpy as np
from scipy.spatial import KDTree

from smearscan.analysis.record.film_keeper import AssessedField
from smearscan.analysis.record.film_record import FilmField
from smearscan.analysis.record.film_rows import centres_px

# With 1,000 platelets per mm², chance makes about one in 1,000 look like dust by these.
SAME_SPOT_UM = 1.0
REMEMBERED_FIELDS = 30
EARLIER_SIGHTINGS = 3


class Dust:
    def __init__(self) -> None:
        self._fields: deque[FilmField] = deque(maxlen=REMEMBERED_FIELDS)
        self._dust_ids: set[int] = set()

    def remember(self, field: FilmField) -> None:
        self._fields.append(field)

    def take_out(self, field: AssessedField, first_id: int) -> None:
        """Of this field's platelets, and of earlier ones. Call it once repeats of the film are settled."""
        rows, reach_px = field.platelet_rows, SAME_SPOT_UM / field.um_per_px
        ids, earlier_px = self._sightings(field)
        for index, near in enumerate(KDTree(earlier_px).query_ball_point(centres_px(rows), reach_px)):
            if rows["counted"][index] and len(near) >= EARLIER_SIGHTINGS:
                rows["counted"][index] = False
                newly_dust = set(ids[near].tolist()) - self._dust_ids
                field.replaced_platelets += sorted(newly_dust)
                self._dust_ids |= newly_dust | {first_id + index}

    def _sightings(self, new: AssessedField) -> tuple[np.ndarray, np.ndarray]:
        """The ids and places of earlier platelets and dust, without repeats of one piece of film."""
        ids, places_px, replaced = [], [], set(new.replaced_platelets)
        for field in self._fields:
            if field.event.size_px == new.image.shape[1::-1]:
                rows = field.platelet_rows[["x_px", "y_px", "counted"]].tolist()
                for each_id, (x_px, y_px, counted) in enumerate(rows, field.first_platelet_id):
                    if (counted and each_id not in replaced) or each_id in self._dust_ids:
                        ids.append(each_id)
                        places_px.append((x_px, y_px))
        return np.array(ids, int), np.array(places_px).reshape(-1, 2)
