"""An append-only file of JSON lines, which stays readable after a crash, a power cut or a full disk."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from smearscan.analysis.errors import InputError

# Tells validators that a value is history: it was accepted when it was written, and stays as it is.
STORED = {"stored": True}


class Journal[Line: BaseModel]:
    """A line exists once its newline does. The first line holds `format_version`.

    Lines for which `is_synced` holds outlive a power cut, as do all before them. The rest outlive a kill.
    """

    def __init__(
        self, path: Path, schema: TypeAdapter[Line], format_version: int, is_synced: Callable[[Line], bool]
    ) -> None:
        self.path = path
        self._schema = schema
        self._format_version = format_version
        self._is_synced = is_synced
        self._size = 0
        self._last_line = b""
        self.line_count = 0

    def was_cut_back(self) -> bool:
        """Whether the file has lost lines that were read from it, so that it must be read afresh."""
        return self._read(self._size - len(self._last_line), len(self._last_line)) != self._last_line

    def read_new(self) -> list[Line]:
        """The whole lines added since the last call."""
        *lines, _unfinished = self._read(self._size).split(b"\n")
        lines = lines[: self._count_before_hole(lines)]
        parsed = [self._parse(line, number) for number, line in enumerate(lines, self.line_count + 1)]
        for line in lines:
            self._advance(line + b"\n")
        return parsed

    def _read(self, start: int, size: int = -1) -> bytes:
        try:
            with self.path.open("rb") as file:
                file.seek(start)
                return file.read(size)
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from error

    def _count_before_hole(self, lines: list[bytes]) -> int:
        """A power cut leaves zeros where lines had not reached the disk, and the log ends there.

        Zeros before a synced line are damage of another kind, which `_parse` refuses.
        """
        hole = next((index for index, line in enumerate(lines) if b"\0" in line), len(lines))
        later = enumerate(lines[hole:], self.line_count + hole + 1)
        if any(self._is_synced(self._parse(line, number)) for number, line in later if b"\0" not in line):
            return len(lines)
        return hole

    def _parse(self, line: bytes, number: int) -> Line:
        try:
            if number == 1 and (version := json.loads(line)["format_version"]) > self._format_version:
                raise InputError(
                    f"{self.path}: written in format {version} by a newer smearscan, and this one reads up "
                    f"to format {self._format_version}. Update smearscan."
                )
            return self._schema.validate_json(line, context=STORED)
        except (ValidationError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.path}, line {number}: damaged, or not written by smearscan. Restore it from a backup."
            ) from error

    def _advance(self, line: bytes) -> None:
        self._size += len(line)
        self._last_line = line
        self.line_count += 1

    def drop_torn_line(self) -> None:
        """For the one writer, once it has read every line."""
        os.truncate(self.path, self._size)

    def append(self, line: Line) -> None:
        """For the one writer, once it has read every line."""
        encoded = line.model_dump_json().encode("utf-8") + b"\n"
        try:
            with self.path.open("ab") as file:
                if file.tell() != self._size:
                    file.truncate(self._size)
                file.write(encoded)
                if self._is_synced(line):
                    file.flush()
                    os.fsync(file.fileno())
        except OSError as error:
            if self.path.exists():
                self.drop_torn_line()
            error.filename = error.filename or str(self.path)
            raise
        self._advance(encoded)
