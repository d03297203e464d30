"""Kinds of value that protocols and profiles share."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo


def beside_file(path: str | Path, info: ValidationInfo) -> Path:
    """A typed path, which starts at the folder of the file that holds it and may use either slash."""
    folder = (info.context or {}).get("folder", Path.cwd())
    return (folder / Path(str(path).replace("\\", "/")).expanduser()).resolve()


def _existing(path: Path, info: ValidationInfo) -> Path:
    resolved = beside_file(path, info)
    if not resolved.exists():
        raise ValueError(f"names {resolved}, which does not exist. Paths start at this file's folder.")
    return resolved


def _ascending(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] >= span[1]:
        raise ValueError("should run from the smaller number to the larger, such as [45, 49].")
    return span


ExistingPath = Annotated[Path, AfterValidator(_existing)]
Span = Annotated[tuple[float, float], AfterValidator(_ascending)]
