"""`report.html`. A signed run's depends on its folder alone, so rebuilding it gives the same page."""

from collections import Counter
from datetime import datetime
from functools import cache, partial
from pathlib import Path

from jinja2 import Environment

from smearscan.analysis.errors import InputError
from smearscan.analysis.images.pixels import CELL_WINDOW_UM
from smearscan.analysis.record import wording
from smearscan.analysis.record.events import FaultNoticed
from smearscan.analysis.record.files import REPORT_FILE, results_lock, write_atomically
from smearscan.analysis.record.losses import check_whole
from smearscan.analysis.record.run import RunRecord, read_run
from smearscan.analysis.results.amendments import amendment_changes
from smearscan.analysis.results.differential import Result, result_of
from smearscan.analysis.results.film_files import write_film_table
from smearscan.analysis.results.report.gallery import galleries
from smearscan.analysis.results.report.measurements import measurements_by_class
from smearscan.analysis.results.report.slide_map import slide_map
from smearscan.analysis.results.result_files import write_tables
from smearscan.analysis.results.templating import page_templates

FIRST_PAGE_FLAGS = 6


def _moment(at: datetime, started_at: datetime) -> str:
    """By the lab's clock at the time. The footer names the scan's zone, so only another is spelt out."""
    return f"{at:%Y-%m-%d %H:%M}" + ("" if at.utcoffset() == started_at.utcoffset() else f" (UTC{at:%z})")


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


@cache
def _templates() -> Environment:
    templates = page_templates(Path(__file__).parent / "templates")
    templates.filters.update(
        heading=wording.heading_of,
        capitalised=wording.capitalised,
        name=wording.name_of,
        whole=wording.whole_percent,
        count_of=wording.count_of,
        duration=_duration,
    )
    templates.globals.update(
        abnormal_labels=wording.ABNORMAL_LABELS,
        first_page_flags=FIRST_PAGE_FLAGS,
    )
    return templates


def render_report(run: RunRecord, result: Result) -> str:
    page = _templates().get_template("report.html")
    return page.render(
        run=run,
        started=run.started,
        review=run.review,
        lab=run.lab,
        moment=partial(_moment, started_at=run.started.started_at),
        result=result,
        rows=result.table.rows,
        corrected_count=sum(run.label_of(cell) != cell.label for cell in run.cells),
        amendments=amendment_changes(run, result.counted),
        faults=Counter(fault.message for fault in run.of(FaultNoticed)).most_common(10),
        source_count=len({cell.source for cell in run.cells}),
        measurements=measurements_by_class(run, result),
        map=slide_map(run),
        galleries=galleries(run, result),
        window_um=CELL_WINDOW_UM,
    )


def render_map(run: RunRecord) -> str:
    """The report's section on the track and its cells. It holds no text that a user typed."""
    return _templates().get_template("map.html").render(map=slide_map(run))


def write_report(run: RunRecord, result: Result) -> None:
    write_atomically(run.folder / REPORT_FILE, render_report(run, result))


def rebuild_results(folder: Path) -> Result:
    """Writes the three result files again from the logs."""
    run = read_run(folder)
    try:
        with results_lock(folder):
            run.refresh()
            result = result_of(run)
            if result.status == "running":
                raise InputError(f"{folder}: still being scanned. Its report is written when the scan ends.")
            check_whole(run)
            run.check_lab()
            write_film_table(run)
            write_tables(run, result)
            write_report(run, result)
    except OSError as error:
        raise InputError(
            f"{folder}: the results could not be written: {error.strerror}. Check that the disk has room, "
            "that you may write there, and that no program has the files open."
        ) from error
    return result
