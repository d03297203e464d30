"""The quickest way through the next few sightings. No hardware here.

A cell need not be centred, only well inside the frame. That slack shortens each move, and lets one stop
serve two cells.
"""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

LOOK_AHEAD = 5
# A short move is all acceleration, so its time goes as the root of its length. On the reference rigs,
# settling and a frame take as long as a move of 200 to 800 µm.
STOP_AS_MOVE_UM = 400

_ORDERS = {
    places: np.array([(*order, places - 1) for order in permutations(range(places - 1))])
    for places in range(1, LOOK_AHEAD + 2)
}


@dataclass(frozen=True)
class Stop:
    index: int
    place_um: np.ndarray
    stand_um: np.ndarray  # where the frame is centred


def first_stop(here_um: np.ndarray, places_um: np.ndarray, slack_um: np.ndarray) -> Stop:
    """Of the quickest order that ends at the last place. Each may lie `slack_um` off centre in X and Y."""
    orders = _ORDERS[len(places_um)]
    low_um, high_um = places_um[orders] - slack_um, places_um[orders] + slack_um  # by order, place and axis
    # Backward: what is left of each place's window once it also serves those that follow, while it can.
    for step in range(len(places_um) - 2, -1, -1):
        both_low_um = np.maximum(low_um[:, step], low_um[:, step + 1])
        both_high_um = np.minimum(high_um[:, step], high_um[:, step + 1])
        shared = (both_low_um <= both_high_um).all(axis=1)
        low_um[shared, step], high_um[shared, step] = both_low_um[shared], both_high_um[shared]
    # Forward: the stage moves no further than it must.
    stands_um = [np.broadcast_to(here_um, (len(orders), 2))]
    for step in range(len(places_um)):
        stands_um.append(np.clip(stands_um[-1], low_um[:, step], high_um[:, step]))
    moves_um = np.linalg.norm(np.diff(stands_um, axis=0), axis=2)
    best = (np.sqrt(moves_um) + np.sqrt(STOP_AS_MOVE_UM) * (moves_um > 0)).sum(axis=0).argmin()
    index = int(orders[best, 0])
    is_in_view = (np.abs(places_um[index] - here_um) <= slack_um + 1).all()
    return Stop(index, places_um[index].copy(), here_um if is_in_view else stands_um[1][best])
