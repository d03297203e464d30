"""A trained model on disk: `model.json` and `arrays.npz`. Both are data, so a folder is safe to pass on."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from smearscan.analysis.errors import InputError

FORMAT_VERSION = 1
DESCRIPTION_FILE = "model.json"
ARRAYS_FILE = "arrays.npz"


@dataclass(frozen=True)
class Model:
    folder: Path
    method: str
    settings: dict[str, Any]
    arrays: dict[str, np.ndarray]
    hash: str


class _Version(BaseModel):
    format_version: int


class _Description(_Version):
    method: str
    arrays_sha256: str
    settings: dict[str, Any]


def write_model(folder: Path, method: str, settings: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    """`settings` must be plain JSON values."""
    packed = io.BytesIO()
    np.savez_compressed(packed, **arrays)
    description = _Description(
        format_version=FORMAT_VERSION,
        method=method,
        arrays_sha256=hashlib.sha256(packed.getvalue()).hexdigest(),
        settings=dict(settings),
    )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ARRAYS_FILE).write_bytes(packed.getvalue())
        (folder / DESCRIPTION_FILE).write_bytes(description.model_dump_json(indent=2).encode() + b"\n")
    except OSError as error:
        raise InputError(f"{folder}: cannot write the model: {error.strerror}.") from error


def read_model(folder: Path) -> Model:
    description = _read_description(folder)
    with complaining_of_damage(folder):
        packed = (folder / ARRAYS_FILE).read_bytes()
        if hashlib.sha256(packed).hexdigest() != description.arrays_sha256:
            raise ValueError(f"{ARRAYS_FILE} is not the one that {DESCRIPTION_FILE} was written with")
        with np.load(io.BytesIO(packed), allow_pickle=False) as stored:
            arrays = dict(stored)
    # Of the content, not the bytes: git on Windows changes a text file's line ends.
    content = json.dumps(description.model_dump(), sort_keys=True).encode()
    digest = hashlib.sha256(content).hexdigest()[:16]
    return Model(folder, description.method, description.settings, arrays, digest)


def method_of(folder: Path) -> str:
    return _read_description(folder).method


def _read_description(folder: Path) -> _Description:
    if not (folder / DESCRIPTION_FILE).is_file():
        raise InputError(f"{folder}: no {DESCRIPTION_FILE} here. Give a folder that `smearscan train` wrote.")
    with complaining_of_damage(folder):
        content = json.loads((folder / DESCRIPTION_FILE).read_bytes())
        version = _Version.model_validate(content).format_version
        if version > FORMAT_VERSION:
            raise InputError(
                f"{folder}: this model has format {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade smearscan."
            )
        return _Description.model_validate(content)


@contextmanager
def complaining_of_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        cause = f"{DESCRIPTION_FILE} is incomplete" if isinstance(error, ValidationError) else error
        raise InputError(
            f"{folder}: the model is damaged ({cause}). Copy it again, or train it again."
        ) from error
