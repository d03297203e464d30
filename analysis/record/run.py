"""A run as its event log and review describe it."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from smearscan.analysis.errors import InputError
from smearscan.analysis.labels import COUNTED_LABELS
from smearscan.analysis.record.blood_count import BloodCount
from smearscan.analysis.record.events import (
    FORMAT_VERSION,
    BaseEvent,
    CellRecorded,
    CellsMoved,
    CellsRelabelled,
    Event,
    FilmAssessed,
    RunEnded,
    RunResumed,
    RunStarted,
)
from smearscan.analysis.record.files import EVENTS_FILE, REVIEW_FILE, is_live
from smearscan.analysis.record.film_record import FilmRecord
from smearscan.analysis.record.journal import Journal
from smearscan.analysis.record.lab import LabSettings, load_lab
from smearscan.analysis.record.review_entries import REVIEW_FORMAT_VERSION, Entry, ReviewOpened
from smearscan.analysis.record.review_spelling import respelt
from smearscan.analysis.record.review_state import ReviewState

_EVENT: TypeAdapter[Event] = TypeAdapter(Event)
_ENTRY: TypeAdapter[Entry] = TypeAdapter(Entry)


def _is_synced(event: Event) -> bool:
    return isinstance(event, RunStarted | RunResumed | RunEnded)


class RunRecord:
    """`smearscan.analysis.results.differential.result_of` turns one into its result."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.given_lab: LabSettings | None = None  # in place of the lab's file
        self.lab_problem = ""  # why that file could not be read
        self._folder_lab: LabSettings | None = None
        self._begin()

    def _begin(self) -> None:
        self.event_log = Journal(self.folder / EVENTS_FILE, _EVENT, FORMAT_VERSION, _is_synced)
        self.review_log = Journal(self.folder / REVIEW_FILE, _ENTRY, REVIEW_FORMAT_VERSION, lambda _: True)
        self.events: list[Event] = []
        self.film = FilmRecord()
        self.review = ReviewState()
        self.target_count: int | None = None
        self.last_t_s = 0.0
        self.ended: RunEnded | None = None  # of the latest sitting
        self.live = False  # whether a scan had the folder at the last refresh
        self.leukocyte_count = 0  # spares included, corrections applied
        self._by_kind: dict[type, list[Any]] = defaultdict(list)

    def of[Kind: BaseEvent](self, kind: type[Kind]) -> list[Kind]:
        """The events of one kind in order, as in `run.of(FocusMeasured)`."""
        return self._by_kind[kind]

    @property
    def started(self) -> RunStarted:
        return self.of(RunStarted)[0]

    @property
    def cells(self) -> list[CellRecorded]:
        """Each with the machine's latest suggestion; `label_of` gives the label that stands."""
        return self.of(CellRecorded)

    @property
    def signed(self) -> bool:
        return self.review.signature is not None

    @property
    def current_lab(self) -> LabSettings:
        """The lab's settings today, or the run's copy where it lies apart from them."""
        return self.given_lab or self._folder_lab or self.review.lab

    @property
    def lab(self) -> LabSettings:
        """The settings that the result is judged by. The first signature fixes them."""
        return self.review.lab if self.review.was_ever_signed else self.current_lab

    @property
    def sub_labels(self) -> dict[str, str]:
        """The words that a reviewer can choose. An amendment may use one that is new since the signature."""
        return self.lab.all_sub_labels | ({} if self.signed else self.current_lab.sub_labels)

    @property
    def blood_count(self) -> BloodCount:
        return (self.review.wbc or self.started).blood_count

    @property
    def revision(self) -> int:
        """Rises with every change that someone looking at the run must see before making their own."""
        return self.review.change_count + len(self.of(RunResumed))

    def label_of(self, cell: CellRecorded) -> str:
        return self.review.corrections.get(cell.id, cell).label

    def sub_label_of(self, cell: CellRecorded) -> str:
        return self.review.corrections.get(cell.id, cell).sub_label

    def needs_review(self, cell: CellRecorded) -> bool:
        """Flagged, and not yet seen by a person."""
        return bool(cell.review_reasons) and not (self.signed or self.review.has_seen(cell.id))

    def is_decided(self, cell: CellRecorded) -> bool:
        """Whether a person has corrected it, accepted it or signed for it."""
        signed_cells = self.review.amendments[-1].opened.cell_count if self.review.amendments else None
        return self.review.has_seen(cell.id) or cell.id <= (signed_cells or 0)

    def spare_ids(self) -> frozenset[int]:
        """Every cell past the last one counted, leukocyte or not.

        The count is the first N leukocytes by id, so a spare steps in when a reviewer removes one.
        """
        counted = 0
        for index, cell in enumerate(self.cells):
            if counted == self.target_count:
                return frozenset(each.id for each in self.cells[index:])
            counted += self.label_of(cell) in COUNTED_LABELS
        return frozenset()

    def apply(self, event: Event) -> None:
        self.events.append(event)
        self._by_kind[type(event)].append(event)
        self.last_t_s = max(self.last_t_s, event.t_s)
        match event:
            case RunStarted() | RunResumed():
                self.target_count = event.target_count
                self.ended = None
            case CellRecorded():
                if event.id != len(self.cells):
                    raise InputError(
                        f"{self.event_log.path}: cell {len(self.cells)} is missing. Restore it from a backup."
                    )
                self.leukocyte_count += self.label_of(event) in COUNTED_LABELS
                self.ended = None
            case CellsMoved():
                for cell in (self.cells[cell_id - 1] for cell_id in event.ids):
                    place = {"x_um": cell.x_um + event.dx_um, "y_um": cell.y_um + event.dy_um}
                    self.cells[cell.id - 1] = cell.model_copy(update=place)
                self.film.move(event)
            case FilmAssessed():
                self._add_film(event)
            case CellsRelabelled():
                for new in event.suggestions:
                    self.cells[new.id - 1] = self.cells[new.id - 1].model_copy(update=vars(new))
                self._count_leukocytes()
            case RunEnded():
                self.ended = event

    def _add_film(self, event: FilmAssessed) -> None:
        try:
            self.film.add(event)
        except (ValueError, IndexError) as error:
            raise InputError(
                f"{self.event_log.path}, line {len(self.events)}: damaged. Restore it from a backup."
            ) from error

    def refresh(self) -> None:
        """Catches up with the folder, at a cost that follows what was added."""
        if self.event_log.was_cut_back() or self.review_log.was_cut_back():
            self._begin()
        # Asked before and after, so that a scan that ends or resumes meanwhile does not look killed.
        was_live = is_live(self.folder)
        for event in self.event_log.read_new():
            self.apply(event)
        self.live = was_live or (self.ended is None and is_live(self.folder))
        if not self.events or not isinstance(self.events[0], RunStarted):
            raise InputError(f"{self.event_log.path}: the run never started, so there is nothing to read.")
        self.refresh_lab()
        self.refresh_review()

    def refresh_lab(self) -> None:
        try:
            self._folder_lab, self.lab_problem = load_lab(self.folder.resolve().parent), ""
        except (InputError, OSError) as error:  # the run can still be read and scanned
            self._folder_lab, self.lab_problem = None, str(error)

    def check_lab(self) -> None:
        """Raises InputError if the result would be judged without the lab's limits."""
        if self.lab_problem and not self.review.was_ever_signed:
            raise InputError(self.lab_problem)

    def refresh_review(self) -> None:
        entries = self.review_log.read_new()
        if entries and isinstance(entries[0], ReviewOpened) and entries[0].run_id != self.started.run_id:
            raise InputError(f"{self.review_log.path}: the review of another run. Put this run's own back.")
        self._apply_review(entries)

    def append_review(self, entry: Entry) -> None:
        """Callers hold `results_lock`, and have refreshed the review."""
        opening: list[Entry] = [] if self.review.entries else [ReviewOpened(run_id=self.started.run_id)]
        for each in (*opening, entry):
            self.review_log.append(each)
            self._apply_review([each])

    def _apply_review(self, entries: list[Entry]) -> None:
        for entry in entries:
            self.review.apply(respelt(entry, self.current_lab) if self.review.began_in_format_1 else entry)
        if entries:
            self._count_leukocytes()

    def _count_leukocytes(self) -> None:
        self.leukocyte_count = sum(self.label_of(cell) in COUNTED_LABELS for cell in self.cells)


def check_run_folder(folder: Path) -> None:
    if not (folder / EVENTS_FILE).is_file():
        found = f"it has no {EVENTS_FILE}" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder}: not a run, as {found}. Name the folder that the run was written to.")


def read_run(folder: Path | str) -> RunRecord:
    """Any run: finished, running or half-written."""
    check_run_folder(Path(folder))
    run = RunRecord(Path(folder))
    run.refresh()
    return run
