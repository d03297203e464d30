"""Finds where each label's cells lie in a new lab, without being told any cell's label.

A lab's stain and optics move all cells together in feature space, and each label a little on its own. Cells
that the network is sure of reveal both moves, and the moved centres then settle the doubtful cells.
"""

import numpy as np

from smearscan.analysis.methods.network.context import softmax

# The network's own logits and the distance to a centre are two views of one image, so each gets a share.
NETWORK_SHARE = 0.4
CLOSENESS = 12.5  # logits for each unit of squared distance
CELLS_TO_MOVE_HALFWAY = 20
LABELS_TO_MOVE_HALFWAY = 1.5
ROUNDS = 6
TEMPERATURE = 1.25  # fitted on labs left out of training


def logits_in_lab(
    logits: np.ndarray,
    places: np.ndarray,
    centres: np.ndarray,
    prior: np.ndarray,
    say: np.ndarray | float = 1,
    most_say: np.ndarray | float = 1,
) -> np.ndarray:
    """A row for each cell, by expectation-maximisation. Like `logits`, they hold no prior.

    `say` is a column from 0 to 1: how much each cell may move the centres. `most_say` bounds that for each
    cell and label.
    """
    lengths = np.square(places).sum(1, keepdims=True)

    def scored(at: np.ndarray, own_pull: np.ndarray | float) -> np.ndarray:
        squares = lengths - 2 * places @ at.T + np.square(at).sum(1)
        # The divisor takes a cell's own pull out of the centre, so that it cannot vouch for itself.
        return NETWORK_SHARE * logits - CLOSENESS * squares / np.square(1 - own_pull)

    shifted, counts = scored(centres, 0), np.zeros(len(centres))
    for _ in range(ROUNDS):
        # Weighing by the counts keeps an absent label from drifting into a common one's cells.
        shares = np.minimum(say * softmax(shifted + np.log(counts + prior)), most_say).astype(places.dtype)
        counts = shares.sum(0) + 1e-6
        offsets = shares.T @ places / counts[:, None] - centres
        trust = counts / (counts + CELLS_TO_MOVE_HALFWAY)
        shared = trust @ offsets / (trust.sum() + LABELS_TO_MOVE_HALFWAY)
        shifted = scored(centres + shared + trust[:, None] * (offsets - shared), shares * trust / counts)
    return shifted / TEMPERATURE
