"""Reviewing one run. Each change is on disk before its call returns."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from smearscan.analysis.errors import InputError
from smearscan.analysis.labels import ALL_LABELS
from smearscan.analysis.record import review_entries as entries
from smearscan.analysis.record.blood_count import BloodCount
from smearscan.analysis.record.files import FILM_FILE, REPORT_FILE, is_live, results_lock
from smearscan.analysis.record.lab import LabSettings
from smearscan.analysis.record.losses import check_logs, check_whole, has_its_signed_result
from smearscan.analysis.record.run import RunRecord, read_run
from smearscan.analysis.results.differential import Result, result_of
from smearscan.analysis.results.film_files import write_film_table
from smearscan.analysis.results.report.gallery import MAX_PICTURES, thumbnail
from smearscan.analysis.results.report.page import render_report, write_report
from smearscan.analysis.results.result_files import write_tables
from smearscan.analysis.review import signing
from smearscan.analysis.review.field_marks import Point, changed_marks
from smearscan.analysis.review.film_changes import FilmChanges
from smearscan.analysis.review.typed_text import checked_name


class RevisionConflictError(InputError):
    """Someone else changed the run since the caller last read it."""


class Review:
    """Safe to share between threads, and to open in several processes at once.

    A change names who makes it and the `revision` that they were looking at, and returns the new revision.
    `tab` tells apart the changes of several pages, so that each undoes its own. The lab's settings, from
    `lab.yaml` unless `lab` is given, are copied into the run with each change until it is first signed.
    """

    def __init__(self, folder: Path | str, lab: LabSettings | None = None) -> None:
        self._run = read_run(folder)
        self._run.given_lab = lab
        self._using_run = threading.RLock()
        # Mends results that a kill left behind the logs. An archive that is read-only or damaged still opens.
        with suppress(OSError, InputError), self._exclusively():
            check_whole(self._run)
            if not has_its_signed_result(self._run):  # looking at an archive leaves it as it is
                self._write_tables()

    @contextmanager
    def reading(self) -> Iterator[tuple[RunRecord, Result]]:
        """The run as it stands now, which no other thread changes within the block."""
        with self._using_run:
            self._run.refresh()
            yield self._run, result_of(self._run)

    def restore_report(self) -> None:
        """Writes `report.html` if a change has removed it, holding up other changes only briefly."""
        path = self._run.folder / REPORT_FILE
        if path.exists() or is_live(self._run.folder):  # a scan writes its own when it ends
            return
        for cell in self._run.cells[:MAX_PICTURES]:
            thumbnail(self._run, cell)  # the slow part, which is remembered
        with self._exclusively():
            if not path.exists() and (result := result_of(self._run)).status != "running":
                check_whole(self._run)
                write_report(self._run, result)

    def report_html(self) -> str:
        """The current report, made from the logs: the file in a run from elsewhere could say anything."""
        with suppress(OSError):
            self.restore_report()
        with self.reading() as (run, result):
            check_whole(run)
            return render_report(run, result)

    def mark_seen(self, cell_ids: Iterable[int], *, by: str = "") -> int:
        with self._exclusively():
            unseen = [each for each in self._known(cell_ids) if not self._run.review.has_seen(each)]
            if not unseen or self._run.signed:
                return self._run.revision
            flagged = any(self._run.cells[each - 1].review_reasons for each in unseen)
            entry = entries.CellsSeen(**_stamp(by, required=False), cell_ids=tuple(unseen))
            return self._commit(entry, alters_report=flagged)

    def reclassify(
        self, cell_ids: Iterable[int], label: str, *, by: str, revision: int, tab: str = ""
    ) -> int:
        """`label` is a label or a sub-label."""
        with self._changing(revision) as run:
            if label not in (known := (*ALL_LABELS, *run.sub_labels)):
                raise InputError(f"'{label}' is not a label. Use one of {', '.join(known)}.")
            if not (ids := self._known(cell_ids)):
                raise InputError("Select the cells to reclassify.")
            ours, sub_label = (run.sub_labels[label], label) if label in run.sub_labels else (label, "")
            return self._commit(
                entries.Reclassified(**_stamp(by), tab=tab, cell_ids=ids, label=ours, sub_label=sub_label)
            )

    def undo(self, *, by: str, tab: str = "") -> int:
        """Takes back the caller's own latest change. Others' changes stand."""
        with self._changing(None) as run:
            if not (latest := run.review.undoable().get(tab or checked_name(by))):
                raise InputError("There is no change of yours to undo.")
            entry = entries.Undone(**_stamp(by), entry_index=latest[0])
            return self._commit(entry, alters_film=isinstance(latest[1], entries.FilmChange))

    def enter_blood_count(self, count: BloodCount, *, by: str, revision: int, tab: str = "") -> int:
        with self._changing(revision):
            return self._commit(entries.WbcEntered(**_stamp(by), tab=tab, **asdict(count)))

    def grade(self, grades: Mapping[str, int | None], *, by: str, revision: int, tab: str = "") -> int:
        """By finding, from 0 to 3. None goes back to "not assessed"."""
        with self._deciding_on_film(by, revision, tab) as film:
            return self._commit(film.graded(grades))

    def keep_platelet(self, platelet_id: int, counts: bool, *, by: str, revision: int, tab: str = "") -> int:
        """Removes a suggested platelet or clump from the count, or puts it back."""
        with self._deciding_on_film(by, revision, tab) as film:
            return self._commit(film.platelet_kept(platelet_id, counts), alters_film=True)

    def add_platelet(
        self,
        field: int,
        at_px: tuple[int, int],
        counts: bool = True,
        clump: bool = False,
        *,
        by: str,
        revision: int,
        tab: str = "",
    ) -> int:
        """Adds one that was missed. Without `counts`, it takes such a mark away."""
        with self._deciding_on_film(by, revision, tab) as film:
            return self._commit(film.platelet_added(field, at_px, counts, clump), alters_film=True)

    def confirm_platelets(self, confirmed: bool = True, *, by: str, revision: int, tab: str = "") -> int:
        with self._deciding_on_film(by, revision, tab) as film:
            return self._commit(film.platelets_confirmed(confirmed))

    def judge(
        self,
        cell_ids: Iterable[int],
        verdict: entries.Verdict | None,
        *,
        by: str,
        revision: int,
        tab: str = "",
    ) -> int:
        """Of candidates for parasites, or of any other red cell in which a person sees something."""
        with self._deciding_on_film(by, revision, tab) as film:
            return self._commit(film.judged(cell_ids, verdict), alters_film=True)

    def check_fields(
        self,
        field_indexes: Iterable[int],
        add_px: Sequence[Point] = (),
        remove_px: Sequence[Point] = (),
        *,
        by: str,
    ) -> None:
        """Marks kept fields as checked, and adds or removes marks on cells that the search missed.

        It overwrites nobody's marks, so it needs no revision. It tests the rig, so signed runs allow it.
        """
        with self._exclusively():
            for index in field_indexes:
                missed_px = changed_marks(self._run, index, add_px, remove_px)
                if missed_px != self._run.review.missed_px.get(index):
                    pass_percent = self._run.current_lab.location_pass_percent
                    entry = entries.FieldChecked(
                        **_stamp(by), field_index=index, missed_px=missed_px, pass_percent=pass_percent
                    )
                    self._commit(entry, alters_report=False)

    def sign(self, *, by: str, revision: int, comment: str | None = None, release_count: bool = False) -> int:
        """With no `comment`, the earlier one stays. An incomplete count needs `release_count` to be final."""
        with self._changing(revision) as run:
            revision = self._commit(signing.signature(run, by, comment, release_count))
            with suppress(OSError):  # the signature stands, and `report_html` tries again
                write_report(run, result_of(run))
            return revision

    def amend(self, reason: str, *, by: str, revision: int) -> int:
        """Opens a signed run to changes. It counts as unsigned until it is signed again."""
        with self._changing(revision, signed_too=True) as run:
            return self._commit(signing.amendment(run, by, reason))

    def note_told(self, whom: str, *, by: str, revision: int) -> int:
        """Records who was told of the critical results. It changes no figure, so signed runs allow it."""
        with self._changing(revision, signed_too=True) as run:
            return self._commit(signing.telling(run, by, whom))

    @contextmanager
    def _exclusively(self) -> Iterator[None]:
        with self._using_run, results_lock(self._run.folder):
            self._run.refresh()
            yield

    @contextmanager
    def _changing(self, revision: int | None, *, signed_too: bool = False) -> Iterator[RunRecord]:
        with self._exclusively():
            if revision not in (None, self._run.revision):
                raise RevisionConflictError(
                    "This run was changed elsewhere, so your change was not made. Look at it again."
                )
            if self._run.signed and not signed_too:
                raise InputError("The run is signed. Open an amendment, with a reason, to change it.")
            yield self._run

    @contextmanager
    def _deciding_on_film(self, by: str, revision: int, tab: str) -> Iterator[FilmChanges]:
        with self._changing(revision) as run:
            if run.live:  # what is confirmed must be what was on the screen
                raise InputError("The figures still change. Decide on them when the scan has ended.")
            yield FilmChanges(run, _stamp(by) | {"tab": tab})

    def _known(self, cell_ids: Iterable[int]) -> tuple[int, ...]:
        ids = tuple(dict.fromkeys(cell_ids))
        for cell_id in ids:
            if not 1 <= cell_id <= len(self._run.cells):
                raise InputError(f"This run has no cell {cell_id}.")
        return ids

    def _commit(self, entry: entries.Entry, *, alters_report: bool = True, alters_film: bool = False) -> int:
        run = self._run
        check_logs(run)
        run.check_lab()
        lab_is_new = run.lab != run.review.lab
        if alters_report or lab_is_new:  # first, so that no kill can leave an outdated report
            (run.folder / REPORT_FILE).unlink(missing_ok=True)
        if alters_film:
            with suppress(PermissionError):  # a spreadsheet has it open
                (run.folder / FILM_FILE).unlink(missing_ok=True)
        if lab_is_new:
            run.append_review(entries.LabCopied(**entries.stamp(), lab=run.lab))
        run.append_review(entry)
        try:
            if alters_film:
                write_film_table(run)
            self._write_tables()
        except OSError as error:
            raise InputError(
                f"The change is saved, but the result files in {run.folder} are behind it: {error.strerror}. "
                "Close any program that has them open, or free some disk space, then run `smearscan report`."
            ) from error
        return run.revision

    def _write_tables(self) -> None:
        if (result := result_of(self._run)).status != "running":  # a scan writes them when it ends
            write_tables(self._run, result)


def _stamp(by: str, *, required: bool = True) -> dict[str, Any]:
    return entries.stamp(checked_name(by, required=required))
