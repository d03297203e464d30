"""From a place in a frame to a recorded cell, alike for a scan and for saved fields."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from smearscan.analysis.errors import InputError
from smearscan.analysis.images.files import read_image
from smearscan.analysis.images.pixels import Image, crop_cell
from smearscan.analysis.methods.base import Method, Recognition
from smearscan.analysis.methods.measurements import measure, outline_px
from smearscan.analysis.record import pictures
from smearscan.analysis.record.events import CellRecorded, CellsRelabelled, FlagRaised, Suggestion
from smearscan.analysis.record.parts import RecentCells
from smearscan.analysis.record.recorder import RunRecorder
from smearscan.analysis.record.wording import ABNORMAL_LABELS, name_of

PART_OF_A_CELL = "part of the cell beside it"


class CellCounter:
    """Recognises and measures cells, and hands them to the recorder. Any thread may call it."""

    def __init__(self, recorder: RunRecorder, method: Method) -> None:
        """The method first learns the slide's stain from the cells that the run already has."""
        self.recorder = recorder
        self._run = run = recorder.run
        self._method = method
        self._recent = RecentCells()
        self._recognitions: dict[int, Recognition] = {}  # by cell id
        self._relabelled_count = 0
        self._using_method = threading.Lock()
        if method.model_hash != run.started.model_hash:
            raise InputError(
                f"{run.folder}: began with another version of the '{run.started.method}' model, and a count "
                "cannot mix two. Put that model back, or scan the slide again."
            )
        for cell, image in self._stored_pictures():
            method.observe([image], cell.recognised_at_um_per_px)
        for cell, image in self._stored_pictures():
            [again] = method.recognise([image], cell.recognised_at_um_per_px)
            # The picture has been through JPEG, which must not be what changes a label.
            recorded = {name: getattr(cell, name) for name in Suggestion.model_fields if name != "id"}
            self._recognitions[cell.id] = replace(again, **recorded)

    def add_cell(
        self,
        frame: Image,
        x_px: float,
        y_px: float,
        um_per_px: float,
        *,
        t_s: float,
        x_um: float,
        y_um: float,
        z_um: float | None,
        source: str = "",
        review_reasons: Sequence[str] = (),
        radius_um: float = math.inf,
        working_um_per_px: float | None = None,
    ) -> CellRecorded:
        """Recognises, measures and records the cell at a point of the frame.

        It is recognised at `working_um_per_px` if that is given. Places and sizes go by `um_per_px`.
        """
        working = working_um_per_px or um_per_px
        with self._using_method:
            image, judged = (crop_cell(frame, x_px, y_px, each) for each in (um_per_px, working))
            self._method.observe([judged], working)
            [recognition] = self._method.recognise([judged], working)
            in_working_um = (x_um * working / um_per_px, y_um * working / um_per_px)
            if not self._recent.claim(source, recognition.label, in_working_um, radius_um):
                review_reasons = (PART_OF_A_CELL, *review_reasons)
            mask = self._method.segment(image, working)
            surroundings = pictures.reduce_surroundings(frame, x_px, y_px, um_per_px)
            cell_id = len(self._run.cells) + 1
            cell = CellRecorded(
                **vars(_suggestion(cell_id, recognition, review_reasons)),
                t_s=t_s,
                x_um=x_um,
                y_um=y_um,
                z_um=z_um,
                source=source,
                capture_reasons=tuple(review_reasons),
                measurements=measure(mask, um_per_px),
                image=f"cells/{cell_id:05}.jpg",
                um_per_px=um_per_px,
                working_um_per_px=working_um_per_px,
                outline_px=outline_px(mask),
                field_image=f"fields/cell-{cell_id:05}.jpg",
                field_um_per_px=surroundings.um_per_px,
                field_px=surroundings.place(x_px, y_px),
            )
            self.recorder.keep_cell(cell, image, surroundings.image)
            self._recognitions[cell_id] = recognition
            return cell

    def relabel(self, t_s: float) -> int:
        """Labels the cells again in the light of them all, and returns `recorder.counted`, which may fall.

        What a person has decided, accepted or signed stays as it is. With no new cell it costs nothing.
        """
        with self._using_method:
            if self._relabelled_count != len(self._recognitions):
                self._relabel(t_s)
                self._relabelled_count = len(self._recognitions)
        return self.recorder.counted

    def raise_slide_flags(self, t_s: float) -> None:
        """Records what the method says of the slide as a whole, once for each run."""
        with self._using_method:
            raised = {flag.message for flag in self._run.of(FlagRaised)}
            for message in self._method.slide_flags():
                if message not in raised:
                    self.recorder.append(FlagRaised(t_s=t_s, message=message, doubts_labels=True))

    def _relabel(self, t_s: float) -> None:
        again = self._method.reconsider(list(self._recognitions.values()))
        with self.recorder.holding_review() as run:
            changed = []
            for cell_id, recognition in zip(self._recognitions, again, strict=True):
                cell = run.cells[cell_id - 1]
                if cell.capture_reasons is not None and not run.is_decided(cell):
                    suggestion = _suggestion(cell_id, recognition, cell.capture_reasons)
                    changed += [suggestion] if _differs(suggestion, cell) else []
            if changed:
                self.recorder.append(CellsRelabelled(t_s=t_s, suggestions=tuple(changed)))

    def _stored_pictures(self) -> Iterator[tuple[CellRecorded, Image]]:
        for cell in self._run.cells:
            with suppress(InputError):  # a picture lost in a power cut must not cost the run
                yield cell, read_image(self._run.folder / cell.image)


def _suggestion(cell_id: int, recognition: Recognition, capture_reasons: Sequence[str]) -> Suggestion:
    if PART_OF_A_CELL in capture_reasons:
        recognition = replace(recognition, label="artefact", sub_label="", review_reasons=())
    reasons = (*recognition.review_reasons, *capture_reasons)
    if not reasons and recognition.label in (*ABNORMAL_LABELS, "unidentified"):
        reasons = (name_of(recognition.label),)
    return Suggestion(
        id=cell_id,
        label=recognition.label,
        sub_label=recognition.sub_label,
        confidence=recognition.confidence,
        probabilities={label: round(float(p), 5) for label, p in recognition.probabilities.items()},
        review_reasons=tuple(dict.fromkeys(reasons)),
    )


def _differs(new: Suggestion, old: Suggestion) -> bool:
    return (new.label, new.sub_label, new.review_reasons) != (old.label, old.sub_label, old.review_reasons)
