"""From the network's evidence to a label, a confidence and the reasons for doubt."""

from collections.abc import Sequence

from smearscan.analysis.labels import FIVE_TYPES
from smearscan.analysis.methods.base import Recognition

NOT_A_CELL = ("platelet", "artefact")
# The reason, and the chance above which it is given to a cell with another label.
WARNINGS = {
    "blast": ("possible blast", 0.04),
    "immature_granulocyte": ("possible immature granulocyte", 0.4),
    "nrbc": ("possible nucleated red cell", 0.7),
}
BLAST_WARNING_AMONG_BLASTS = 0.015
SURE_OF_A_TYPE = 0.55
SURE_TO_LEAVE_OUT = 0.9
FITS_NO_CLASS = 0.25
UNFAMILIAR_SIMILARITY = 0.42
ALIEN_SIMILARITY = 0.3


def decide(
    probabilities: dict[str, float],
    evidence: dict[str, float],
    similarity: float,
    faults: Sequence[str],
    many_blasts: bool = False,
) -> Recognition:
    """`evidence` holds the chances from the image alone, so that a normal film cannot hide its one blast.

    `similarity` is the cosine to the nearest of the model's own examples.
    """
    label = max(probabilities, key=probabilities.__getitem__)
    confidence = probabilities[label]
    worst = {name: max(evidence[name], probabilities[name]) for name in WARNINGS}
    reasons = [reason for name, (reason, level) in WARNINGS.items() if name == label or worst[name] >= level]
    if many_blasts and not reasons and worst["blast"] >= BLAST_WARNING_AMONG_BLASTS:
        reasons.append(WARNINGS["blast"][0])
    if label in FIVE_TYPES:
        # Also when the slide's other cells have overturned what the image alone says.
        unsure = confidence < SURE_OF_A_TYPE or evidence[label] < FITS_NO_CLASS
    elif label in NOT_A_CELL:
        unsure = sum(evidence[name] for name in NOT_A_CELL) < SURE_TO_LEAVE_OUT
    else:
        unsure = evidence[label] < SURE_TO_LEAVE_OUT
    if unsure and label not in WARNINGS:
        reasons.append("uncertain class")
    reasons += faults
    if similarity < UNFAMILIAR_SIMILARITY:
        reasons.append("unfamiliar cell")
    # Unidentified cells are counted, so debris keeps its label however odd it looks.
    if label not in NOT_A_CELL and (confidence < FITS_NO_CLASS or similarity < ALIEN_SIMILARITY):
        label = "unidentified"
    return Recognition(label, confidence, probabilities, tuple(reasons))
