"""How labels and figures read, wherever people see them."""

from collections.abc import Sequence

# Any one of these calls for a person's look.
ABNORMAL_LABELS = ("blast", "immature_granulocyte", "nrbc")

DISCLAIMER = "For research and teaching. Not a cleared medical device."

_NAMES = {"nrbc": "nucleated red cell", "smudge": "smudge cell", "unidentified": "unidentified cell"}
_SUB_LABEL_NAMES = {"segmented": "segmented neutrophil", "band": "band neutrophil"}


def name_of(label: str) -> str:
    """Of a label or a built-in sub-label."""
    return (_NAMES | _SUB_LABEL_NAMES).get(label, label.replace("_", " "))


def capitalised(text: str) -> str:
    """The rest stays as it was typed: "CLL cell"."""
    return text[:1].upper() + text[1:]


def heading_of(label: str) -> str:
    # These were taken for leukocytes and set aside. They say nothing of the film's platelets.
    return "Stray platelets" if label == "platelet" else f"{capitalised(name_of(label))}s"


def count_of(count: int, label: str) -> str:
    return f"{count:,} {name_of(label)}{'' if count == 1 else 's'}"


def cells_named(ids: Sequence[int], most: int | None = None) -> str:
    shown = ids[:most]
    rest = f" and {len(ids) - len(shown)} more" if len(shown) < len(ids) else ""
    return f"cell{'s' * (len(ids) > 1)} {', '.join(map(str, shown))}{rest}"


def whole_percent(percent: float) -> str:
    """A class that was seen never reads 0."""
    return "<1" if 0 < percent < 0.5 else str(int(percent + 0.5))
