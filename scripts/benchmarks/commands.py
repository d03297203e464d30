"""Times every command and the Python API, in processor time and peak memory. It needs Linux.

python scripts/benchmarks/commands.py small [RUN]     # 10 cells, 10 runs
python scripts/benchmarks/commands.py large [RUN]     # 1,000 cells, 2,000 runs of 100

RUN is a finished `smearscan demo`, whose cells and record are the input. Without it, one is made.
Each row is a process of its own, so it includes starting up, and a scan includes drawing its frames.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from console import make_long_run

from smearscan.analysis.record.run import read_run

SMEARSCAN = ("-m", "smearscan.instrument.cli")
API = "from smearscan.instrument import api; api."
PROTOCOL = """hardware: sim-bench
count: 5
area: {x_mm: [45, 46], y_mm: [12, 13]}
simulation: {leukocytes_per_mm2: 100, clock: hardware}
"""
# A child's peak memory starts at its parent's, so a bare Python starts each job.
METER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""
NORMAL_PERCENT = {"neutrophil": 60, "lymphocyte": 30, "monocyte": 6, "eosinophil": 3, "basophil": 1}


def measure(job: str) -> None:
    """`job` is a command's arguments, or a call that begins with `api.`."""
    words = ("-c", API + job.removeprefix("api.")) if job.startswith("api.") else (*SMEARSCAN, *job.split())
    command = [sys.executable, "-c", METER, sys.executable, *words]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    if done.returncode:
        sys.exit(f"{job} failed:\n{done.stderr}")
    cpu_s, peak_kb = map(float, done.stdout.split())
    print(f"{cpu_s:7.1f} s{peak_kb / 1024:7.0f} MB  {job}", flush=True)


def copy_cells(demo: Path, count: int) -> None:
    """Each further copy is shifted by a pixel, since the network looks only once at equal images."""
    run = read_run(demo)
    cells = [cell for cell in run.cells if cell.label in ("neutrophil", "lymphocyte")]
    for number, cell in enumerate(islice(cycle(cells), count)):
        Path("cells", cell.label).mkdir(parents=True, exist_ok=True)
        image = np.roll(cv2.imread(str(demo / cell.image)), number // len(cells), axis=0)
        cv2.imwrite(f"cells/{cell.label}/{number}.jpg", image)


def copy_runs(demo: Path, count: int) -> None:
    """The demo's record as two scans of each of many samples, and a manual count of each sample."""
    started, rest = (demo / "events.jsonl").read_bytes().split(b"\n", 1)
    for number in range(count):
        own = json.loads(started) | {"sample": f"S-{number // 2}", "run_id": str(uuid.uuid4())}
        Path("runs", str(number)).mkdir(parents=True)
        Path("runs", str(number), "events.jsonl").write_bytes(json.dumps(own).encode() + b"\n" + rest)
    shares = np.array([*NORMAL_PERCENT.values()]) / 100
    percents = np.random.default_rng(1).multinomial(200, shares, count // 2) / 2
    rows = ["sample,counted," + ",".join(NORMAL_PERCENT)]
    rows += [",".join(map(str, [f"S-{number}", 200, *each])) for number, each in enumerate(percents)]
    Path("manual.csv").write_text("\n".join(rows), encoding="utf-8")


def jobs_at_any_size(demo: Path, cell_count: int, run_count: int) -> Iterator[str]:
    copy_cells(demo, cell_count)
    yield "classify cells --um-per-px 0.1 --csv labels.csv"
    make_long_run(demo, Path("run"), cell_count)
    yield from (f"export run --format {name}" for name in ("csv", "hl7", "fhir"))
    yield "report run"
    yield "api.read_run('run')"
    copy_runs(demo, run_count)
    yield "validate runs --manual manual.csv --out comparison"


def small_jobs(demo: Path) -> Iterator[str]:
    Path("count.yaml").write_text(PROTOCOL, encoding="utf-8")
    yield from ("--help", "doctor sim-bench", "run count.yaml --dry-run", "run count.yaml --out scan")
    yield from ("resume scan --count 10", "api.run_protocol('count.yaml', 'api-scan')")
    yield "api.resume_run('api-scan', count=10)"
    yield from jobs_at_any_size(demo, 10, 10)
    yield "api.classify_images('cells', um_per_px=0.1)"
    yield "evaluate cells --um-per-px 0.1"
    yield "train cells --um-per-px 0.1 --out model --keep-worse"
    Path("photos").mkdir()
    for cell in read_run(demo).cells[:10]:
        shutil.copy(demo / cell.field_image, "photos")
    yield "analyze photos --out analyzed"
    yield "api.analyze_images('photos', 'api-analyzed')"
    yield "calibrate sim-bench"


def main(size: str, given: str = "") -> None:
    demo = Path(given).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        if not given:
            measure("demo --out demo")
            demo = Path("demo").resolve()
        for job in small_jobs(demo) if size == "small" else jobs_at_any_size(demo, 1000, 2000):
            measure(job)


if __name__ == "__main__":
    if sys.argv[1:2] not in (["small"], ["large"]):
        sys.exit(__doc__)
    main(*sys.argv[1:])
