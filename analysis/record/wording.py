"""How labels and figures read, wherever people see them."""

# Any one of these calls for a person's look.
ABNORMAL_LABELS = ("blast", "immature_granulocyte", "nrbc")

DISCLAIMER = "For research and teaching. Not a cleared medical device."

_NAMES = {"nrbc": "nucleated red cell", "smudge": "smudge cell", "unidentified": "unidentified cell"}


def name_of(label: str) -> str:
    return _NAMES.get(label, label.replace("_", " "))


def heading_of(label: str) -> str:
    return f"{name_of(label).capitalize()}s"


def count_of(count: int, label: str) -> str:
    return f"{count} {name_of(label)}{'' if count == 1 else 's'}"


def whole_percent(percent: float) -> str:
    """A class that was seen never reads 0."""
    return "<1" if 0 < percent < 0.5 else str(int(percent + 0.5))


def range_mark(value: float | None, limits: tuple[float, float] | None) -> str:
    """L, H or N against a lab's range, judged on the two decimals that are reported. Empty with no range."""
    if value is None or limits is None:
        return ""
    value = round(value, 2)
    return "L" if value < limits[0] else "H" if value > limits[1] else "N"
