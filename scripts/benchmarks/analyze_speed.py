"""Times `smearscan analyze` on simulated 1920×1200 fields: python scripts/benchmarks/analyze_speed.py

No two fields show the same place. Start-up and the report are included.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2

from smearscan.analysis.images.files import encode_image, read_image
from smearscan.simulators.spec import RigSpec, SlideSpec
from smearscan.simulators.world import World

FIELDS_IN_A_LANE = 130


def save_fields(files: int, suffix: str, folder: Path) -> list[Path]:
    world, paths = World(RigSpec(), SlideSpec()), [folder / f"{number:05}{suffix}" for number in range(files)]
    for number, path in enumerate(paths):
        lane, step = divmod(number, FIELDS_IN_A_LANE)
        path.write_bytes(encode_image(world.render(43_100 + 200 * lane, 4200 + 125 * step), suffix))
    return paths


def decoding_ms(paths: list[Path]) -> float:
    began_s = time.process_time()
    for path in paths:
        read_image(path)
    return 1e3 * (time.process_time() - began_s) / len(paths)


def time_analyze(paths: list[Path], leukocytes_only: bool) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        fields, run = Path(scratch, "fields"), Path(scratch, "run")
        fields.mkdir()
        for path in paths:
            os.link(path, fields / path.name)
        command = [sys.executable, "-m", "smearscan.instrument.cli", "analyze", fields, "--out", run]
        options = ["--um-per-px", "0.1", *["--leukocytes-only"] * leukocytes_only]
        began_s, cost = time.perf_counter(), ""
        process = subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL)
        if sys.platform == "linux":
            _, status, usage = os.wait4(process.pid, 0)
            cost = f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU; peak {usage.ru_maxrss / 1024:.0f} MB; "
        else:
            status = process.wait()
        if status:
            sys.exit("analyze failed")
        per_s = len(paths) / (time.perf_counter() - began_s)
        megabytes = sum(each.stat().st_size for each in run.rglob("*")) / 1e6
        return f"{per_s:.0f} a second; {cost}folder {megabytes:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[20, 400], help="up to 5,000")
    parser.add_argument("--suffixes", nargs="+", default=[".jpg", ".png"])
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    for suffix in arguments.suffixes:
        with tempfile.TemporaryDirectory() as scratch:
            paths = save_fields(max(arguments.files), suffix, Path(scratch))
            print(f"{suffix}: decoding takes {decoding_ms(paths[:20]):.0f} ms of CPU a field")
            for files in arguments.files:
                for only, name in ((True, "leukocytes only"), (False, "with the film")):
                    print(f"  {files} files, {name}: {time_analyze(paths[:files], only)}", flush=True)


if __name__ == "__main__":
    main()
