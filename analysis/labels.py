"""The labels that a cell can have."""

FIVE_TYPES = ("neutrophil", "lymphocyte", "monocyte", "eosinophil", "basophil")
COUNTED_LABELS = (*FIVE_TYPES, "immature_granulocyte", "blast", "unidentified")
TALLIED_LABELS = ("nrbc", "smudge", "platelet", "artefact")
ALL_LABELS = (*COUNTED_LABELS, *TALLIED_LABELS)
