import csv
import json

import pytest


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "résultat 1"


@pytest.fixture
def written(folder):
    """`result.json` and the rows of `film.csv`."""

    def read():
        with (folder / "film.csv").open(encoding="utf-8", newline="") as file:
            return json.loads((folder / "result.json").read_text("utf-8")), list(csv.DictReader(file))

    return read
