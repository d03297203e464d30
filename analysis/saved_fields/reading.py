"""Finds the pictures to be counted, and reads them on every core."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from joblib import cpu_count

from smearscan.analysis.errors import InputError
from smearscan.analysis.images.files import IMAGE_SUFFIXES, find_images, pages_of
from smearscan.analysis.images.page import Page
from smearscan.analysis.record.files import EVENTS_FILE

# Photographs that we cannot read. They are named, so that nobody takes them for counted.
MAKERS_SUFFIXES = frozenset(
    {".czi", ".zvi", ".nd2", ".lif", ".oir", ".oib", ".vsi", ".ndpi", ".scn", ".mrxs", ".dcm", ".ims"}
    | {".lsm", ".stk", ".oif", ".vms", ".bif", ".qptiff", ".isyntax", ".tga", ".pcx", ".jxr", ".exr", ".xcf"}
    | {".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2", ".psd", ".jxl", ".raw", ".pef"}
    | {".avi", ".mp4", ".mov", ".m4v", ".mkv", ".webm", ".wmv", ".mpg", ".mts"}
)
MOST_WORKERS = 8
READ_AHEAD_PIXELS = 60_000_000


def find_fields(paths: Sequence[Path]) -> list[Path]:
    """Leaves out the pictures of earlier runs, which would count their cells again."""
    images = find_images(paths, IMAGE_SUFFIXES | MAKERS_SUFFIXES)
    folders = {image.parent for image in images}
    of_runs = {folder for folder in folders if (folder.absolute().parent / EVENTS_FILE).is_file()}
    fields = [image for image in images if image.parent not in of_runs]
    if not fields:
        raise InputError(
            f"{images[0].parent}: these are an earlier run's pictures. Name the original fields."
        )
    return fields


def list_pages(files: Iterable[Path]) -> tuple[list[Page], list[str]]:
    """The files' pictures, and a complaint for each file that cannot be opened."""
    pages, complaints = [], []
    for path in files:
        if path.suffix.lower() in MAKERS_SUFFIXES:
            complaints.append(f"{path}: smearscan cannot read {path.suffix} files. Export it as TIFF or PNG.")
            continue
        try:
            pages += pages_of(path)
        except InputError as error:
            complaints.append(str(error))
    return pages, complaints


def map_pages[Outcome](work: Callable[[Page], Outcome], pages: Iterable[Page]) -> Generator[Outcome | str]:
    """Each page's outcome in order, or its InputError as text. Only a few are held at a time."""

    def attempt(page: Page) -> Outcome | str:
        try:
            return work(page)
        except InputError as error:
            return str(error)

    workers = min(cpu_count(), MOST_WORKERS)
    pool = ThreadPoolExecutor(workers)
    pending: deque[tuple[Future[Outcome | str], int]] = deque()
    try:
        for page in pages:
            while pending and (
                len(pending) >= 3 * workers
                or page.pixel_count + sum(pixels for _, pixels in pending) > READ_AHEAD_PIXELS
            ):
                yield pending.popleft()[0].result()
            pending.append((pool.submit(attempt, page), page.pixel_count))
        while pending:
            yield pending.popleft()[0].result()
    finally:
        pool.shutdown(cancel_futures=True)
