"""What a review's decisions on red cells and platelets add up to."""

from dataclasses import dataclass, field

from smearscan.analysis.record.review_entries import (
    CandidatesJudged,
    FilmChange,
    FilmGraded,
    Grade,
    PlateletCount,
    PlateletMarked,
    PlateletsConfirmed,
    Verdict,
)


@dataclass
class FilmDecisions:
    grades: dict[str, Grade] = field(default_factory=dict)  # by finding
    removed_platelets: set[int] = field(default_factory=set)
    added_platelets: dict[tuple[int, tuple[int, int]], PlateletMarked] = field(default_factory=dict)
    platelets: PlateletCount | None = None  # as confirmed
    verdicts: dict[int, Verdict] = field(default_factory=dict)  # by red cell id
    looked_at: int = 0  # red cells, at the latest verdict
    candidates: int = 0

    def enact(self, change: FilmChange) -> None:
        match change:
            case FilmGraded():
                self.grades = {key: each for key, each in (self.grades | change.grades).items() if each}
            case PlateletMarked():
                self._mark(change)
            case PlateletsConfirmed():
                self.platelets = change.count
            case CandidatesJudged():
                self.looked_at, self.candidates = change.looked_at, change.candidates
                for cell_id in change.red_cell_ids:
                    if change.verdict:
                        self.verdicts[cell_id] = change.verdict
                    else:
                        self.verdicts.pop(cell_id, None)

    def _mark(self, mark: PlateletMarked) -> None:
        self.platelets = None
        if isinstance(mark.which, int):
            change = self.removed_platelets.discard if mark.counts else self.removed_platelets.add
            change(mark.which)
        elif mark.counts:
            self.added_platelets[mark.field, mark.which] = mark
        else:
            self.added_platelets.pop((mark.field, mark.which), None)
