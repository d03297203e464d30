"""What a count from saved fields will read, checked before anything is written."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NoReturn

from smearscan.analysis.errors import InputError
from smearscan.analysis.images.page import Page
from smearscan.analysis.learning.cell_files import check_pixel_size
from smearscan.analysis.saved_fields.film_check import read_film
from smearscan.analysis.saved_fields.pixel_sizes import PixelSizes, find_pixel_sizes
from smearscan.analysis.saved_fields.reading import find_fields, list_pages, map_pages
from smearscan.analysis.saved_fields.searching import Field, search_field


@dataclass(frozen=True)
class Job:
    file_count: int
    pages: list[Page]
    pixel_sizes: PixelSizes
    unopened: list[str]  # a complaint for each file
    fields: Iterator[Field | str]  # each page searched, or why it is left out


@contextmanager
def open_job(
    paths: Sequence[Path], um_per_px: float | None, wants_film: Callable[[Page], bool]
) -> Iterator[Job]:
    """Raises InputError for what could only give a wrong result or none."""
    if um_per_px is not None:
        check_pixel_size(um_per_px)
    files = find_fields(paths)
    pages, unopened = list_pages(files)
    if not pages:
        _refuse(unopened)
    try:
        sizes = find_pixel_sizes(pages, um_per_px)
    except InputError:
        _until_usable(map_pages(read_film, pages), unopened)  # an unusable image is the plainer cause
        raise
    with closing(map_pages(lambda page: search_field(page, sizes, wants_film(page)), pages)) as fields:
        yield Job(len(files), pages, sizes, unopened, chain(_until_usable(fields, unopened), fields))


def _until_usable[Outcome](outcomes: Iterator[Outcome | str], unopened: list[str]) -> Iterator[Outcome | str]:
    """The first outcomes, up to one that is no complaint."""
    complaints: list[str] = []
    for outcome in outcomes:
        if not isinstance(outcome, str):
            return iter([*complaints, outcome])
        complaints.append(outcome)
    _refuse(complaints + unopened)


def _refuse(complaints: list[str]) -> NoReturn:
    others = f" None of the other {len(complaints) - 1} can be used either." if complaints[1:] else ""
    raise InputError(complaints[0] + others)
