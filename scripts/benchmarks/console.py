"""Times the console in Chromium: `screens` (each screen, small and large) or `watch` (a watched scan).

It needs Linux. CPU times are the server's and the page's main thread's, so other work on the
computer lengthens only the elapsed times.
"""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from smearscan.analysis.record.events import Event, FieldKept, FilmAssessed, RunEnded
from smearscan.analysis.record.run import read_run
from smearscan.analysis.results.report.page import rebuild_results
from smearscan.instrument import api

SIZES = {"10 cells, 10 runs": (10, 10), "1,000 cells, 5,000 runs": (1000, 5000)}
PICTURED_FIELDS = 20  # about as many as a scan keeps
PROTOCOL = """hardware: sim-bench
count: {count}
search: tile
area: {{x_mm: [45, 46], y_mm: [12, 13]}}
simulation: {{leukocytes_per_mm2: 100, clock: {clock}}}
"""
# Each screen's address, and what is there once it has been drawn.
SCREENS = {
    "runs": "tbody tr",
    "start": "tbody tr",
    "microscope": ".bench",
    "location": ".page h1",
    "setup": ".setup",
    "lab": ".lab",
    "run/long/review": ".tile img",
    "run/long/scan": ".newest .tile",
    "run/long/red-cells": ".viewer image[href]",
    "run/long/platelets": ".viewer .ring",
    "run/long/parasites": ".headline",
    "run/long/fields": ".searched-field",
    "run/long/report": ".paper iframe",
}
CHANGE_KEYS = {"review": "t", "red-cells": "1"}
UNTIL_DRAWN = """async (selector) => {
  const frame = () => new Promise((resolve) => setTimeout(resolve, 10));
  const framed = () => document.querySelector("iframe")?.contentDocument;
  while (!document.querySelector(selector)) await frame();
  while (framed() && !(framed().readyState === "complete" && framed().querySelector("main"))) await frame();
  const first = [...document.querySelectorAll("main img, main image[href]")].slice(0, 12);
  const sources = first.map((each) => each.src ?? each.href.baseVal);
  await Promise.all(sources.map((src) => Object.assign(new Image(), { src }).decode()));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
}"""


@contextmanager
def console(runs: Path) -> Iterator[tuple[Page, int]]:
    command = [sys.executable, "-m", "smearscan.instrument.cli", "console", str(runs), "--port", "0"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            assert server.stdout
            [url] = re.findall(r"http\S+", server.stdout.readline())
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(base_url=url, viewport={"width": 1366, "height": 768})
            page.set_default_timeout(120_000)
            yield page, server.pid
        finally:
            [peak_kb] = re.findall(rb"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_bytes())
            server.terminate()
            print(f"The server's peak memory: {int(peak_kb) / 1024:.0f} MB")


def make_long_run(short: Path, folder: Path, cell_count: int) -> None:
    """A short run's cells and their frames of film over and over, each cell with a picture of its own."""
    run = read_run(short)
    shutil.copytree(short, folder)
    films = [each for each in run.of(FilmAssessed) if each.pictures]
    events: list[Event] = [run.started.model_copy(update={"target_count": cell_count}), *run.of(FieldKept)]
    for number in range(1, cell_count + 1):
        cell, film = run.cells[number % len(run.cells)], films[number % len(films)]
        shutil.copy(short / cell.image, folder / (image := f"cells/{number:05}.jpg"))
        pictures = film.pictures if number <= PICTURED_FIELDS else ()
        no_ids = {
            "red_cell_images": {},
            "platelet_images": {},
            "replaced_red_cells": (),
            "replaced_platelets": (),
        }
        events.append(cell.model_copy(update={"id": number, "image": image}))
        events.append(film.model_copy(update={"pictures": pictures, **no_ids}))
    events.append(RunEnded(t_s=run.last_t_s, status="complete", reason=""))
    (folder / "events.jsonl").write_text(
        "".join(f"{each.model_dump_json()}\n" for each in events), encoding="utf-8"
    )
    rebuild_results(folder)


def cpu_s(pid: int) -> float:
    user_ticks, system_ticks = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[11:13]
    return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")


class Meter:
    def __init__(self, page: Page, server_pid: int) -> None:
        self._server_pid, self._browser = server_pid, page.context.new_cdp_session(page)
        self._browser.send("Performance.enable", {"timeDomain": "threadTicks"})
        self.heap_mb = 0.0

    def _clocks_s(self) -> list[float]:
        page = {
            each["name"]: each["value"] for each in self._browser.send("Performance.getMetrics")["metrics"]
        }
        self.heap_mb = max(self.heap_mb, page["JSHeapUsedSize"] / 2**20)
        return [cpu_s(self._server_pid), page["TaskDuration"], time.perf_counter()]

    def show(self, name: str, work: Callable[[], object], times: int = 1) -> None:
        taken_s = []
        for _ in range(times):
            before_s = self._clocks_s()
            work()
            taken_s.append([now - then for now, then in zip(self._clocks_s(), before_s, strict=True)])
        print(
            f"{name:28}" + "".join(f"{statistics.median(each):12.2f}" for each in zip(*taken_s, strict=True))
        )


def open_screen(page: Page, address: str) -> None:
    page.evaluate(
        "(hash) => { document.querySelector('main').replaceChildren(); location.hash = hash; }",
        f"#/{address}",
    )
    page.evaluate(UNTIL_DRAWN, SCREENS[address])


def change(page: Page, tab: str) -> None:
    with page.expect_response(
        lambda response: response.request.method == "POST" and "/seen" not in response.url
    ):
        if tab in CHANGE_KEYS:
            page.keyboard.press(CHANGE_KEYS[tab])
        else:  # adds a platelet, or takes that mark away
            page.click(".viewer > svg")
    page.evaluate(UNTIL_DRAWN, "main")


def time_screens(scratch: Path) -> None:
    (scratch / "few.yaml").write_text(PROTOCOL.format(count=6, clock="hardware"), encoding="utf-8")
    short = api.run_protocol(scratch / "few.yaml", scratch / "short").folder
    summary = json.loads((short / "result.json").read_bytes())
    for title, (cell_count, run_count) in SIZES.items():
        runs = scratch / str(run_count)
        make_long_run(short, runs / "long", cell_count)
        for number in range(run_count):
            (runs / f"run-{number}").mkdir()
            (runs / f"run-{number}" / "result.json").write_text(
                json.dumps(summary | {"sample": f"S-{number}"}), encoding="utf-8"
            )
        print(f"\n{title:28}{'server CPU':>12}{'page CPU':>12}{'elapsed, s':>12}")
        with console(runs) as (page, server_pid):
            page.goto("#/lab")
            page.fill("#operator", "Reviewer 1")
            page.request.get("api/runs")  # waits until the server has read them all
            print(f"{'starting':28}{cpu_s(server_pid):12.2f}")
            meter = Meter(page, server_pid)
            meter.show("searching the runs", partial(page.request.get, "api/runs?sample=S-1"), 5)
            for address in SCREENS:
                meter.show(address, partial(open_screen, page, address))
            meter.show(
                "a run's poll", partial(page.request.get, f"api/runs/long?known_cells={cell_count}"), 5
            )
            for tab in (*CHANGE_KEYS, "platelets"):
                open_screen(page, f"run/long/{tab}")
                page.keyboard.press("ArrowRight")
                meter.show(f"a change in {tab}", partial(change, page, tab), 5)
            print(f"The page's largest script heap: {meter.heap_mb:.0f} MB")


def time_watching(runs: Path) -> None:
    (runs / "protocols").mkdir()
    (runs / "protocols" / "timed.yaml").write_text(PROTOCOL.format(count=20, clock="real"), encoding="utf-8")
    seconds: dict[bool, list[float]] = {False: [], True: []}
    with console(runs) as (page, _):
        for watched in (False, True, True, False):
            name = page.request.post(
                "api/microscope/scan", data={"protocol": "timed.yaml", "sample": "S"}
            ).json()["run"]
            page.goto(f"#/run/{name}/scan" if watched else "about:blank")
            while not (runs / name / "report.html").exists():
                page.wait_for_timeout(500)
            page.goto("about:blank")
            page.wait_for_timeout(1000)
            seconds[watched].append(round(api.read_run(runs / name).result.seconds, 1))
    slower_percent = 100 * (sum(seconds[True]) / sum(seconds[False]) - 1)
    print(f"Unwatched {seconds[False]} s, watched {seconds[True]} s: {slower_percent:+.1f}%")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("screens", "watch"):
        with tempfile.TemporaryDirectory() as scratch:
            {"screens": time_screens, "watch": time_watching}[part](Path(scratch))
