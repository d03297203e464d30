"""Writing changed settings into `lab.yaml`, around whatever else the lab has typed there."""

import hashlib
import io
import re
import tempfile
import threading
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML, CommentedMap, CommentedSeq, YAMLError

from smearscan.analysis.errors import InputError
from smearscan.analysis.record.files import write_atomically
from smearscan.analysis.record.lab import LAB_FILE, LabSettings, load_lab

_saving = threading.Lock()


def version_of(runs: Path) -> str:
    return hashlib.sha256(_typed_bytes(runs)).hexdigest()


def save_lab(runs: Path, settings: LabSettings, version: str) -> None:
    """`version` is that of the file as the screen showed it."""
    with _saving:
        if version != version_of(runs):
            raise InputError(
                f"{LAB_FILE} was changed elsewhere, so nothing was saved. Reload, and try again."
            )
        if settings == (before := load_lab(runs) or LabSettings()):
            return
        raw = _typed_bytes(runs)
        typed = raw.decode(yaml.reader.Reader(raw).encoding or "utf-8").lstrip("\ufeff").replace("\r\n", "\n")
        try:
            edited = _edited(typed, _plain(before), _plain(settings))
            faithful = _read_back(edited) == settings
        except YAMLError, InputError, ValueError:
            faithful = False
        if not faithful:
            raise InputError(
                f"{runs / LAB_FILE}: this change cannot be saved from here. Make it in the file."
            )
        write_atomically((runs / LAB_FILE).resolve(), edited)


def _typed_bytes(runs: Path) -> bytes:
    return (runs / LAB_FILE).read_bytes() if (runs / LAB_FILE).exists() else b""


def _plain(settings: LabSettings) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude_none=True)


def _edited(typed: str, before: dict[str, Any], after: dict[str, Any]) -> str:
    round_trip = YAML()
    round_trip.preserve_quotes, round_trip.width = True, 4096
    round_trip.indent(mapping=2, sequence=4, offset=2)
    document = round_trip.load(typed) or CommentedMap()
    for name in before.keys() - after.keys():
        del document[_as_spelt(document, name)]
    for name, value in after.items():
        if value == before.get(name):
            continue
        key = _as_spelt(document, name)
        if isinstance(value, dict):
            document[key] = _edited_section(document.get(key) or CommentedMap(), before[name], value)
        else:
            document[key] = value if isinstance(value, list) else _on_one_line(value)
    text = io.StringIO()
    if document:  # or it would be written as "{}", to which no line can be added
        round_trip.dump(document, text)
    kept = _comments(text.getvalue())  # the library drops a comment with the entry that it followed
    return text.getvalue() + "".join(f"{each}\n" for each in _comments(typed) if each not in kept)


def _edited_section(section: CommentedMap, before: dict[str, Any], after: dict[str, Any]) -> CommentedMap:
    """The file may say "Neutrophils" for `neutrophil`, but has its entries in the order of `before`."""
    spelling = dict(zip(before, [key for key, value in section.items() if value is not None], strict=True))
    for name in before.keys() - after.keys():
        del section[spelling[name]]
    for place, (name, value) in enumerate(after.items()):
        if name not in before:
            section.insert(place, _as_spelt(section, name), _on_one_line(value))
        elif value != before[name]:
            section[spelling[name]] = _on_one_line(value)
    return section


def _as_spelt(mapping: CommentedMap, name: str) -> Any:
    return next((key for key in mapping if str(key).strip().lower() == name.lower()), name)


def _on_one_line(value: Any) -> Any:
    if not isinstance(value, dict | list):
        return int(value) if isinstance(value, float) and value.is_integer() else value
    if isinstance(value, dict):
        flow: Any = CommentedMap({key: _on_one_line(each) for key, each in value.items()})
    else:
        flow = CommentedSeq(map(_on_one_line, value))
    flow.fa.set_flow_style()
    return flow


def _comments(text: str) -> list[str]:
    """They are all that lies between the tokens."""
    tokens: list[Any] = list(yaml.scan(text))
    gaps = (text[one.end_mark.index : other.start_mark.index] for one, other in pairwise(tokens))
    return [comment.rstrip() for gap in gaps for comment in re.findall("#.*", gap)]


def _read_back(text: str) -> LabSettings | None:
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / LAB_FILE).write_text(text, encoding="utf-8")
        return load_lab(Path(folder))
