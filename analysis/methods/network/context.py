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
HIGHEST_PRIOR, HIGHEST_BLAST_PRIOR = 0.4, 2.0
MANY_BLASTS, MANY_BLASTS_SHARE = 3, 0.05
CELLS_TO_JUDGE_BY = 10
NEIGHBOURS = 10
ALIKE_FROM, ALIKE_FULLY = 0.6, 0.8
ROUNDS = 5
NORMAL = slice(len(FIVE_TYPES))  # Every model lists the five types first.


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def usual_prior(labels: Sequence[str]) -> np.ndarray:
    return np.array([RARE_PRIORS.get(label, 1.0) for label in labels])


def probabilities_in_context(labels: Sequence[str], logits: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """A row for each cell. `directions` are unit feature vectors."""
    probabilities = softmax(logits + np.log(_slide_prior(labels, logits)))
    normal = probabilities[:, NORMAL].sum(1)
    shared = _shared_with_alike(logits[:, NORMAL], normal, directions)
    probabilities[:, NORMAL] = normal[:, None] * softmax(shared)
    return probabilities


def blasts_may_be_many(labels: Sequence[str], probabilities: np.ndarray) -> bool:
    blasts = np.count_nonzero(probabilities.argmax(1) == labels.index("blast"))
    cells = len(probabilities)
    return bool(cells < CELLS_TO_JUDGE_BY or blasts >= max(MANY_BLASTS, MANY_BLASTS_SHARE * cells))


def _slide_prior(labels: Sequence[str], logits: np.ndarray) -> np.ndarray:
    """Where blasts are many, a doubtful cell is likelier one. Estimated by expectation-maximisation."""
    prior = usual = usual_prior(labels)
    highest = [HIGHEST_BLAST_PRIOR if label == "blast" else HIGHEST_PRIOR for label in labels]
    for _ in range(2 * ROUNDS):
        counts = softmax(logits + np.log(prior)).sum(0)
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
