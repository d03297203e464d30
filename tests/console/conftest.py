import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

Bench = runpy.run_path(str(Path(__file__).parents[1] / "record" / "conftest.py"))["Bench"]

LABELS = ["neutrophil"] * 6 + ["lymphocyte?", "lymphocyte", "blast", "monocyte", "eosinophil", "neutrophil"]
QUICK = """name: Quick
hardware: sim-bench
count: 6
search: tile
area: {x_mm: [45, 46], y_mm: [12, 13]}
simulation: {leukocytes_per_mm2: 100, clock: hardware}
"""


class Console:
    """`smearscan console` in a process of its own."""

    def __init__(self, runs):
        self.runs = runs
        command = [sys.executable, "-m", "smearscan.instrument.cli", "console", str(runs), "--port", "0"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.url = re.search(r"http\S+", self.process.stdout.readline())[0]
        self.http = httpx.Client(base_url=f"{self.url}api/", timeout=120, trust_env=False)

    def record(self, name, labels=LABELS, film=None, **options):
        """Ten cells and two spares, of which 7 and 9 are flagged."""
        bench = Bench(self.runs / name)
        with bench.create(**{"sample": name, **options}) as sitting:
            bench.add(sitting, labels)
            if film is not None:
                bench.add_film(sitting, **film)
            sitting.recorder.keep_field(bench.frame, 0.4, t_s=1, x_um=0, y_um=0, found_px=[(80, 60)])
            sitting.finish(20, "complete")
        return bench.folder

    def add_protocol(self, name, simulation):
        path = self.runs / "protocols" / name
        path.write_text(QUICK.replace("clock: hardware", f"clock: hardware, {simulation}"), encoding="utf-8")
        return path

    def restart(self):
        self.close()
        self.__init__(self.runs)

    def close(self):
        self.http.close()
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


def lab_folder(runs):
    (runs / "protocols").mkdir(parents=True)
    (runs / "protocols" / "quick.yaml").write_text(QUICK, encoding="utf-8")
    (runs / "protocols" / "long.yaml").write_text(QUICK.replace("count: 6", "count: 90"), encoding="utf-8")
    (runs / "lab.yaml").write_text(
        "ranges: {neutrophil: [2, 7]}\nsub_labels: {band: neutrophil}", encoding="utf-8"
    )
    return runs


@pytest.fixture(scope="session")
def console(tmp_path_factory):
    console = Console(lab_folder(tmp_path_factory.mktemp("console") / "Läufe"))
    yield console
    console.close()


@pytest.fixture
def own_console(tmp_path):
    console = Console(lab_folder(tmp_path / "runs"))
    yield console
    console.close()


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser, console):
    context = browser.new_context(base_url=console.url, viewport={"width": 1366, "height": 768})
    context.add_init_script("if (location.host) localStorage.operator ??= 'Reviewer 1'")
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))
    yield context.new_page()
    context.close()
    console.http.post("microscope/stop")
    assert not [
        error for error in errors if error.name != "Error"
    ]  # a plain Error is a message for the operator
