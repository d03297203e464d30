"""From the network's evidence to a label, a confidence and the reasons for doubt.

The levels were set on `pbc/val`, `raabin/val`, `jhu/val` and `bionet`, and on `raabin/train` with a model
that had not seen that lab. docs/model-card.md has the results.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from smearscan.analysis.labels import COUNTED_LABELS, FIVE_TYPES, NOT_A_CELL
from smearscan.analysis.methods.base import Recognition

CUT = "cut by the edge"
# The reason, and the chance above which it is given to a cell with another label.
WARNINGS = {
    "blast": ("possible blast", 0.04),
    "immature_granulocyte": ("possible immature granulocyte", 0.4),
    "nrbc": ("possible nucleated red cell", 0.7),
}
# The level falls towards this as blasts go from a stray one or two to the 20% that define acute leukaemia.
BLAST_WARNING_AMONG_BLASTS, BLAST_SHARES = 0.02, (0.02, 0.2)
# Some stains make every lymphocyte a little like a blast. On a film without blasts the level then rises,
# until only the most blast-like share of the other cells lies above it. It may rise further for the chance
# from the image alone, which makes no allowance for the stain.
HIGHEST_BLAST_WARNINGS, MOST_BLAST_LIKE_SHARE = (0.15, 0.3), 0.03
PROMYELOCYTE_WARNING = 0.05  # for a monocyte, which is what a leukaemic promyelocyte is taken for
# For an eosinophil, beside the other cells and alone: rapid stains make neutrophils pink.
NEUTROPHIL_WARNINGS = (0.05, 0.15)
SURE_OF_A_TYPE = 0.55
SURE_AGAINST_THE_IMAGE = 0.8  # above this, the other cells were right to overturn the image 86 times in 90
SURE_TO_LEAVE_OUT = 0.9
FITS_NO_CLASS = 0.25
UNFAMILIAR_SIMILARITY = 0.39
ALIEN_SIMILARITY = 0.3

CELLS_TO_JUDGE_BY = 10
MANY_BLASTS, MANY_BLASTS_SHARE = 3, 0.05
LEUKAEMIC_SHARE = 0.15  # a little under the 20% of blasts that define acute leukaemia
# Between these, ever more of the eosinophils are doubted, starting with the most neutrophil-like.
EOSINOPHILS_PER_NEUTROPHIL = (1.5, 3.0)
FEWEST_LYMPHOCYTES_SHARE = 0.05  # With fewer, the cells were sorted by type and are no film.


@dataclass(frozen=True)
class Film:
    """What a slide's cells, taken together, make likelier."""

    blast_warnings: tuple[float, ...] = (WARNINGS["blast"][1],) * 2  # beside the other cells, and alone
    neutrophil_warnings: tuple[float, ...] = NEUTROPHIL_WARNINGS
    many_blasts: bool = False
    leukaemic: bool = False


def likeliest_labels(labels: Sequence[str], probabilities: np.ndarray) -> list[str]:
    """For each row, first whether it is a leukocyte at all, and then which label.

    A parasite's chances are split among platelet, artefact and smudge, so one leukocyte type can top each.
    """
    counted = np.isin(labels, COUNTED_LABELS)
    is_leukocyte = probabilities[:, counted].sum(1) >= probabilities[:, ~counted].sum(1)
    return [labels[best] for best in (probabilities * (counted == is_leukocyte[:, None])).argmax(1)]


def film_of(labels: Sequence[str], probabilities: np.ndarray, evidence: np.ndarray) -> Film:
    """Each cell has a row of chances beside the other cells, and one from its image alone."""
    given = np.array(likeliest_labels(labels, probabilities))
    counts = Counter(given.tolist())
    cells = sum(counts[label] for label in COUNTED_LABELS)
    blast_chances = np.stack([probabilities, evidence])[..., labels.index("blast")]
    is_film = cells >= CELLS_TO_JUDGE_BY and counts["lymphocyte"] >= FEWEST_LYMPHOCYTES_SHARE * cells
    neutrophil_chances = probabilities[given == "eosinophil", labels.index("neutrophil")]
    return Film(
        blast_warnings=_blast_warnings(blast_chances, given == "blast", cells),
        neutrophil_warnings=_neutrophil_warnings(neutrophil_chances, counts["neutrophil"])
        if is_film
        else NEUTROPHIL_WARNINGS,
        many_blasts=counts["blast"] >= max(MANY_BLASTS, MANY_BLASTS_SHARE * cells),
        leukaemic=counts["blast"] >= max(MANY_BLASTS, LEUKAEMIC_SHARE * cells),
    )


def _blast_warnings(chances: np.ndarray, is_blast: np.ndarray, cells: int) -> tuple[float, ...]:
    """`chances` has two rows: beside the other cells, and alone."""
    if cells < CELLS_TO_JUDGE_BY or is_blast.all():
        return (BLAST_WARNING_AMONG_BLASTS,) * 2
    usual = np.quantile(chances[:, ~is_blast], 1 - MOST_BLAST_LIKE_SHARE, axis=1, method="higher")
    levels: np.ndarray = np.clip(usual, WARNINGS["blast"][1], HIGHEST_BLAST_WARNINGS)
    # A blast counts for as much as its own image says, even where the other cells have overturned that. So
    # doubtful ones do not add up to a leukaemia, and plain ones cannot be explained away.
    among_blasts = np.interp(chances[1, (chances > 0.5).any(0)].sum() / cells, BLAST_SHARES, (0, 1))
    return tuple((levels * (BLAST_WARNING_AMONG_BLASTS / levels) ** among_blasts).tolist())


def _neutrophil_warnings(chances: np.ndarray, neutrophils: int) -> tuple[float, ...]:
    """`chances` has each eosinophil's chance of being a neutrophil, beside the other cells."""
    doubted = float(np.interp(len(chances) / max(neutrophils, 1), EOSINOPHILS_PER_NEUTROPHIL, (0, 1)))
    beside, alone = NEUTROPHIL_WARNINGS
    return min(beside, float(np.quantile(chances, 1 - doubted))) if doubted else beside, alone


def decide(
    probabilities: dict[str, float],
    evidence: dict[str, float],
    similarity: float,
    faults: Sequence[str],
    film: Film | None = None,
) -> Recognition:
    """`evidence` holds the chances from the image alone, so that a normal film cannot hide its one blast.

    `similarity` is the cosine to the nearest of the model's own examples.
    """
    film = film or Film()
    [label] = likeliest_labels(list(probabilities), np.array([list(probabilities.values())]))
    confidence = probabilities[label]
    reasons = _look_alikes(label, probabilities, evidence, film)
    if label in FIVE_TYPES:
        overturned = evidence[label] < FITS_NO_CLASS
        unsure = confidence < (SURE_AGAINST_THE_IMAGE if overturned else SURE_OF_A_TYPE)
    else:
        alike = NOT_A_CELL if label in NOT_A_CELL else (label,)
        unsure = any(
            sum(each[name] for name in alike) < SURE_TO_LEAVE_OUT for each in (evidence, probabilities)
        )
    if unsure and label not in WARNINGS:
        reasons.append("uncertain class")
    # A thing that is surely no cell needs no second look for being cut or crowded.
    if unsure or label not in NOT_A_CELL:
        reasons += faults
        if similarity < UNFAMILIAR_SIMILARITY:
            reasons.append("unfamiliar cell")
    # Unidentified cells are counted, so debris keeps its label however odd it looks.
    fits_none = label not in NOT_A_CELL and (confidence < FITS_NO_CLASS or similarity < ALIEN_SIMILARITY)
    # Part of any nucleus can look like a blast's, and one reported blast is a grave finding.
    poor_likeness = CUT in faults or similarity < UNFAMILIAR_SIMILARITY
    if fits_none or (label == "blast" and poor_likeness and not film.many_blasts):
        label = "unidentified"
    return Recognition(label, confidence, probabilities, tuple(reasons))


def _look_alikes(
    label: str, probabilities: dict[str, float], evidence: dict[str, float], film: Film
) -> list[str]:
    """What else the cell may be, where being wrong would matter."""

    def reaches(name: str, levels: Sequence[float]) -> bool:
        return probabilities[name] >= levels[0] or evidence[name] >= levels[1]

    levels = {name: (level, level) for name, (_, level) in WARNINGS.items()} | {"blast": film.blast_warnings}
    if label == "monocyte":
        levels["immature_granulocyte"] = (PROMYELOCYTE_WARNING, PROMYELOCYTE_WARNING)
    reasons = [WARNINGS[name][0] for name in levels if name == label or reaches(name, levels[name])]
    if label == "monocyte" and film.leukaemic and not reasons:
        reasons.append("monocyte among blasts")
    if label == "eosinophil" and reaches("neutrophil", film.neutrophil_warnings):
        reasons.append("possible neutrophil")
    return reasons
