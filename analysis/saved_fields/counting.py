"""Turns saved fields into a run folder, and goes on with one."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from smearscan.analysis.errors import InputError, disk_problem
from smearscan.analysis.images.page import Page
from smearscan.analysis.methods.base import Method
from smearscan.analysis.methods.registry import built_in_name, load_method
from smearscan.analysis.record.blood_count import NO_BLOOD_COUNT, BloodCount
from smearscan.analysis.record.events import RunResumed, Text
from smearscan.analysis.record.recorder import check_new_folder, started_event
from smearscan.analysis.record.run import read_run
from smearscan.analysis.results.differential import Result, result_of
from smearscan.analysis.results.sitting import Sitting
from smearscan.analysis.saved_fields.earlier_cells import EarlierCells, EarlierFilm
from smearscan.analysis.saved_fields.field_count import FieldCount
from smearscan.analysis.saved_fields.job import open_job
from smearscan.analysis.saved_fields.watching import Watcher


class FieldsProtocol(BaseModel):
    """What a run keeps of its command, so that it can be resumed."""

    working_folder: Text
    paths: list[Text]
    files: int
    method: Text
    given_um_per_px: float | None
    um_per_px: float
    um_per_px_from: str
    leukocytes_only: bool = False


def analyze_fields(
    paths: Sequence[Path],
    um_per_px: float | None,
    folder: Path,
    method: Method,
    *,
    count: int | None = None,
    sample: str = "",
    blood_count: BloodCount = NO_BLOOD_COUNT,
    method_from: str = "",
    leukocytes_only: bool = False,
    watcher: Watcher | None = None,
) -> Result:
    """`paths` are files or folders. `method_from` is the name or folder that the method was loaded by."""
    clock = _clock_from(0)
    if count is not None and count < 1:
        raise InputError(f"A count of {count} is no count. Give 1 or more, or none to count all.")
    check_new_folder(folder)
    with open_job(paths, um_per_px, lambda _: not leukocytes_only) as job:
        protocol = FieldsProtocol(
            working_folder=str(Path.cwd()),
            paths=list(map(str, paths)),
            files=job.file_count,
            method=built_in_name(method_from) or str(Path(method_from).absolute())
            if method_from
            else method.name,
            given_um_per_px=um_per_px,
            um_per_px=job.pixel_sizes.main.um_per_px,
            um_per_px_from=job.pixel_sizes.main.origin,
            leukocytes_only=leukocytes_only,
        )
        started = started_event(
            name="Saved fields",
            sample=sample,
            origin="images",
            target_count=count,
            method=method,
            protocol=protocol.model_dump(),
            blood_count=blood_count,
        )
        with Sitting.create(folder, started, method) as sitting:
            none_earlier = EarlierCells([], [], Path()), EarlierFilm([], Path())
            return _count_to_result(
                FieldCount(job, sitting, *none_earlier, watcher or Watcher(), clock), sitting, clock
            )


def resume_fields(
    folder: Path, count: int | None = None, watcher: Watcher | None = None, method: Method | None = None
) -> Result:
    """Goes on with a count, or extends it to `count`. Pictures added to its folders since are read too."""
    run = read_run(folder)
    try:
        protocol = FieldsProtocol.model_validate(run.started.protocol)
    except ValidationError:
        raise InputError(
            f"{folder}: does not list its fields. Analyze them again, into a new folder."
        ) from None
    least = max(result_of(run).counted, run.started.target_count or 1)
    if count is not None and count < least:
        raise InputError(f"--count {count}: this run counts to at least {least}. Give that or more.")
    clock, working_folder = _clock_from(run.last_t_s), Path(protocol.working_folder)
    base = Path() if working_folder == Path.cwd() else working_folder
    method = method or load_method(protocol.method)
    film = EarlierFilm(run.film.fields, working_folder)

    def wants_film(page: Page) -> bool:
        return run.started.assesses_film and film.of(page) is None

    with (
        open_job([base / path for path in protocol.paths], protocol.given_um_per_px, wants_film) as job,
        Sitting.reopen(folder, method) as sitting,
    ):
        earlier = EarlierCells(sitting.run.cells, job.pages, working_folder)
        sitting.recorder.append(RunResumed(t_s=clock(), target_count=count or run.target_count))
        return _count_to_result(
            FieldCount(job, sitting, earlier, film, watcher or Watcher(), clock), sitting, clock
        )


def _clock_from(start_s: float) -> Callable[[], float]:
    zero_s = time.perf_counter() - start_s
    return lambda: time.perf_counter() - zero_s


def _count_to_result(field_count: FieldCount, sitting: Sitting, clock: Callable[[], float]) -> Result:
    """Raises OSError if not even the result can be written."""
    try:
        finished = field_count.run()
    except OSError as error:
        return sitting.finish(clock(), "failed", disk_problem(error))
    if not finished:
        return sitting.finish(clock(), "stopped", "stopped by the operator")
    if sitting.recorder.counted < (sitting.run.target_count or 0):
        return sitting.finish(clock(), "short", "the fields hold no more leukocytes")
    return sitting.finish(clock(), "complete")
