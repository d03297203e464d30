"""What the other cells of a slide say about each one.

Two things are kept apart. Comparing cells only moves belief among the five normal types, and counting them
only changes how likely each rare label is beforehand. Neither touches the evidence behind a blast warning.
"""

from collections.abc import Sequence

import numpy as np

from smearscan.analysis.labels import FIVE_TYPES

# How likely each label is beforehand, against 1 for a normal type. The five are held level, so that a
# differential is not pulled towards the usual one.
RARE_PRIORS = {
    "immature_granulocyte": 0.35,
    "blast": 0.25,
    "nrbc": 0.12,
    "smudge": 0.12,
    "platelet": 0.25,
    "artefact": 0.4,
}
PRIOR_CELLS = 10  # The prior weighs as much as this many cells of each normal type.
HIGHEST_PRIOR = 0.4
HIGHER_PRIORS = {"blast": 2.0, "immature_granulocyte": 1.0}  # These can outnumber the normal types.
NEIGHBOURS = 10
ALIKE_FROM, ALIKE_FULLY = 0.6, 0.8
ROUNDS = 5
NORMAL = slice(len(FIVE_TYPES))  # Every model lists the five types first.


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def usual_prior(labels: Sequence[str]) -> np.ndarray:
    return np.array([RARE_PRIORS.get(label, 1.0) for label in labels])


def most_say_of(chances_alone: np.ndarray) -> np.ndarray:
    """The most that each cell may count towards each label when a slide's cells are compared.

    A stain misleads the network in the same way on all like cells, so their doubts are not independent
    evidence. If they vouched for each other, cells that are torn between blast and a normal type would all
    tip one way, to make a leukaemia or to hide one. Among the normal types they may.
    """
    most_say = chances_alone.copy()
    most_say[:, NORMAL] = chances_alone[:, NORMAL].sum(1, keepdims=True)
    return most_say


def probabilities_in_context(
    labels: Sequence[str],
    logits: np.ndarray,
    directions: np.ndarray,
    totals: np.ndarray | float = 1,
    most_say: np.ndarray | float = 1,
) -> np.ndarray:
    """A row for each cell, adding up to its row of `totals`. `directions` are unit feature vectors."""
    probabilities = totals * softmax(logits + np.log(_slide_prior(labels, logits, totals, most_say)))
    normal = probabilities[:, NORMAL].sum(1)
    shared = _shared_with_alike(logits[:, NORMAL], normal, directions)
    probabilities[:, NORMAL] = normal[:, None] * softmax(shared)
    return probabilities


def _slide_prior(
    labels: Sequence[str], logits: np.ndarray, totals: np.ndarray | float, most_say: np.ndarray | float
) -> np.ndarray:
    """Where blasts are many, a doubtful cell is likelier one. Estimated by expectation-maximisation."""
    prior = usual = usual_prior(labels)
    highest = [HIGHER_PRIORS.get(label, HIGHEST_PRIOR) for label in labels]
    for _ in range(2 * ROUNDS):
        counts = np.minimum(totals * softmax(logits + np.log(prior)), most_say).sum(0)
        prior = np.minimum((counts + PRIOR_CELLS * usual) / (counts[NORMAL].mean() + PRIOR_CELLS), highest)
        prior[NORMAL] = 1
    return prior


def _shared_with_alike(logits: np.ndarray, normal: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Averages over cells that are each among the other's nearest, so a lone basophil is not outvoted."""
    if len(logits) <= 2 * NEIGHBOURS:
        return logits
    similarity = directions @ directions.T
    np.fill_diagonal(similarity, -1)
    near = similarity >= np.partition(similarity, -NEIGHBOURS, axis=1)[:, [-NEIGHBOURS]]
    pull = (near & near.T) * np.clip((similarity - ALIKE_FROM) / (ALIKE_FULLY - ALIKE_FROM), 0, 1) * normal
    shared = logits
    for _ in range(ROUNDS):
        shared = (logits + pull @ shared) / (1 + pull.sum(1, keepdims=True))
    return shared
