"""The lines of `review.jsonl`."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from smearscan.analysis.record.blood_count import BloodCount
from smearscan.analysis.record.events import Label, Record, local_now
from smearscan.analysis.record.film_findings import FindingKey
from smearscan.analysis.record.lab import LabSettings
from smearscan.analysis.record.wording import count_of

REVIEW_FORMAT_VERSION = 3

Verdict = Literal["parasite", "inclusion", "dismissed"]


class ReviewOpened(Record):
    kind: Literal["opened"] = "opened"
    format_version: int = REVIEW_FORMAT_VERSION
    run_id: str  # so that a review copied into another run's folder is noticed


class BaseEntry(Record):
    by: str
    at: datetime


class OwnedChange(BaseEntry):
    tab: str = ""  # of the console

    @property
    def owner(self) -> str:
        """Who may undo it: the tab that made it, or with no tab the person."""
        return self.tab or self.by


def stamp(by: str = "") -> dict[str, Any]:
    return {"by": by, "at": local_now()}


class LabCopied(BaseEntry):
    """The lab's settings as they stood, so that later edits to them cannot change this run's report."""

    kind: Literal["lab"] = "lab"
    lab: LabSettings


class CellsSeen(BaseEntry):
    kind: Literal["seen"] = "seen"
    cell_ids: tuple[int, ...]


class Reclassified(OwnedChange):
    kind: Literal["reclassified"] = "reclassified"
    cell_ids: tuple[int, ...]
    label: Label
    sub_label: str = ""


class Undone(BaseEntry):
    kind: Literal["undone"] = "undone"
    entry_index: int | None = None  # from 0. Format 1 has none, and means the latest reclassification


class WbcEntered(OwnedChange):
    """The counter's figures, which replace all earlier ones."""

    kind: Literal["wbc"] = "wbc"
    wbc_e9_per_l: float | None  # None clears it
    already_corrected: bool  # for nucleated red cells, by the counter
    rbc_e12_per_l: float | None = None

    @property
    def blood_count(self) -> BloodCount:
        return BloodCount(self.wbc_e9_per_l, self.already_corrected, self.rbc_e12_per_l)


class SeenShare(Record):
    """What the machine had counted when a person accepted its grade."""

    count: int
    red_cells: int


class Grade(Record):
    grade: int = Field(ge=0, le=3)  # 1 is "present" for a finding that has no degrees
    suggested: int | None = None
    share: SeenShare | None = None  # a changed grade vouches for no percentage


class FilmGraded(OwnedChange):
    kind: Literal["graded"] = "graded"
    grades: dict[FindingKey, Grade | None]  # None goes back to "not assessed"


class PlateletMarked(OwnedChange):
    """It ends any confirmation of the platelet count."""

    kind: Literal["platelet_marked"] = "platelet_marked"
    field: int  # its number
    which: int | tuple[int, int]  # the id of a suggested platelet, or the pixel of an added one
    counts: bool
    clump: bool = False


class PlateletCount(Record):
    platelets: int
    large: int
    clumps: int
    red_cells: int
    area_um2: float
    tail_fields: int = 0  # that were looked at for clumps

    def __str__(self) -> str:
        clumps = f" and {count_of(self.clumps, 'clump')}" if self.clumps else ""
        return f"{count_of(self.platelets, 'platelet')}{clumps} among {self.red_cells:,} red cells"


class PlateletsConfirmed(OwnedChange):
    """The count as it was shown. The estimate follows from it and an RBC, which may be entered later."""

    kind: Literal["platelets_confirmed"] = "platelets_confirmed"
    count: PlateletCount | None  # None goes back to "not assessed"


class CandidatesJudged(OwnedChange):
    """Red cells that may hold a parasite or another body."""

    kind: Literal["judged"] = "judged"
    red_cell_ids: tuple[int, ...]
    verdict: Verdict | None  # None leaves them unjudged again
    looked_at: int  # red cells, by the machine, at the time
    candidates: int  # among them, with any that a person picked out


class RecordsLost(BaseEntry):
    """A power cut took the scan's last cells and fields. Their review lapses, as others get their ids."""

    kind: Literal["lost"] = "lost"
    cells_kept: int
    fields_kept: int


class CriticalTold(BaseEntry):
    kind: Literal["told"] = "told"
    whom: str
    results: dict[str, str]  # what they were told, by the key of each critical result


class FieldChecked(BaseEntry):
    """All the cells that the search missed in one kept field. It replaces earlier marks on that field."""

    kind: Literal["field_checked"] = "field_checked"
    field_index: int
    missed_px: tuple[tuple[float, float], ...]
    pass_percent: float | None = None  # the lab's pass mark at the time


class Signed(BaseEntry):
    kind: Literal["signed"] = "signed"
    comment: str = ""
    # Whether an incomplete count goes out as final. Format 1 has None, and made any `analyze` final.
    releases_count: bool | None = None
    event_count: int = 0  # so that a later loss is noticed
    lost_picture_ids: tuple[int, ...] = ()


class AmendmentOpened(BaseEntry):
    """Opens a signed run to changes, until it is signed again."""

    kind: Literal["amendment"] = "amendment"
    reason: str
    # As signed, so that an extension shows. Format 1 has neither.
    cell_count: int | None = None
    counted: int | None = None


FilmChange = FilmGraded | PlateletMarked | PlateletsConfirmed | CandidatesJudged
Undoable = Reclassified | WbcEntered | FilmChange

Entry = Annotated[
    ReviewOpened
    | LabCopied
    | CellsSeen
    | Reclassified
    | Undone
    | WbcEntered
    | FilmChange
    | FieldChecked
    | RecordsLost
    | CriticalTold
    | Signed
    | AmendmentOpened,
    Field(discriminator="kind"),
]
