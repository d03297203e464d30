"""What the entries of a review add up to."""

from copy import deepcopy
from dataclasses import dataclass, field

from smearscan.analysis.record.lab import LabSettings
from smearscan.analysis.record.review_entries import (
    AmendmentOpened,
    CellsSeen,
    CriticalTold,
    Entry,
    FieldChecked,
    LabCopied,
    Reclassified,
    RecordsLost,
    ReviewOpened,
    Signed,
    Undoable,
    Undone,
    WbcEntered,
)
from smearscan.analysis.record.review_film import FilmDecisions


@dataclass
class Amendment:
    opened: AmendmentOpened
    replaces: Signed
    corrections_before: dict[int, Reclassified]
    wbc_before: WbcEntered | None
    film_before: FilmDecisions


@dataclass
class ReviewState:
    entries: list[Entry] = field(default_factory=list)
    change_count: int = 0
    lab: LabSettings = field(default_factory=LabSettings)  # the run's copy; `RunRecord.lab` is in force
    corrections: dict[int, Reclassified] = field(default_factory=dict)  # by cell id
    wbc: WbcEntered | None = None
    film: FilmDecisions = field(default_factory=FilmDecisions)
    missed_px: dict[int, tuple[tuple[float, float], ...]] = field(default_factory=dict)  # by checked field
    signature: Signed | None = None  # None again while an amendment is open
    amendments: list[Amendment] = field(default_factory=list)
    told: list[CriticalTold] = field(default_factory=list)
    undone: dict[int, Undoable] = field(default_factory=dict)  # by the index of the `Undone` entry
    _accepted_ids: set[int] = field(default_factory=set)
    _standing: dict[int, Undoable] = field(default_factory=dict)  # by the entry's index
    _signed_index: int = -1

    @property
    def seen_ids(self) -> set[int]:
        """A reclassification that is undone does not count as a look: it may have been blind."""
        return self._accepted_ids | self.corrections.keys()

    def has_seen(self, cell_id: int) -> bool:
        return cell_id in self._accepted_ids or cell_id in self.corrections

    @property
    def began_in_format_1(self) -> bool:
        return any(
            isinstance(first, ReviewOpened) and first.format_version == 1 for first in self.entries[:1]
        )

    @property
    def was_ever_signed(self) -> bool:
        return self._signed_index >= 0

    @property
    def comment(self) -> str:
        """That of the latest signature, which stays while an amendment is open."""
        latest = self.signature or (self.amendments[-1].replaces if self.amendments else None)
        return latest.comment if latest else ""

    def undoable(self) -> dict[str, tuple[int, Undoable]]:
        """For each owner, the latest change since the last signature that still stands, with its index."""
        changes = self._standing.items()
        return {change.owner: (index, change) for index, change in changes if index > self._signed_index}

    def apply(self, entry: Entry) -> None:
        index = len(self.entries)
        self.entries.append(entry)
        # Looking at cells overwrites nothing, so it must not put another tab out of date.
        if isinstance(entry, Undoable | Undone | Signed | AmendmentOpened | CriticalTold | RecordsLost):
            self.change_count += 1
        if isinstance(entry, Undoable):
            self._standing[index] = entry
            self._enact(entry)
        match entry:
            case LabCopied():
                self.lab = entry.lab
            case CellsSeen():
                self._accepted_ids.update(entry.cell_ids)
            case Undone():
                self._undo(index, entry)
            case RecordsLost():
                self._forget(entry)
            case FieldChecked():
                self.missed_px[entry.field_index] = entry.missed_px
                self.change_count += entry.pass_percent is None  # so that stored runs keep their revision
            case CriticalTold():
                self.told.append(entry)
            case Signed():
                self.signature, self._signed_index = entry, index
            case AmendmentOpened() if self.signature:
                as_signed = dict(self.corrections), self.wbc, deepcopy(self.film)
                self.amendments.append(Amendment(entry, self.signature, *as_signed))
                self.signature = None

    def _enact(self, change: Undoable) -> None:
        if isinstance(change, Reclassified):
            self.corrections.update(dict.fromkeys(change.cell_ids, change))
        elif isinstance(change, WbcEntered):
            self.wbc = change
        else:
            self.film.enact(change)

    def _enact_afresh(self) -> None:
        self.corrections, self.wbc, self.film = {}, None, FilmDecisions()
        for change in self._standing.values():
            self._enact(change)

    def _undo(self, index: int, entry: Undone) -> None:
        target = entry.entry_index
        if target is None:
            reclassified = (at for at, change in self._standing.items() if isinstance(change, Reclassified))
            target = max(reclassified, default=-1)
        if target in self._standing:
            self.undone[index] = self._standing.pop(target)
            self._enact_afresh()

    def _forget(self, lost: RecordsLost) -> None:
        for index, change in list(self._standing.items()):
            if isinstance(change, Reclassified):
                if kept := tuple(each for each in change.cell_ids if each <= lost.cells_kept):
                    self._standing[index] = change.model_copy(update={"cell_ids": kept})
                else:
                    del self._standing[index]
        self._enact_afresh()
        self._accepted_ids = {each for each in self._accepted_ids if each <= lost.cells_kept}
        self.missed_px = {at: marks for at, marks in self.missed_px.items() if at < lost.fields_kept}
