"""What a person can grade on a film, and how each finding reads."""

from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator

Part = Literal["red_cells", "platelets", "white_cells"]


class Finding(NamedTuple):
    part: Part
    name: str
    has_degrees: bool = True  # else it is present or not seen

    @property
    def highest_grade(self) -> int:
        return 3 if self.has_degrees else 1

    def grade_text(self, grade: int) -> str:
        if self.has_degrees:
            return f"{grade}+" if grade else "0"
        return "present" if grade else "not seen"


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
    "platelet_clump": Finding("platelets", "platelet clumps", has_degrees=False),
    "giant_platelet": Finding("platelets", "giant platelets", has_degrees=False),
    "toxic_granulation": Finding("white_cells", "toxic granulation"),
    "dohle": Finding("white_cells", "Döhle bodies"),
    "auer": Finding("white_cells", "Auer rods", has_degrees=False),
    "hypersegmented": Finding("white_cells", "hypersegmented neutrophils"),
}


def _known_finding(key: str) -> str:
    if key not in FINDINGS:
        raise ValueError(f"'{key}' is not a finding")
    return key


FindingKey = Annotated[str, AfterValidator(_known_finding)]
