"""What a count from saved fields tells its user: lines as it goes, and flags in the result."""

from collections import Counter
from collections.abc import Callable

from smearscan.analysis.images.page import Page
from smearscan.analysis.locating.passed_over import passed_over_doubt
from smearscan.analysis.locating.red_cells import RED_CELL_UM
from smearscan.analysis.record.events import FlagRaised
from smearscan.analysis.record.files import results_lock, write_atomically
from smearscan.analysis.record.recorder import RunRecorder
from smearscan.analysis.saved_fields.distinct_cells import REPEATS_FILE, DistinctCells
from smearscan.analysis.saved_fields.earlier_cells import as_recorded
from smearscan.analysis.saved_fields.film_check import within
from smearscan.analysis.saved_fields.job import Job
from smearscan.analysis.saved_fields.searching import Field

USUAL_RED_CELL_FACTOR = 1.3  # few anaemias shrink or swell red cells more
NAMED_FLAGS = 20  # of each kind; the rest are summed up
LEFT_OUT = "pictures were left out"
RESCALED = "fields, or sets of them, were read at another pixel size"


class Remarks:
    def __init__(
        self, job: Job, recorder: RunRecorder, say: Callable[[str], None], clock: Callable[[], float]
    ) -> None:
        self._job, self._recorder, self._say, self._clock = job, recorder, say, clock
        self._raised = {flag.message for flag in recorder.run.of(FlagRaised)}  # a resume reads all again
        self._counts: Counter[str] = Counter()
        self._found_and_passed_over: dict[Page, tuple[int, int]] = {}

    def on_start(self) -> None:
        sizes = self._job.pixel_sizes
        self._say(f"Pixel size: {sizes.main.um_per_px:g} µm, from {sizes.main.origin}.")
        if sizes.main.origin == "the red cells":
            self._flag(
                f"The pixel size, {sizes.main.um_per_px:g} µm, was estimated from the red cells, "
                "so cell sizes hold only if the red cells are of normal size."
            )
        if sizes.red_cell_um is None:
            self._flag(
                "Too few red cells could be measured to check the pixel size, or that this is a blood film."
            )
        elif not within(USUAL_RED_CELL_FACTOR, sizes.red_cell_um, RED_CELL_UM):
            self._flag(
                f"At {sizes.main.um_per_px:g} µm per pixel the red cells are {sizes.red_cell_um:.1f} µm "
                "across, where about 7 is usual. Unless they are abnormal, the pixel size is nearer "
                f"{sizes.main.um_per_px * RED_CELL_UM / sizes.red_cell_um:.2g}, and all sizes are wrong."
            )
        for doubt in sizes.doubts:
            self._flag_one_of(RESCALED, doubt)
        for complaint in self._job.unopened:
            self.on_left_out(complaint)

    def on_left_out(self, complaint: str) -> None:
        self._say(f"Left out: {complaint}")
        self._flag_one_of(LEFT_OUT, f"Left out: {complaint}")

    def on_field(self, field: Field) -> None:
        self._found_and_passed_over[field.page] = len(field.sightings), field.passed_over_count
        if field.um_per_px != (expected := self._job.pixel_sizes.of_page[field.page]):
            self._flag_one_of(
                RESCALED,
                f"{field.page.name}: read at {field.um_per_px:g} µm per pixel, from the red cells; "
                f"other fields are at {expected:g}.",
            )

    def on_end(self, cells: DistinctCells) -> None:
        for kind, count in self._counts.items():
            if count > NAMED_FLAGS:
                self._flag(f"{count} {kind} in all.")
        sharp = [
            pair for page, pair in self._found_and_passed_over.items() if page not in cells.blurred_planes
        ]
        if doubt := passed_over_doubt(sum(passed for _, passed in sharp), sum(found for found, _ in sharp)):
            self._flag(doubt)
        if repeated := cells.repeated():
            with results_lock(self._recorder.folder):
                write_atomically(self._recorder.folder / REPEATS_FILE, cells.repeats_table())
            self._say(
                f"Cells in more than one picture, each counted once: {len(repeated)}. See {REPEATS_FILE}."
            )

    def _flag_one_of(self, kind: str, message: str) -> None:
        self._counts[kind] += 1
        if self._counts[kind] <= NAMED_FLAGS:
            self._flag(message)

    def _flag(self, message: str) -> None:
        if as_recorded(message) not in self._raised:
            self._recorder.append(FlagRaised(t_s=self._clock(), message=message))
