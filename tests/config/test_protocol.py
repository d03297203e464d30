import pytest
from hypothesis import given
from hypothesis import strategies as st

from smearscan.analysis.errors import InputError
from smearscan.instrument.config.profile import BUILT_IN_FOLDER
from smearscan.instrument.scan.plan import load_plan

CLEAN = """\
name: Frotis de José
hardware: sim-bench
count: 200
search: tile
area: {x_mm: [45, 49.5], y_mm: [5, 20]}
simulation:
  seed: 7
  reversed: true
  mix: {neutrophil: 3, blast: 1}
  faults: [{kind: camera_dead, at_s: 20}]
"""


@pytest.fixture
def load(tmp_path):
    def load_text(content):
        path = tmp_path / "protocolo é.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_plan(path)

    return load_text


def test_only_hardware_is_required(load):
    plan = load("hardware: sim-bench")
    assert (plan.protocol.count, plan.protocol.area, plan.protocol.method) == (100, None, "network")


@pytest.mark.parametrize(
    ("rig", "search"), [("sim-bench", "sweep"), ("sim-budget", "sweep"), ("sim-turret", "survey")]
)
def test_auto_is_the_fastest_search(load, rig, search):
    assert load(f"hardware: {rig}").search == search


def test_auto_tiles_on_a_stage_that_cannot_sweep(load, edited_profile):
    profile = edited_profile("sim-bench", {"stage.position_reads_per_s": 0})
    assert load(f"hardware: '{profile}'").search == "tile"
    with pytest.raises(InputError, match=r"line 2: `search` cannot be sweep .*position_reads_per_s"):
        load(f"hardware: '{profile}'\nsearch: sweep")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n").encode(),
        f"---\n# a title\n{CLEAN}...\n".encode(),
        CLEAN.replace("200", '"200"').replace("49.5", "'49.5'").replace("true", "Yes").encode(),
        CLEAN.replace("tile", "TILE")
        .replace("sim-bench", "Sim-Bench")
        .replace("camera_dead", "Camera_Dead")
        .encode(),
        CLEAN.replace("count", "Count").replace("neutrophil", "Neutrophil").encode(),
        CLEAN.replace("200", "0200").encode(),
        f"{CLEAN}method:\n".encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, saved):
    clean = load(CLEAN).protocol
    assert (clean.name, clean.count, clean.area.x_mm) == ("Frotis de José", 200, (45, 49.5))
    assert load(saved).protocol == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"line 1: `hardware` is missing"),
        ("hardware: sim-bench\ncuont: 5", r"line 2: `cuont` is not a known key. Did you mean `count`\?"),
        ("hardware: sim-bench\ncount: 5\nCOUNT: 6", r"line 3: `count` is already set on line 2"),
        ("hardware: sim-bench\ncount: 0", r"line 2: `count` should be greater than or equal to 1"),
        ("hardware: sim-bench\ncount: yes", r"line 2: `count` should be a whole number, not 'yes'"),
        ("hardware: sim-bench\nmax_minutes: 2,5", r"line 2: `max_minutes` .*point for decimals"),
        ("hardware: sim-bench\nmax_minutes: nan", r"line 2: `max_minutes` should be a finite number"),
        ("hardware: sim-bench\nsearch: fast", r"line 2: `search` should be 'auto', 'tile'"),
        ("hardware: sim-bench\nsearch: survey", r"line 2: `search` cannot be survey .*turret"),
        ("hardware: sim-bench\nmethod: cnn", r"line 2: `method` should be network, gram-schmidt"),
        ("hardware: sim-bnch", r"line 1: `hardware` .*sim-bench, sim-budget, sim-turret"),
        ("hardware:sim-bench", r"line 1: .*space after each colon"),
        ("hardware: sim-bench\nsimulation:\n\tseed: 1", r"line 3: .*spaces, not tabs"),
        ('hardware: "C:\\Users\\lab\\rig.yaml"', r"line 1: .*single quotes"),
        (
            "hardware: sim-bench\narea:\n  x_mm: [49, 45]\n  y_mm: [5, 20]",
            r"line 3: `area.x_mm` should run from",
        ),
        (
            "hardware: sim-bench\narea:\n  x_mm: [45, 49]\n  y_mm: [5, 30]",
            r"line 4: `area.y_mm` leaves the stage",
        ),
        (
            "hardware: sim-bench\nsimulation:\n  mix: {neutro: 1}",
            r"line 3: `simulation.mix.neutro` should be",
        ),
        (
            "hardware: sim-bench\nsimulation:\n  cells: nowhere",
            r"line 3: `simulation.cells` .*does not exist",
        ),
        ("hardware: sim-bench\nsimulation:\n  sead: 1", r"line 3: .*Did you mean `seed`"),
        (
            "hardware: sim-bench\nsimulation:\n  red_cell_shapes: {Target: 80, burr: 30}",
            r"line 2: `simulation` has 110% of red cells",
        ),
        ("hardware: " + "[" * 5000, "nested more than"),
        ("hardware:\N{NO-BREAK SPACE}sim-bench\ncount: 5", "no-break spaces"),
        ("hardware: &a [*a]", "aliases expand too far"),
        ("#" * 200_000, "not a settings file"),
        ("name: José".encode("cp1252"), "Save it again as UTF-8"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_errors_name_the_file_the_line_and_the_mend(load, text, message):
    with pytest.raises(InputError, match=message) as raised:
        load(text)
    assert "protocolo é.yaml" in str(raised.value)


@given(st.text("hardwe: -[]{}&*!|>'\"\n\t#?%,1.", max_size=40))
def test_no_text_gives_anything_but_a_clear_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzzed.yaml"
    path.write_text(text, encoding="utf-8")
    with pytest.raises(InputError):
        load_plan(path)


def test_paths_start_at_the_protocols_folder(load, tmp_path):
    (tmp_path / "mes cellules" / "a").mkdir(parents=True)
    plan = load("hardware: sim-bench\nsimulation:\n  cells: mes cellules\\a")
    assert plan.protocol.simulation.cells == (tmp_path / "mes cellules" / "a").resolve()


@pytest.mark.parametrize(
    "path", sorted((BUILT_IN_FOLDER / "protocols").glob("*.yaml")), ids=lambda path: path.name
)
def test_the_example_protocols_load(path):
    assert load_plan(path).protocol.count == 100


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bench": None}, "no taught Z limit.*smearscan calibrate"),
        ({"calibration": None}, "no calibration.*smearscan calibrate"),
        (
            {"bench.z_toward_slide": "decreasing"},
            r"our rig.yaml, line \d+: `bench` should have .* decreasing order",
        ),
        ({"simulator.xy.sped_mm_s": 3}, r"our rig.yaml, line \d+: `simulator.xy.sped_mm_s`.*`speed_mm_s`"),
        ({"camera.driver": "micro-manager"}, "Add `micro_manager"),
    ],
)
def test_a_profile_that_cannot_scan_says_why(load, edited_profile, changes, message):
    with pytest.raises(InputError, match=message):
        load(f"hardware: '{edited_profile('sim-bench', changes)}'")
