"""Strict YAML as people type it, with errors that name the file, the line and the mend.

Every scalar is read as text and converted by the model, so `"100"` is a number and `007` stays a name.
Keys match in any letter case, and a key with no value is as if it were absent.
"""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from smearscan.analysis.errors import InputError
from smearscan.analysis.small_files import read_small_file

MAX_BYTES = 100_000
MAX_DEPTH = 20
MAX_VALUES = 20_000

Keys = tuple[str | int, ...]
T = TypeVar("T")
Word = Annotated[T, BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)]

_SYNTAX_HINTS = {
    "'\\t'": "Indent with spaces, not tabs.",
    "escape": "Put a path with backslashes in single quotes, or in none.",
    "mapping values": "Check the indentation, and put text that holds a colon in quotes.",
    "':'": "Write each line as `key: value`, with a space after the colon.",
}
_SHAPE_MENDS = {
    "model_type": "should hold `key: value` lines, with a space after each colon",
    "dict_type": "should hold `key: value` lines, with a space after each colon",
    "tuple_type": "should be a list in brackets, such as [1, 2]",
    "int_parsing": "should be a whole number",
    "float_parsing": "should be a number, with a point for decimals and no unit",
    "bool_parsing": "should be true or false",
    "string_type": "should be one line of text",
}


class Strict(BaseModel):
    """A section of a typed file: frozen, and with no key that we do not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True)
class YamlFile:
    path: Path
    content: Any
    lines: dict[Keys, int]

    def error(self, keys: Keys, mend: str) -> InputError:
        return InputError(self._describe(keys, mend))

    def validate[Model: BaseModel](self, model: type[Model], section: str | None = None) -> Model:
        """The file, or one section, as a model. Validators find the file's folder in their context."""
        prefix = (section,) if section else ()
        content = self.content[section] if section else self.content
        try:
            validated = model.model_validate(content, context={"folder": self.path.resolve().parent})
        except ValidationError as failure:
            problems = [
                self._describe((*prefix, *error["loc"]), _mend(model, error)) for error in failure.errors()
            ]
            raise InputError("\n".join(dict.fromkeys(problems[:10]))) from None
        self._query_thousands(prefix, content, validated)
        return validated

    def _query_thousands(self, keys: Keys, typed: Any, value: Any) -> None:
        """Where a whole number is due, 1.000 may well mean a thousand, and would be read as 1."""
        if isinstance(typed, dict):
            values = vars(value) if isinstance(value, BaseModel) else value if isinstance(value, dict) else {}
            for key, each in typed.items():
                self._query_thousands((*keys, key), each, values.get(key))
        elif isinstance(typed, list) and isinstance(value, list | tuple):
            for index, (each, read) in enumerate(zip(typed, value, strict=False)):
                self._query_thousands((*keys, index), each, read)
        elif isinstance(value, int) and re.fullmatch(r"[+-]?[1-9]\d{0,2}\.000", str(typed).strip()):
            raise self.error(
                keys, f"is {typed}, which may mean {value} or {1000 * value}. Leave out the point."
            )

    def _describe(self, keys: Keys, mend: str) -> str:
        folded = tuple(key.lower() if isinstance(key, str) else key for key in keys)
        known = next(folded[:n] for n in range(len(keys), -1, -1) if folded[:n] in self.lines)
        name = ".".join(key for key in keys if isinstance(key, str) and key != "[key]")
        return f"{self.path}, line {self.lines[known]}: {f'`{name}`' if name else 'the file'} {mend}"


def read_yaml(path: Path, keep_case_under: str = "") -> YamlFile:
    """The keys of the section `keep_case_under` are the user's own words, and stay as they were typed."""
    too_large = f"over {MAX_BYTES // 1000} kB, so not a settings file. Check the path."
    raw = read_small_file(path, MAX_BYTES, if_unreadable="Check the path.", if_larger=too_large)
    lines: dict[Keys, int] = {(): 1}
    try:
        _refuse_deep_nesting(raw, path)
        root = yaml.compose(raw, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        problem = " ".join(filter(None, (error.context, error.problem)))
        hint = next((hint for sign, hint in _SYNTAX_HINTS.items() if sign in problem), "Mend the YAML there.")
        if "\N{NO-BREAK SPACE}".encode() in raw:
            hint += " The file holds no-break spaces, as pasted text may: type them again as plain ones."
        mark = error.context_mark if "simple key" in problem else error.problem_mark
        raise InputError(f"{path}, line {mark.line + 1 if mark else 1}: {problem}. {hint}") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: not UTF-8 or UTF-16 text. Save it again as UTF-8.") from None
    content = {} if root is None or _is_empty(root) else _plain(root, (), lines, path, keep_case_under)
    return YamlFile(path, content, lines)


def load_yaml_model[Model: BaseModel](path: Path, model: type[Model]) -> Model:
    return read_yaml(path).validate(model)


def _refuse_deep_nesting(raw: bytes, path: Path) -> None:
    depth = 0
    for event in yaml.parse(raw, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise InputError(f"{path}: nested more than {MAX_DEPTH} deep. Check the brackets.")


def _is_empty(node: yaml.Node) -> bool:
    return node.tag == "tag:yaml.org,2002:null"


def _plain(node: yaml.Node, keys: Keys, lines: dict[Keys, int], path: Path, keep_case_under: str) -> Any:
    lines.setdefault(keys, node.start_mark.line + 1)
    if len(lines) > MAX_VALUES or len(keys) > MAX_DEPTH:
        raise InputError(f"{path}: its aliases expand too far. Write the values out.")
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, (*keys, n), lines, path, keep_case_under) for n, item in enumerate(node.value)]
    if not isinstance(node, yaml.MappingNode):
        return node.value
    mapping = {}
    for key_node, value_node in node.value:
        line = key_node.start_mark.line + 1
        if not isinstance(key_node, yaml.ScalarNode):
            raise InputError(f"{path}, line {line}: a key should be a plain word. Check the brackets.")
        key = key_node.value.strip().lower()
        if first := lines.get((*keys, key)):
            raise InputError(f"{path}, line {line}: `{key}` is already set on line {first}. Keep one.")
        lines[(*keys, key)] = line
        # In braces, "below: 0,5" is `below: 0` and a key "5", and "below:1" is a key. Neither may be dropped.
        if _is_empty(value_node) and re.search(r"(^|\s)[-+.]?\d|:", key):
            raise InputError(
                f"{path}, line {line}: `{key}` stands alone. Write each entry as `key: value`, with a space "
                "after the colon, a point for decimals and no comma within a number."
            )
        if not _is_empty(value_node):
            spelt = key_node.value.strip() if keys == (keep_case_under,) else key
            mapping[spelt] = _plain(value_node, (*keys, key), lines, path, keep_case_under)
    return mapping


def _mend(model: type[BaseModel], error: Mapping[str, Any]) -> str:
    kind, given = error["type"], error["input"]
    if kind == "missing":
        return "is missing. Add it." if isinstance(error["loc"][-1], str) else "needs more values."
    if kind == "extra_forbidden":
        known = _keys_at(model, error["loc"][:-1])
        close = difflib.get_close_matches(error["loc"][-1], known, n=1)
        return "is not a known key. " + (
            f"Did you mean `{close[0]}`?" if close else f"Use {', '.join(known)}."
        )
    if kind == "value_error":
        return str(error["ctx"]["error"])
    mend = _SHAPE_MENDS.get(kind) or error["msg"].replace("Input should", "should")
    return f"{mend}, not {given[:60]!r}." if isinstance(given, str) else f"{mend}."


def _keys_at(model: Any, keys: Keys) -> list[str]:
    for key in keys:
        if key in model.model_fields:
            model = _model_within(model.model_fields[key].annotation) or model
    return list(model.model_fields)


def _model_within(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_within, get_args(annotation))), None)
