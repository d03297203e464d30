"""Haralick's 14 features of the grey-level co-occurrence matrix."""

import numpy as np

LEVELS = 32
OFFSETS = ((0, 1), (1, 1), (1, 0), (1, -1))


def cooccurrence_matrix(levels: np.ndarray, region: np.ndarray, count: int = LEVELS) -> np.ndarray:
    """Symmetric, averaged over four angles at one pixel, from the pairs that lie wholly in the region."""
    rows, columns = np.nonzero(region)
    padded = np.pad(np.where(region, levels.astype(np.int32), -1), 1, constant_values=-1)
    first = padded[rows + 1, columns + 1]
    matrix = np.zeros((count, count))
    for down, right in OFFSETS:
        second = padded[rows + 1 + down, columns + 1 + right]
        pairs = np.bincount((first * count + second)[second >= 0], minlength=count**2).reshape(count, count)
        matrix += (pairs + pairs.T) / max(1, int(pairs.sum()))
    return matrix / matrix.sum() if matrix.any() else matrix


def cooccurrence_features(grey: np.ndarray, region: np.ndarray) -> dict[str, float]:
    return haralick_features(cooccurrence_matrix(grey // (256 // LEVELS), region))


def haralick_features(matrix: np.ndarray) -> dict[str, float]:
    """Entropies are in nats. A region of one grey has correlations of 0."""
    level = np.arange(len(matrix))
    row, column = level[:, None], level[None]
    marginal = matrix.sum(axis=1)
    mean, variance = _mean_and_variance(marginal)
    sums = np.bincount((row + column).ravel(), matrix.ravel())
    differences = np.bincount(abs(row - column).ravel(), matrix.ravel())
    sum_average, sum_variance = _mean_and_variance(sums)
    entropy, marginal_entropy = _entropy(matrix), _entropy(marginal)
    shared_information = max(0.0, 2 * marginal_entropy - entropy)
    covariance = (matrix * (row - mean) * (column - mean)).sum()
    varies = np.count_nonzero(marginal) > 1
    return {
        "angular_second_moment": (matrix**2).sum(),
        "contrast": differences @ level**2,
        "correlation": covariance / variance if varies else 0.0,
        "variance": variance,
        "inverse_difference_moment": differences @ (1 / (1 + level**2)),
        "sum_average": sum_average,
        "sum_variance": sum_variance,
        "sum_entropy": _entropy(sums),
        "entropy": entropy,
        "difference_variance": _mean_and_variance(differences)[1],
        "difference_entropy": _entropy(differences),
        "information_correlation_1": -shared_information / marginal_entropy if varies else 0.0,
        "information_correlation_2": np.sqrt(1 - np.exp(-2 * shared_information)),
        "maximal_correlation": _maximal_correlation(matrix, marginal) if varies else 0.0,
    }


def _mean_and_variance(shares: np.ndarray) -> tuple[float, float]:
    values = np.arange(len(shares))
    mean = shares @ values
    return mean, shares @ (values - mean) ** 2


def _entropy(shares: np.ndarray) -> float:
    present = shares[shares > 0]
    return float(-present @ np.log(present))


def _maximal_correlation(matrix: np.ndarray, marginal: np.ndarray) -> float:
    # Haralick's Q is similar to the square of this symmetric matrix.
    present = marginal > 0
    scaled = matrix[np.ix_(present, present)] / np.sqrt(np.outer(marginal[present], marginal[present]))
    return float(np.sort(abs(np.linalg.eigvalsh(scaled)))[-2])
