"""From each cell's form and size to its shape, in the light of the cells around it."""

import numpy as np
from scipy.special import softmax

from smearscan.analysis.film.networks import FORMS

USUAL_SHARES = np.array(
    [{"normal": 0.8, "other": 0.03, "ovalocyte": 0.03}.get(form, 0.0175) for form in FORMS]
)
STEADYING_CELLS = 20
ROUNDS = 6
SHARE_WEIGHT = 0.8

# The slide's median diameter is the usual one within these limits, which a wrong pixel size could explain.
TYPED_LIMITS_UM, CALIBRATED_LIMITS_UM = (6.1, 7.9), (6.9, 7.7)
MICROCYTE_RATIO, MACROCYTE_RATIO = 0.86, 1.16
SPHEROCYTE_RATIO = 1.0  # a larger cell without pallor is a flattened one


def form_chances(logits: np.ndarray) -> np.ndarray:
    """A doubtful cell leans to the forms that the field plainly has (Saerens et al. 2002).

    So an ordinary film is not strewn with rare shapes, and an abnormal one is not read as ordinary.
    """
    shares = USUAL_SHARES
    for _ in range(ROUNDS):
        counts = softmax(logits + np.log(shares), axis=1).sum(axis=0)
        shares = (counts + STEADYING_CELLS * USUAL_SHARES) / (len(logits) + STEADYING_CELLS)
    return softmax(logits + SHARE_WEIGHT * np.log(shares), axis=1)


def usual_diameter_um(median_um: float, calibrated: bool) -> float:
    return float(np.clip(median_um, *(CALIBRATED_LIMITS_UM if calibrated else TYPED_LIMITS_UM)))


def shape_of(form: str, size_ratio: float) -> str:
    """`size_ratio` is the cell's diameter over the usual one."""
    if form == "spherocyte" and size_ratio > SPHEROCYTE_RATIO:
        form = "normal"
    if form != "normal":
        return form
    return (
        "microcyte" if size_ratio < MICROCYTE_RATIO else "macrocyte" if size_ratio > MACROCYTE_RATIO else form
    )
