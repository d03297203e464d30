"""Finds a recognition method by its name, or by the folder of a trained model."""

import importlib
from pathlib import Path
from types import ModuleType

from smearscan.analysis.errors import InputError
from smearscan.analysis.methods.base import Method
from smearscan.analysis.methods.model_folder import complaining_of_damage, method_of

METHOD_NAMES = ("network", "gram-schmidt", "ict")


def built_in_name(name: str) -> str | None:
    spelt = name.strip().lower().replace("_", "-")
    return spelt if spelt in METHOD_NAMES else None


def find_method(name_or_folder: str) -> tuple[ModuleType, Path | None]:
    """The method's package, which offers `load` and `train`, and the model folder if one was named."""
    name, folder = built_in_name(name_or_folder), None
    if name is None:
        folder = Path(name_or_folder)
        if not folder.is_dir():
            raise InputError(
                f"Unknown method '{name_or_folder}'. "
                f"Give {', '.join(METHOD_NAMES)}, or a folder that `smearscan train` wrote."
            )
        name = method_of(folder)
        if name not in METHOD_NAMES:
            raise InputError(f"{folder}: this release has no method '{name}'. Upgrade smearscan.")
    return importlib.import_module(f"smearscan.analysis.methods.{name.replace('-', '_')}"), folder


def load_method(name_or_folder: str) -> Method:
    """A method that has seen no slide yet."""
    package, folder = find_method(name_or_folder)
    with complaining_of_damage(folder or Path(name_or_folder)):
        return package.load(folder)
