"""An append-only file of JSON lines, which stays readable after a crash or a full disk."""

import json
import os
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from smearscan.analysis.errors import InputError

Line = TypeVar("Line", bound=BaseModel)


class Journal(Generic[Line]):
    """A line exists once its newline does. The first line holds `format_version`."""

    def __init__(self, path: Path, schema: TypeAdapter[Line], format_version: int) -> None:
        self.path = path
        self._schema = schema
        self._format_version = format_version
        self._size = 0
        self.line_count = 0

    def read_new(self) -> list[Line]:
        """The whole lines added since the last call."""
        try:
            with self.path.open("rb") as file:
                file.seek(self._size)
                *lines, _torn = file.read().split(b"\n")
        except FileNotFoundError:
            return []
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from error
        parsed = [self._parse(line, number) for number, line in enumerate(lines, self.line_count + 1)]
        self._size += sum(map(len, lines)) + len(lines)
        self.line_count += len(lines)
        return parsed

    def _parse(self, line: bytes, number: int) -> Line:
        try:
            if number == 1 and (version := json.loads(line)["format_version"]) > self._format_version:
                raise InputError(
                    f"{self.path}: written in format {version} by a newer smearscan, and this one reads up "
                    f"to format {self._format_version}. Update smearscan."
                )
            return self._schema.validate_json(line)
        except (ValidationError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.path}, line {number}: damaged, or not written by smearscan. Restore it from a backup."
            ) from error

    def drop_torn_line(self) -> None:
        """For the one writer, once it has read every line."""
        os.truncate(self.path, self._size)

    def append(self, line: Line, *, sync: bool) -> None:
        """For the one writer, once it has read every line. Unsynced lines outlive a kill, not a power cut."""
        encoded = line.model_dump_json().encode("utf-8") + b"\n"
        try:
            with self.path.open("ab") as file:
                if file.tell() != self._size:
                    file.truncate(self._size)
                file.write(encoded)
                if sync:
                    file.flush()
                    os.fsync(file.fileno())
        except OSError as error:
            if self.path.exists():
                self.drop_torn_line()
            error.filename = error.filename or str(self.path)
            raise
        self._size += len(encoded)
        self.line_count += 1
