"""The cells of a CSV or Excel file, as text."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl

from smearscan.analysis.errors import InputError
from smearscan.analysis.small_files import read_small_file

MAX_BYTES = 5_000_000
MAX_UNPACKED_BYTES = 50_000_000
MAX_ROWS = 2000  # a Passing-Bablok line takes the slope between every two of them
MAX_COLUMNS = 200
SEPARATORS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm")
OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")

Row = tuple[int, list[str]]  # its number, and its cells
Grid = tuple[str, list[Row]]  # where it is, as messages name it, and the rows that are not empty


def read_grids(path: Path) -> list[Grid]:
    """A workbook's visible sheets, or a text file as split by each separator in turn."""
    if path.suffix.lower() in OTHER_WORKBOOKS:
        raise InputError(f"{path}: this kind of workbook cannot be read. Save it as .xlsx or CSV.")
    too_large = f"over {MAX_BYTES // 10**6} MB. Save the counts in a file of their own."
    raw = read_small_file(
        path, MAX_BYTES, if_unreadable="Name the file of manual counts.", if_larger=too_large
    )
    return _sheets(path, raw) if path.suffix.lower() in WORKBOOKS else _splits(path, raw)


def _splits(path: Path, raw: bytes) -> list[Grid]:
    # An accent in another encoding does no harm in a title or a comment. Sample IDs are checked for it.
    text = raw.decode(json.detect_encoding(raw), errors="replace")
    try:
        return [(str(path), _filled(_text_rows(text, separator))) for separator in SEPARATORS]
    except csv.Error as error:
        raise InputError(f"{path}: not a table ({error}). Save it as .xlsx or CSV.") from None


def _text_rows(text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        yield reader.line_num, cells[:MAX_COLUMNS]


def _sheets(path: Path, raw: bytes) -> list[Grid]:
    try:
        with zipfile.ZipFile(io.BytesIO(raw)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError("it is too large")
        with warnings.catch_warnings(action="ignore"):  # about styles and other parts that we do not read
            book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True)
            grids = []
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    grids.append((f"{path}, sheet '{sheet.title}'", _filled(_sheet_rows(sheet))))
            return grids
    except Exception as error:  # openpyxl lets through the errors of every parser under it
        raise InputError(
            f"{path}: not a workbook that can be read ({error}). Save the counts again as .xlsx or CSV, "
            "with no password."
        ) from None


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state them wrongly
    for number, cells in enumerate(sheet.iter_rows(), 1):
        yield number, [_as_shown(cell) for cell in cells[:MAX_COLUMNS]]


def _as_shown(cell: Any) -> str:
    """A cell that shows 60% holds 0.6, unless the sign in its format is quoted or escaped."""
    if isinstance(cell.value, int | float) and "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
        return f"{100 * cell.value:.10g}%"
    return "" if cell.value is None else str(cell.value)


def _filled(rows: Iterable[Row]) -> list[Row]:
    """Stops one row past the limit, so that the caller can tell that it was passed."""
    texts = ((number, [cell.strip() for cell in cells]) for number, cells in rows)
    return list(islice((row for row in texts if any(row[1])), MAX_ROWS + 1))
