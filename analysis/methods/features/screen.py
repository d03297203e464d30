"""Tells when a cell fits none of the five types."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from smearscan.analysis.labels import FIVE_TYPES
from smearscan.analysis.methods.features.classifiers import Classifier, fit_classifier
from smearscan.analysis.methods.features.table import Features, Table, matrix_of

NOT_LEUKOCYTES = ("smudge", "platelet", "artefact")
ONE_OF_FIVE = "one of five"
USUAL_PERCENT = 99.0
SHRINKAGE = 0.05


def kind_of(label: str) -> str:
    """Nucleated red cells go with the unidentified, so that a reviewer sees them."""
    return ONE_OF_FIVE if label in FIVE_TYPES else "artefact" if label in NOT_LEUKOCYTES else "unidentified"


def fit_screen(table: Table) -> Classifier:
    """Learns from whatever else the training images held: blasts, smudge cells, deposits."""
    return fit_classifier(table.relabelled([kind_of(label) for label in table.labels]), "mlp")


@dataclass(frozen=True)
class Strangeness:
    """For what training never showed: the Mahalanobis distance to the nearest type. Over 1 is unusual."""

    arrays: Mapping[str, np.ndarray]

    @classmethod
    def fit(cls, table: Table) -> Strangeness:
        known = table.five_types()
        types, index = np.unique(known.labels, return_inverse=True)
        centres = np.array([known.values[index == number].mean(axis=0) for number in range(len(types))])
        residuals = known.values - centres[index]
        spread = np.maximum(known.values.std(axis=0), 1e-6)
        cells, features = residuals.shape
        # With few cells the covariance fits them far better than it will fit new ones.
        shrinkage = SHRINKAGE + features / cells
        covariance = np.cov((residuals / spread).T) + shrinkage * np.eye(features)
        whitening = np.linalg.cholesky(np.linalg.inv(covariance)) / spread[:, None]
        usual = np.percentile(np.linalg.norm(residuals @ whitening, axis=1), USUAL_PERCENT)
        whitening /= max(usual, 1e-6) * (1 + min(1, features / cells) / 2)
        return cls(
            {
                "names": np.array(table.names),
                "whitening": whitening.astype(np.float32),
                "centres": (centres @ whitening).astype(np.float32),
            }
        )

    def of(self, features: Features) -> float:
        point = matrix_of([features], self.arrays["names"].tolist()) @ self.arrays["whitening"]
        return float(np.linalg.norm(point - self.arrays["centres"], axis=1).min())
