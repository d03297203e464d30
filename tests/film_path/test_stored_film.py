import shutil
from pathlib import Path

import numpy as np
import pytest

from smearscan.analysis.errors import InputError
from smearscan.analysis.film.findings import SHAPES, FieldFindings, Platelet, RedCell
from smearscan.analysis.methods.base import Method
from smearscan.analysis.record import film_pictures
from smearscan.analysis.record.events import CellsMoved
from smearscan.analysis.record.film_keeper import AssessedField, FilmKeeper
from smearscan.analysis.record.film_rows import STORED_SHAPES
from smearscan.analysis.record.recorder import RunRecorder, started_event
from smearscan.analysis.record.run import read_run
from smearscan.analysis.results.report.page import rebuild_results

IMAGE = np.random.default_rng(0).integers(0, 255, (200, 300, 3), np.uint8)


class NoMethod(Method):
    name, model_hash, known_labels = "none", "0", ()
    recognise = segment = None


@pytest.fixture
def recorder(folder):
    started = started_event(name="", sample="", origin="simulator", target_count=1, method=NoMethod())
    recorder = RunRecorder.create(folder, started)
    yield recorder
    recorder.close()


def field_of(cells, platelets=()):
    return AssessedField.of(IMAGE, 0.5, FieldFindings(list(cells), list(platelets), 15_000, None))


def red_cell(shape="normal", inclusion_chance=0.0):
    return RedCell(20.5, 30.25, 7.5, False, shape, 0.9, 0.33, inclusion_chance)


def test_a_field_reads_back_and_moves_with_its_cell(recorder, folder):
    assert set(STORED_SHAPES) == {None, *SHAPES}
    keeper = FilmKeeper(recorder)
    keeper.keep(field_of([red_cell()]), t_s=0)
    field = field_of([red_cell("teardrop", 0.75)], [Platelet(5, 6, 9, clump=True)])
    keeper.keep(field, t_s=0, cell_id=7, first_pixel_um=(100, 200), pixel_steps_um=((0, 0.5), (-0.5, 0)))
    film = read_run(folder).film
    [cell], [clump] = film.candidates(), film.fields[1].platelets()
    assert (cell.id, cell.field, cell.shape, cell.pallor, cell.diameter_um) == (2, 2, "teardrop", 0.33, 7.5)
    assert clump.clump and (folder / clump.image).is_file() and (folder / cell.image).is_file()
    film.move(CellsMoved(t_s=0, ids=(7,), dx_um=40, dy_um=0))
    assert film.fields[1].row_places_um(film.fields[1].red_cell_rows).tolist() == [[124.875, 210.25]]


def test_pictures_are_bounded_and_the_likeliest_candidates_keep_theirs(recorder, folder, monkeypatch):
    monkeypatch.setattr(film_pictures, "MOST_MONOLAYER_BYTES", 100_000)
    monkeypatch.setattr(film_pictures, "CLOSE_UPS_OF_CANDIDATES", 10)
    chances = np.random.default_rng(1).uniform(0.9, 1, (2, 50, 4))
    for sitting in chances:
        keeper = FilmKeeper(recorder)
        for row in sitting:
            keeper.keep(field_of([red_cell("burr"), *(red_cell("normal", chance) for chance in row)]), t_s=0)
    assert sum(path.stat().st_size for path in folder.glob("film/field-*")) < 170_000
    assert len(list(folder.glob("film/red-cell-*"))) < film_pictures.CLOSE_UPS_OF_A_KIND + 70
    assert all(cell.image for cell in recorder.run.film.candidates()[:10])


def test_damaged_rows_are_refused_with_their_line(recorder, folder):
    packed = FilmKeeper(recorder).keep(field_of([red_cell()]), t_s=0).event.red_cells
    log = folder / "events.jsonl"
    log.write_text(log.read_text("utf-8").replace(packed, packed[4:]), "utf-8")
    with pytest.raises(InputError, match="line 2: damaged"):
        read_run(folder)


def test_an_earlier_format_reads_as_not_assessed(folder, written):
    shutil.copytree(Path(__file__).parents[1] / "record" / "format_1_run", folder)
    rebuild_results(folder)
    result, rows = written()
    assert (result["red_cells"], result["platelets"], rows) == (None, None, [])
    assert "counted leukocytes only" in result["film_not_assessed"]["platelets"]
