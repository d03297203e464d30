from dataclasses import replace

import cv2
import numpy as np
import pytest

from smearscan.analysis.film.findings import FieldFindings, Platelet, RedCell
from smearscan.analysis.labels import ALL_LABELS, SUB_LABELS
from smearscan.analysis.methods.base import MASK_CYTOPLASM, MASK_NUCLEUS, Method, Recognition
from smearscan.analysis.record.film_keeper import AssessedField, FilmKeeper
from smearscan.analysis.record.recorder import started_event
from smearscan.analysis.results.sitting import Sitting

UM_PER_PX = 0.4


class ScriptedMethod(Method):
    """Gives the label or sub-label that the test names next. One ending in "?" is doubtful."""

    name = "scripted"
    model_hash = "0123456789abcdef"

    def __init__(self, known_labels=ALL_LABELS, flags=()):
        self.known_labels = known_labels
        self.flags = list(flags)
        self.observed = []
        self.second_thoughts = {}  # by the number of the cell
        self.next_label = "neutrophil"

    def observe(self, cells, um_per_px):
        self.observed.extend(cells)

    def slide_flags(self):
        return self.flags

    def recognise(self, cells, um_per_px):
        label = self.next_label.rstrip("?")
        confidence, reasons = (0.5, ("low confidence",)) if "?" in self.next_label else (0.95, ())
        label, sub_label = (SUB_LABELS[label], label) if label in SUB_LABELS else (label, "")
        return [Recognition(label, confidence, {label: confidence}, reasons, sub_label) for _ in cells]

    def reconsider(self, earlier):
        return [
            replace(each, **self.second_thoughts.get(number, {})) for number, each in enumerate(earlier, 1)
        ]

    def segment(self, cell, um_per_px):
        green = cell[..., 1]
        return np.select([green < 100, green < 200], [MASK_NUCLEUS, MASK_CYTOPLASM]).astype(np.uint8)


class Bench:
    """Records runs of one drawn cell, 12 um wide with a 6 um nucleus, under any labels."""

    Method = ScriptedMethod

    def __init__(self, folder):
        self.folder = folder
        self.method = ScriptedMethod()
        self.frame = np.full((120, 160, 3), (240, 230, 235), np.uint8)
        cv2.circle(self.frame, (80, 60), 15, (200, 170, 210), -1)
        cv2.circle(self.frame, (80, 60), 7, (90, 40, 140), -1)

    def create(self, target=10, sample="S-1", origin="microscope", on_event=None, **options):
        started = started_event(
            name="Routine", sample=sample, origin=origin, target_count=target, method=self.method, **options
        )
        return Sitting.create(self.folder, started, self.method, on_event)

    def reopen(self):
        return Sitting.reopen(self.folder, self.method)

    def add(self, sitting, labels, **options):
        for label in labels:
            self.method.next_label = label
            number = len(sitting.run.cells) + 1
            place = {"x_um": 46000 + 10 * number, "y_um": 5000 + 100 * number, "z_um": -1.5}
            sitting.counter.add_cell(self.frame, 80, 60, UM_PER_PX, t_s=number, **place, **options)

    def add_film(self, sitting, platelets=100, clumps=0, candidates=3):
        """One field of 2,000 red cells on a grid, 8% target cells and 1.5% schistocytes.

        The candidates are the first red cells, the likeliest last. Platelet n lies 10 px past red cell n.
        """
        shapes = ["target"] * 160 + ["schistocyte"] * 30 + ["normal"] * 1810
        places = [(10 + 20 * (n % 50), 10 + 20 * (n // 50)) for n in range(len(shapes))]
        red_cells = [
            RedCell(x, y, 7.5, False, shape, 0.9, 0.3, 0.6 + n / 1000 if n < candidates else 0)
            for n, ((x, y), shape) in enumerate(zip(places, shapes, strict=True))
        ]
        found = [
            Platelet(x + 10, y + 10, 2.5, n >= platelets)
            for n, (x, y) in enumerate(places[: platelets + clumps])
        ]
        image = np.full((820, 1020, 3), (240, 220, 225), np.uint8)
        findings = FieldFindings(red_cells, found, image[..., 0].size * UM_PER_PX**2, None)
        FilmKeeper(sitting.recorder).keep(AssessedField.of(image, UM_PER_PX, findings), t_s=1)

    def scan(self, labels, status="complete", reason="", film=None, **options):
        with self.create(**options) as sitting:
            self.add(sitting, labels)
            if film is not None:
                self.add_film(sitting, **film)
            return sitting.finish(len(labels) + 1, status, reason)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path / "Läufe" / "run")
