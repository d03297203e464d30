import pytest
import yaml

from smearscan.instrument.scan.plan import load_plan
from smearscan.instrument.scan.session import Controls, start_scan

SMALL_AREA = {"x_mm": [44, 44.5], "y_mm": [11, 13]}


@pytest.fixture
def write_protocol(tmp_path):
    """A quick run unless told otherwise: a small, crowded area, on a clock that repeats."""

    def write(hardware="sim-bench", simulation=None, **keys):
        simulation = {"clock": "hardware", "leukocytes_per_mm2": 40, **(simulation or {})}
        protocol = {"hardware": hardware, "count": 10, "area": SMALL_AREA, "simulation": simulation, **keys}
        path = tmp_path / "protocol.yaml"
        path.write_text(yaml.safe_dump(protocol), encoding="utf-8")
        return path

    return write


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "résultat 1"


@pytest.fixture
def scan(write_protocol, folder):
    def run(*arguments, controls=None, **keys):
        return start_scan(load_plan(write_protocol(*arguments, **keys)), folder, controls=controls)

    return run


@pytest.fixture
def second_of(write_protocol, tmp_path):
    """When a run with no fault records its first event of a kind, so that a fault can be timed from it."""

    def find(kind, **keys):
        def note(event):
            if event.kind == kind:
                times_s.append(event.t_s)
                controls.stop.set()

        times_s, controls = [], Controls(on_event=note)
        start_scan(load_plan(write_protocol(**keys)), tmp_path / "rehearsal", controls=controls)
        return times_s[0]

    return find
