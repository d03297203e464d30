import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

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
