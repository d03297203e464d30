import csv
import errno
import json
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
import tifffile

from smearscan.analysis.errors import InputError
from smearscan.analysis.images.files import encode_image, pages_of
from smearscan.analysis.images.page import Page
from smearscan.analysis.methods.base import Method, Recognition
from smearscan.analysis.record import pictures
from smearscan.analysis.record.run import read_run
from smearscan.analysis.saved_fields.counting import analyze_fields, resume_fields
from smearscan.analysis.saved_fields.film_check import read_film
from smearscan.analysis.saved_fields.margins import without_white_margins
from smearscan.analysis.saved_fields.reading import MOST_WORKERS, map_pages
from smearscan.analysis.saved_fields.watching import Watcher


class AllLymphocytes(Method):
    name, model_hash, known_labels = "plain", "0", ("lymphocyte",)

    def recognise(self, cells, um_per_px):
        return [Recognition("lymphocyte", 1.0, {"lymphocyte": 1.0}) for _ in cells]

    def segment(self, cell, um_per_px):
        return np.zeros(cell.shape[:2], np.uint8)


@pytest.fixture
def fields(tmp_path, film):
    folder = tmp_path / "lame é [1]"
    folder.mkdir()
    for name, drawn in {
        "a.png": film().lymphocyte(120, 20).neutrophil(40, 80),
        "b.JPG": film(seed=1),
        "c.tif": film(seed=2).lymphocyte(2, 50),
    }.items():
        (folder / name).write_bytes(encode_image(drawn.photograph(), name[1:].lower()))
    (folder / "notes.txt").write_text("no image", encoding="utf-8")
    return folder


def analyze(fields, out, um_per_px=0.2, **options):
    return analyze_fields([fields], um_per_px, out, AllLymphocytes(), **options)


def resume(out, count=None):
    return resume_fields(out, count, method=AllLymphocytes())


def saved(folder, images):
    folder.mkdir(exist_ok=True)
    for name, image in images.items():
        (folder / name).write_bytes(encode_image(np.ascontiguousarray(image), ".png"))
    return folder


def sources(out):
    return [Path(cell.source).name for cell in read_run(out).cells]


def halved(image):
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def test_the_command_writes_a_run_folder_and_names_an_unreadable_file(smearscan, fields, tmp_path):
    (fields / "b broken.png").write_bytes(b"half a file")
    out = tmp_path / "run"
    done = smearscan("analyze", fields, "--um-per-px", 0.2, "--out", out, "--sample", "S-1", "--wbc", 7.5)
    assert f'To review and sign: smearscan console "{out.parent}"' in done.stdout
    assert done.returncode == 0, done.stderr
    assert "b broken.png" in done.stderr
    result = json.loads((out / "result.json").read_text(encoding="utf-8"))
    assert (result["status"], result["sample"]) == ("complete", "S-1")
    assert (result["wbc_e9_per_l"], result["um_per_px"], result["um_per_px_from"]) == (
        7.5,
        0.2,
        "--um-per-px",
    )
    assert any("b broken.png" in flag for flag in result["flags"])
    with (out / "cells.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["source"] for row in rows] == [str(fields / name) for name in ("a.png", "a.png", "c.tif")]
    places = np.array([(float(row["x_um"]), float(row["y_um"])) for row in rows])
    assert places == pytest.approx(np.array([(120, 20), (40, 80), (2, 50)]), abs=2)
    assert rows[2]["needs_review"] == "true"
    assert (out / "report.html").is_file()


def test_the_command_ends_with_3_when_short_and_never_overwrites(smearscan, fields, tmp_path):
    arguments = ("analyze", fields, "--um-per-px", 0.2, "--out", tmp_path / "run", "--count", 100)
    assert smearscan(*arguments).returncode == 3
    before = (tmp_path / "run" / "events.jsonl").read_bytes()
    again = smearscan(*arguments)
    assert again.returncode == 2
    assert "already exists" in again.stderr
    assert (tmp_path / "run" / "events.jsonl").read_bytes() == before


def test_a_cut_cell_is_counted_and_flagged(fields, tmp_path):
    assert analyze(fields, tmp_path / "run").counted == 3
    reasons = [cell.review_reasons for cell in read_run(tmp_path / "run").cells]
    assert reasons == [(), (), ("cut by the edge",)]


@pytest.mark.parametrize(
    ("wanted", "status", "counted"), [(1, "complete", 1), (3, "complete", 3), (4, "short", 3)]
)
def test_the_count_is_the_first_cells(fields, tmp_path, wanted, status, counted):
    result = analyze(fields, tmp_path / "run", count=wanted)
    assert (result.status, result.counted_ids) == (status, set(range(1, counted + 1)))


def test_fields_with_no_leukocytes_end_short(fields, tmp_path):
    assert analyze(fields / "b.JPG", tmp_path / "run").status == "short"


def stopping_when(holds):
    watcher = Watcher(on_progress=lambda progress: holds(progress) and watcher.stop.set())
    return watcher


def test_ctrl_c_keeps_what_was_counted(fields, tmp_path):
    watcher = stopping_when(lambda progress: progress.leukocytes_recorded == 2)
    analyze(fields, tmp_path / "run", watcher=watcher)
    result = json.loads((tmp_path / "run" / "result.json").read_text(encoding="utf-8"))
    assert (result["status"], result["counted"]) == ("stopped", 2)
    resumed = resume(tmp_path / "run")
    assert (resumed.status, resumed.counted) == ("complete", 3)


@pytest.mark.parametrize(("step", "at"), [("fields_read", 1), ("leukocytes_recorded", 1)])
def test_a_stop_changes_neither_the_cells_nor_their_order(film, tmp_path, step, at):
    """One picture is blurred at its left and the other at its right; two cells lie in each half."""
    drawn = film(200, 110).lymphocyte(30, 20).neutrophil(160, 45).neutrophil(45, 65).lymphocyte(170, 88)
    sharp, blurred = drawn.photograph(), drawn.photograph(blur_um=0.5)
    copies = {
        "1.png": np.hstack([blurred[:, :500], sharp[:, 500:]]),
        "2.png": np.hstack([sharp[:, :500], blurred[:, 500:]])[::-1],
    }
    folder = saved(tmp_path / "fields", copies)
    analyze(folder, tmp_path / "whole")
    watcher = stopping_when(lambda progress: getattr(progress, step) == at)
    assert analyze(folder, tmp_path / "resumed", watcher=watcher).status == "stopped"
    resume(tmp_path / "resumed")
    whole, resumed = (
        [(cell.source, cell.x_um, cell.y_um) for cell in read_run(tmp_path / name).cells]
        for name in ("whole", "resumed")
    )
    assert sorted(sources(tmp_path / "whole")) == ["1.png", "1.png", "2.png", "2.png"]
    assert resumed == whole


def test_an_earlier_run_among_the_fields_is_not_counted_again(fields):
    assert [analyze(fields, fields / name).counted for name in ("first", "second")] == [3, 3]


@pytest.mark.parametrize(
    ("um_per_px", "complaint"),
    [(0.05, "red cells would be"), (0.45, "red cells would be"), (2, "too coarse"), (np.nan, "pixel size")],
)
def test_a_wrong_pixel_size_is_refused_before_anything_is_written(fields, tmp_path, um_per_px, complaint):
    with pytest.raises(InputError, match=complaint):
        analyze(fields, tmp_path / "run", um_per_px)
    assert not (tmp_path / "run").exists()


def test_only_grey_images_is_bad_input(film, tmp_path):
    grey = cv2.cvtColor(film().lymphocyte(50, 50).photograph(), cv2.COLOR_RGB2GRAY)
    (tmp_path / "grey.png").write_bytes(encode_image(grey, ".png"))
    with pytest.raises(InputError, match=r"grey\.png: a grey image"):
        analyze(tmp_path, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_reading_stays_only_a_few_files_ahead(fields):
    taken, [page] = count(), pages_of(fields / "b.JPG")
    search = map_pages(Page.read, (page for _ in zip(range(1000), taken, strict=False)))
    for _ in range(5):
        next(search)
    search.close()
    assert next(taken) <= 5 + 3 * MOST_WORKERS


@pytest.mark.parametrize(("x_um", "y_um", "counted"), [(-1, 50, 0), (0.5, 0.5, 0), (4, 50, 1)])
def test_a_cell_counts_only_if_its_centre_and_most_of_it_show(film, tmp_path, x_um, y_um, counted):
    saved(tmp_path, {"a.png": film().neutrophil(x_um, y_um).photograph()})
    analyze(tmp_path, tmp_path / "run")
    assert len(sources(tmp_path / "run")) == counted


def turned(image, degrees):
    turning = cv2.getRotationMatrix2D((400, 275), degrees, 1)
    return cv2.warpAffine(image, turning, (800, 550), borderValue=(230, 225, 215))


@pytest.mark.parametrize(
    "copy",
    [np.copy, np.fliplr, np.rot90, lambda image: turned(image, 33), lambda image: image[150:, 320:] // 2],
    ids=["same", "mirrored", "on its side", "turned", "cropped and dim"],
)
def test_a_copy_is_counted_once_and_another_place_is_not_taken_for_one(film, tmp_path, copy):
    first, other = (film(seed=seed).neutrophil(80, 50).photograph() for seed in (0, 1))
    saved(tmp_path, {"1.png": first, "2.png": other, "3.png": copy(first)})
    assert analyze(tmp_path, tmp_path / "run").counted == 2
    assert "2.png" in sources(tmp_path / "run")
    [repeat] = csv.DictReader((tmp_path / "run" / "repeats.csv").read_text(encoding="utf-8").splitlines())
    assert repeat["id"] == "1"


def test_overlapping_neighbours_give_each_cell_once_and_whole(film, tmp_path):
    whole = (
        film(260).lymphocyte(30, 30).neutrophil(125, 30).neutrophil(146, 75).lymphocyte(230, 60).photograph()
    )
    saved(tmp_path, {"left.png": whole[:, :750], "right.png": whole[:, 550:]})
    assert analyze(tmp_path, tmp_path / "run").counted == 4
    assert not any(cell.review_reasons for cell in read_run(tmp_path / "run").cells)


@pytest.mark.parametrize("wanted", [None, 1])
def test_the_sharpest_plane_of_a_stack_is_kept(film, tmp_path, wanted):
    drawn = film().lymphocyte(120, 20).neutrophil(40, 80)
    planes = [drawn.photograph(blur_um=blur_um) for blur_um in (0.9, 0.5, 0.2, 0.5)]
    tifffile.imwrite(tmp_path / "z.ome.tif", np.stack(planes))
    analyze(tmp_path, tmp_path / "run", count=wanted)
    assert sources(tmp_path / "run") == ["z.ome.tif [page 3]"] * 2


def test_a_real_focus_stack_gives_its_two_cells_from_the_best_planes(data, tmp_path):
    analyze(data / "zstack", tmp_path / "run", 0.13)
    first, second = sources(tmp_path / "run")
    assert {first, second} <= {"5.jpg", "6.jpg"}


@pytest.mark.parametrize("given", [0.2, None])
def test_fields_saved_at_half_size_are_read_at_their_own_scale(film, tmp_path, given):
    one, two = (film(seed=seed).neutrophil(80, 50).photograph() for seed in (0, 1))
    saved(
        tmp_path,
        {"1.png": one, "2.png": halved(two), "3.png": halved(one), "4.png": film(seed=2).photograph()},
    )
    result = analyze(tmp_path, tmp_path / "run", given)
    full, half = read_run(tmp_path / "run").cells
    assert sources(tmp_path / "run") == ["1.png", "2.png"]
    assert half.um_per_px == pytest.approx(2 * full.um_per_px)
    assert full.um_per_px == pytest.approx(0.2, rel=0.12)
    assert any("2.png and 1 more" in flag for flag in result.flags)


@pytest.mark.parametrize(
    ("px_per_cm", "given", "origin", "queried"),
    [
        (50_000, None, "the file", False),
        (300 / 2.54, None, "the red cells", False),
        (100_000, None, "the red cells", True),
        (100_000, 0.2, "--um-per-px", True),
    ],
)
def test_the_pixel_size_and_where_it_came_from(film, tmp_path, px_per_cm, given, origin, queried):
    image = film().neutrophil(80, 50).photograph()
    tifffile.imwrite(tmp_path / "a.tif", image, resolution=(px_per_cm,) * 2, resolutionunit="centimeter")
    said = []
    result = analyze(tmp_path, tmp_path / "run", given, watcher=Watcher(say=said.append))
    assert read_run(tmp_path / "run").cells[0].um_per_px == pytest.approx(0.2, rel=0.12)
    assert said[0].endswith(f"from {origin}.")
    assert any("the file says 0.1" in flag for flag in result.flags) == queried


@pytest.mark.parametrize("shrink", [1, 2])
def test_a_field_that_the_ruler_cannot_measure_is_told_reduced_or_cropped(
    film, tmp_path, monkeypatch, shrink
):
    one, two = (film(seed=seed).neutrophil(40, 25).photograph() for seed in (0, 1))
    saved(tmp_path, {"1.png": one, "2.png": halved(two) if shrink == 2 else two[:275, :400]})
    for module in ("pixel_sizes", "film_check"):
        monkeypatch.setattr(f"smearscan.analysis.saved_fields.{module}.red_cell_diameter_px", lambda _: None)
    analyze(tmp_path, tmp_path / "run")
    assert [cell.um_per_px for cell in read_run(tmp_path / "run").cells] == [0.2, 0.2 * shrink]


@pytest.mark.parametrize(("given", "queried"), [(0.15, True), (0.18, False), (0.24, False), (0.28, True)])
def test_a_pixel_size_that_only_abnormal_red_cells_would_fit_is_queried(fields, tmp_path, given, queried):
    flags = analyze(fields, tmp_path / "run", given).flags
    assert any("the pixel size is nearer 0.2" in flag for flag in flags) == queried


@pytest.mark.parametrize("margins_px", [(90, 90, 90, 90), (0, 80, 0, 0)], ids=["all round", "a caption"])
def test_a_white_margin_is_an_edge_and_not_glass(film, tmp_path, margins_px):
    field = (
        film().neutrophil(80, 50).neutrophil(30, 106).neutrophil(130, 111).photograph(lamp=(170, 200, 180))
    )
    framed = cv2.copyMakeBorder(field, *margins_px, cv2.BORDER_CONSTANT, value=(255,) * 3)
    cv2.putText(framed, "S-1042", (20, len(framed) - 20), 0, 1, (0, 0, 0), 2)
    assert read_film(*pages_of(saved(tmp_path, {"a.png": framed}) / "a.png"))[-1].max() == 0
    analyze(tmp_path, tmp_path / "run")
    assert [cell.review_reasons for cell in read_run(tmp_path / "run").cells] == [(), ("cut by the edge",)]


def test_a_wide_dark_rim_does_not_hide_the_pixel_size(film, tmp_path):
    field = film(44, 44).lymphocyte(22, 22).photograph()
    saved(tmp_path, {"a.png": np.pad(field, ((200, 200), (200, 200), (0, 0)), constant_values=6)})
    analyze(tmp_path, tmp_path / "run", None)
    assert read_run(tmp_path / "run").cells[0].um_per_px == pytest.approx(0.2, rel=0.12)


@pytest.mark.parametrize("red_cells", [True, False])
def test_overexposed_glass_is_no_margin(film, red_cells):
    field = film(30, 30, red_cells).neutrophil(15, 15).photograph(lamp=(290,) * 3)
    assert np.array_equal(without_white_margins(field), field)


def test_a_field_from_another_objective_is_read_at_its_own_scale(film, tmp_path):
    weaker = halved(film(320, 220, seed=3).neutrophil(200, 100).photograph())
    saved(tmp_path, {f"{n}.png": film(seed=n).photograph() for n in range(3)} | {"weaker.png": weaker})
    result = analyze(tmp_path, tmp_path / "run")
    [cell] = read_run(tmp_path / "run").cells
    assert (cell.x_um, cell.y_um) == pytest.approx((200, 100), rel=0.08)
    assert any("weaker.png: read at" in flag for flag in result.flags)


@pytest.mark.parametrize("given", [0.2, None])
@pytest.mark.parametrize("subject", ["astronaut", "coffee", "immunohistochemistry"])
def test_a_picture_that_is_no_blood_film_is_refused(tmp_path, subject, given):
    saved(tmp_path, {"holiday.png": getattr(skimage.data, subject)()})
    with pytest.raises(InputError, match=r"holiday\.png: not a stained blood film"):
        analyze(tmp_path, tmp_path / "run", given)
    assert not (tmp_path / "run").exists()


def tissue(seed):
    """Eosin-pink fibres and gaps, strewn with nuclei."""
    random = np.random.default_rng(seed)
    grain, gaps = (cv2.GaussianBlur(random.normal(size=(550, 800)), (0, 0), px) for px in (3 + 4 * seed, 25))
    eosin = 0.5 * (1 + 0.2 * grain / grain.std()) * (gaps < (2 - seed / 2) * gaps.std())
    nuclei = np.zeros_like(eosin)
    for x, y, turn in random.integers(800, size=(80, 3)).tolist():
        cv2.ellipse(nuclei, (x, y), (22, 14), turn, 0, 360, 1, -1)
    density = eosin[..., None] * (0.1, 0.9, 0.35) + nuclei[..., None] * (0.7, 1, 0.3)
    return cv2.GaussianBlur(240 * np.exp(-density), (0, 0), 1.5).astype(np.uint8)


@pytest.mark.parametrize(("seed", "given"), [(0, 0.2), (1, 0.1), (2, 0.3)])
def test_a_tissue_section_is_refused_though_it_has_a_films_colours(tmp_path, seed, given):
    with pytest.raises(InputError, match=r"skin\.png: not a stained blood film"):
        analyze(saved(tmp_path, {"skin.png": tissue(seed)}), tmp_path / "run", given)
    assert not (tmp_path / "run").exists()


def test_a_tissue_section_among_fields_is_left_out(fields, tmp_path):
    result = analyze(saved(fields, {"skin.png": tissue(1)}), tmp_path / "run")
    assert result.counted == 3
    assert any("skin.png: not a stained blood film" in flag for flag in result.flags)


def test_nuclei_on_bare_glass_are_no_blood_film(film, tmp_path):
    saved(tmp_path, {"a.png": film(red_cells=False).lymphocyte(30, 30).neutrophil(90, 60).photograph()})
    with pytest.raises(InputError, match="not a stained blood film"):
        analyze(tmp_path, tmp_path / "run")


class Watchful(AllLymphocytes):
    def __init__(self):
        self.seen = []

    def observe(self, cells, um_per_px):
        self.seen += [(cell.tobytes(), um_per_px) for cell in cells]


def test_a_rough_pixel_size_changes_sizes_and_not_what_is_recognised(fields, tmp_path):
    methods = {given: Watchful() for given in (0.15, 0.2, 0.25)}
    for given, method in methods.items():
        analyze_fields([fields], given, tmp_path / str(given), method)
        first = read_run(tmp_path / str(given)).cells[0]
        assert (first.um_per_px, first.x_um) == pytest.approx((given, 600 * given), rel=0.02)
    assert len(methods[0.2].seen) == 3
    assert methods[0.15].seen == methods[0.2].seen == methods[0.25].seen
    resumed = Watchful()
    resume_fields(tmp_path / "0.15", 4, method=resumed)
    assert [scale for _, scale in resumed.seen] == [scale for _, scale in methods[0.2].seen]


def test_among_fields_a_stray_picture_is_left_out_and_bare_glass_is_not(fields, film, tmp_path):
    saved(fields, {"cat.png": skimage.data.chelsea(), "glass.png": film(red_cells=False).photograph()})
    result = analyze(fields, tmp_path / "run")
    [flag] = result.flags
    assert (result.counted, "cat.png: not a stained blood film" in flag) == (3, True)


def test_nuclei_that_the_locator_passes_over_raise_a_flag(ten_cells, tmp_path, monkeypatch):
    assert analyze(ten_cells, tmp_path / "found").flags == ()
    monkeypatch.setattr("smearscan.analysis.saved_fields.searching.locate_cells", lambda *_: [])
    [flag] = analyze(ten_cells, tmp_path / "missed").flags
    assert flag.startswith("10 things")


def test_a_makers_own_format_is_named(fields, tmp_path):
    (fields / "d.czi").touch()
    assert any("d.czi" in flag for flag in analyze(fields, tmp_path / "run").flags)


@pytest.fixture
def ten_cells(tmp_path, film):
    # Drawn red cells lie on a grid, so cells at one place would look like copies of each other.
    drawn = {
        f"img{n}.png": film(90, 70, seed=n).lymphocyte(30 + 3 * n, 35).photograph() for n in range(1, 11)
    }
    return saved(tmp_path / "fields", drawn)


def test_a_count_keeps_spares_and_can_be_extended_from_any_folder(ten_cells, film, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    out = tmp_path / "run"
    result = analyze(Path("fields"), out, count=2)
    assert (result.counted_ids, result.spare_ids) == ({1, 2}, {3, 4, 5})
    assert resume(out, 4).counted == 4
    monkeypatch.chdir(out)
    assert (resume(out, 11).status, sources(out)) == ("short", [f"img{n}.png" for n in range(1, 11)])
    saved(ten_cells, {"added.png": film(90, 70, seed=11).lymphocyte(45, 35).photograph()})
    assert (resume(out).status, sources(out)[10:]) == ("complete", ["added.png"])
    with pytest.raises(InputError, match="at least 11"):
        resume(out, 5)
    (ten_cells / "img1.png").rename(ten_cells / "renamed.png")
    with pytest.raises(InputError, match=r"img1\.png: no longer there"):
        resume(out, 12)


def test_a_full_count_leaves_later_fields_unread(ten_cells, tmp_path, monkeypatch):
    monkeypatch.setattr("smearscan.analysis.saved_fields.field_count.LOOK_AHEAD_FIELDS", 2)
    steps = []
    analyze(ten_cells, tmp_path / "run", count=1, watcher=Watcher(on_progress=steps.append))
    assert (steps[-1].fields_read, steps[-1].leukocytes_recorded) == (6, 4)


def test_a_full_disk_ends_the_run_and_it_can_be_resumed(ten_cells, tmp_path, monkeypatch):
    def save_two(path, image, save=pictures.save_cell):
        if path.stem == "00003":
            raise OSError(errno.ENOSPC, "No space left on device")
        save(path, image)

    with monkeypatch.context() as patch:
        patch.setattr(pictures, "save_cell", save_two)
        result = analyze(ten_cells, tmp_path / "run")
    assert (result.status, result.counted) == ("failed", 2)
    assert "Free some space" in result.reason
    assert resume(tmp_path / "run").counted == 10


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
def test_sigterm_leaves_a_result_that_the_command_resumes(smearscan, film, tmp_path):
    folder = saved(tmp_path / "fields", {"0.png": film().neutrophil(80, 50).photograph()})
    for number in range(1, 60):
        (folder / f"{number}.png").hardlink_to(folder / "0.png")
    command = [sys.executable, "-m", "smearscan.instrument.cli", "analyze", folder, "--out", tmp_path / "run"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert b"Pixel size" in process.stderr.readline()
        process.send_signal(signal.SIGTERM)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert json.loads((tmp_path / "run" / "result.json").read_bytes())["status"] == "stopped"
    assert "To go on" not in smearscan("resume", tmp_path / "run").stdout
    assert len(sources(tmp_path / "run")) == 1
