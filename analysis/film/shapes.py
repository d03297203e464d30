"""From each cell's form and size to its shape, in the light of the cells around it."""

import numpy as np
from scipy.special import softmax

from smearscan.analysis.film.close_look import Looks
from smearscan.analysis.film.networks import FORMS
from smearscan.analysis.film.patch import UM_PER_PX

NORMAL, OTHER, SCHISTOCYTE = map(FORMS.index, ("normal", "other", "schistocyte"))
# These were set on Chula's `val` fields and on two ordinary films.
_USUAL = {"normal": 0.8, "other": 0.03, "ovalocyte": 0.03, "schistocyte": 0.003}
USUAL_SHARES = np.array([_USUAL.get(form, 0.0175) for form in FORMS])
STEADYING_CELLS = 20  # in the usual shares, beside the field's own
ROUNDS = 6
# Odd forms keep company. Where all cells are abnormal, so much is added to the weight of each odd form, and
# to that of fragments, which take on the look of the cells that they came from.
ODD_COMPANY, FRAGMENT_COMPANY = 0.1, 60.0
FRAGMENT_RADIUS_PX, LARGE_LOG_ODDS = 2.4 / UM_PER_PX, 1.5  # against a larger cell's being a fragment
CROWDING_LOG_ODDS = 2.0

# The slide's median diameter is the usual one within these limits, which a wrong pixel size could explain.
TYPED_LIMITS_UM, CALIBRATED_LIMITS_UM = (6.1, 7.9), (6.9, 7.7)
MICROCYTE_RATIO, MACROCYTE_RATIO = 0.85, 1.17
SPHEROCYTE_RATIO = 1.0  # a larger cell without pallor is a flattened one


def form_chances(looks: Looks) -> np.ndarray:
    """A row for each free cell. A doubtful one leans to the forms that the field plainly has.

    So an ordinary film is not strewn with rare shapes, and an abnormal one is not read as ordinary. The
    field's shares are found by expectation and maximisation.
    """
    logits = looks.form_logits.copy()
    # Cells that press on each other lose their outline, and then look torn.
    crowding = looks.crowded[~looks.cut].sum() / max(1, (~looks.cut).sum())
    logits[:, SCHISTOCYTE] -= CROWDING_LOG_ODDS * (crowding + looks.crowded / 2)
    logits[:, SCHISTOCYTE] -= LARGE_LOG_ODDS * (looks.radius_px > FRAGMENT_RADIUS_PX)
    logits, shares = logits[looks.free], USUAL_SHARES
    for _ in range(ROUNDS):
        counts = softmax(logits + np.log(shares), axis=1).sum(axis=0)
        shares = (counts + STEADYING_CELLS * USUAL_SHARES) / (len(logits) + STEADYING_CELLS)
    abnormal = np.delete(np.arange(len(FORMS)), [NORMAL, OTHER])
    abnormal_share = shares[abnormal].sum()
    shares[abnormal] += ODD_COMPANY * abnormal_share**2
    shares[SCHISTOCYTE] += FRAGMENT_COMPANY * abnormal_share**4
    return softmax(logits + np.log(shares), axis=1)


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
