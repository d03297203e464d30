"""What a person can grade on a film, and how each finding reads."""

from typing import Literal, NamedTuple

Part = Literal["red_cells", "platelets", "white_cells"]


class Finding(NamedTuple):
    part: Part
    name: str


# Those named as a red-cell shape get a suggested grade. Only a person enters the others.
FINDINGS = {
    "macrocyte": Finding("red_cells", "macrocytes"),
    "microcyte": Finding("red_cells", "microcytes"),
    "hypochromic": Finding("red_cells", "hypochromia"),
    "spherocyte": Finding("red_cells", "spherocytes"),
    "target": Finding("red_cells", "target cells"),
    "stomatocyte": Finding("red_cells", "stomatocytes"),
    "ovalocyte": Finding("red_cells", "ovalocytes"),
    "elliptocyte": Finding("red_cells", "elliptocytes"),
    "teardrop": Finding("red_cells", "teardrop cells"),
    "burr": Finding("red_cells", "burr cells"),
    "schistocyte": Finding("red_cells", "schistocytes"),
    "anisocytosis": Finding("red_cells", "anisocytosis"),
    "polychromasia": Finding("red_cells", "polychromasia"),
    "rouleaux": Finding("red_cells", "rouleaux"),
    "sickle": Finding("red_cells", "sickle cells"),
    "bite": Finding("red_cells", "bite cells"),
    "acanthocyte": Finding("red_cells", "acanthocytes"),
    "howell_jolly": Finding("red_cells", "Howell–Jolly bodies"),
    "stippling": Finding("red_cells", "basophilic stippling"),
    "other_inclusion": Finding("red_cells", "other inclusions"),
    "platelet_clump": Finding("platelets", "platelet clumps"),
    "giant_platelet": Finding("platelets", "giant platelets"),
    "toxic_granulation": Finding("white_cells", "toxic granulation"),
    "dohle": Finding("white_cells", "Döhle bodies"),
    "auer": Finding("white_cells", "Auer rods"),
    "hypersegmented": Finding("white_cells", "hypersegmented neutrophils"),
}
