"""Reading a line of G-code."""

import re


def words(line: str) -> list[tuple[str, float]] | None:
    """Each letter with its number (0 if it has none), or None if the line holds anything else."""
    packed = line.replace(" ", "").upper()
    found = re.findall(r"([A-Z])([-+]?(?:\d+\.?\d*|\.\d+))?", packed)
    if "".join(letter + number for letter, number in found) != packed:
        return None
    return [(letter, float(number or 0)) for letter, number in found]


def place_um(values: dict[str, float]) -> dict[str, float]:
    return {axis: 1000 * values[axis.upper()] for axis in "xyz" if axis.upper() in values}
