import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from hypothesis import settings

from smearscan.instrument.config.profile import find_profile, load_profile
from smearscan.instrument.config.protocol import Simulation
from smearscan.instrument.devices.connection import connect
from smearscan.instrument.devices.rig import Rig

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The real images, which are not part of the project."""
    if not DATA.is_dir():
        pytest.skip("the real images are not at ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def smearscan():
    """Runs the command as a user would."""

    def run(*arguments, **options):
        return subprocess.run(
            [sys.executable, "-m", "smearscan.instrument.cli", *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, "PYTHONUTF8": "1"},
            timeout=600,
            **options,
        )

    return run


@pytest.fixture
def simulated_rig():
    """Connects a built-in rig with its lamp on, and gives the rig and the simulator's world."""
    with ExitStack() as stack:

        def connected(name="sim-bench", **simulation):
            profile = load_profile(find_profile(name))
            connection = stack.enter_context(connect(profile, Simulation(clock="hardware", **simulation)))
            rig = Rig(connection, profile)
            stack.enter_context(rig.in_use())
            return rig, connection.simulation.world

        yield connected


@pytest.fixture
def edited_profile(tmp_path):
    """Writes a lab's copy of a built-in profile. Each change is a dotted key and its value."""

    def write(name, changes):
        profile = yaml.safe_load(find_profile(name).read_bytes())
        for dotted, value in changes.items():
            *sections, key = dotted.split(".")
            section = profile
            for name_of_section in sections:
                section = section[name_of_section]
            section[key] = value
        path = tmp_path / "our rig.yaml"
        path.write_text(yaml.safe_dump(profile), encoding="utf-8")
        return str(path)

    return write
