"""What a review's decisions on red cells and platelets add up to."""

from dataclasses import dataclass, field

from smearscan.analysis.record.review_entries import (
    CandidatesJudged,
    FilmChange,
    FilmGraded,
    FilmPlace,
    Grade,
    PlateletCount,
    PlateletMarked,
    PlateletsConfirmed,
    Verdict,
)


@dataclass
class FilmDecisions:
    grades: dict[str, Grade] = field(default_factory=dict)  # by finding
    removed_platelets: set[FilmPlace] = field(default_factory=set)
    added_platelets: dict[tuple[int, tuple[int, int]], PlateletMarked] = field(default_factory=dict)
    platelets: PlateletCount | None = None  # as confirmed
    verdicts: dict[FilmPlace, Verdict] = field(default_factory=dict)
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
                for place in change.places:
                    if change.verdict:
                        self.verdicts[place] = change.verdict
                    else:
                        self.verdicts.pop(place, None)

    def _mark(self, mark: PlateletMarked) -> None:
        self.platelets = None
        if isinstance(mark.which, int):
            change = self.removed_platelets.discard if mark.counts else self.removed_platelets.add
            change((mark.field_index, mark.which))
        elif mark.counts:
            self.added_platelets[mark.field_index, mark.which] = mark
        else:
            self.added_platelets.pop((mark.field_index, mark.which), None)
