import numpy as np
import pytest

from smearscan.analysis.methods.network.lab_shift import logits_in_lab

FEATURES = 40
CENTRES = 0.6 * np.eye(4, FEATURES)
EVEN = np.ones(4)


def labelled(counts, shift, seed):
    """The truth, and the labels given alone and together, for cells that a lab has moved by `shift`."""
    truth = np.repeat(np.arange(len(counts)), counts)
    places = CENTRES[truth] + shift + np.random.default_rng(seed).normal(0, 0.1, (len(truth), FEATURES))
    logits = 20 * places @ CENTRES.T
    return truth, logits.argmax(1), logits_in_lab(logits, places, CENTRES, EVEN).argmax(1)


@pytest.mark.parametrize("seed", range(5))
def test_a_stain_that_moves_one_type_halfway_to_another_is_undone(seed):
    truth, alone, together = labelled([60, 25, 10, 5], 0.5 * (CENTRES[1] - CENTRES[0]), seed)
    assert np.mean(alone[truth == 0] == 0) < 0.7
    assert np.mean(together == truth) > 0.97


@pytest.mark.parametrize("seed", range(5))
def test_a_batch_of_one_type_is_not_split(seed):
    truth, alone, together = labelled([200], 0.3 * (CENTRES[1] - CENTRES[0]), seed)
    assert np.mean(together == truth) >= max(0.98, np.mean(alone == truth))


@pytest.mark.parametrize("seed", range(5))
def test_one_rare_cell_is_not_outvoted(seed):
    _, _, together = labelled([300, 0, 0, 1], 0, seed)
    assert together[-1] == 3


def test_a_lone_cell_does_not_vouch_for_itself():
    place = 0.52 * CENTRES[:1] + 0.48 * CENTRES[1:2] + 0.5 * np.eye(1, FEATURES, 9)
    first, second, *_ = logits_in_lab(np.zeros((1, 4)), place, CENTRES, EVEN)[0]
    assert 0 < first - second < 0.5
