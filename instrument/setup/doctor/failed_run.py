"""Explaining how a run ended, from its folder alone."""

import math
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from smearscan.analysis.record.events import FaultNoticed
from smearscan.analysis.record.run import read_run
from smearscan.instrument.next_steps import next_step
from smearscan.instrument.scan.failed_start import FRAMES_FILE, RECORD_FILE, read_failed_start

MOST_LINES_A_STEP = 8

# For each step of a start: what it is for, and a line for each time that it was measured.
STEPS = {
    "exposure": (
        "Exposure. Bare glass should read about 225 of 255; a film far from focus reads less.",
        "{exposure_ms:g} ms gave {glass_level:.0f}",
    ),
    "unevenness": (
        "Is a film coming into focus? Its unevenness must stand 3 times above the noise, and grow as Z "
        "rises: by about 1.5 for a usual slide, and under 0.8 for one that is upside down.",
        "Z {z_um:.0f} µm, {places:.0f} places: {over_noise:.1f} times the noise, grew by "
        "{least_growth:.1f} to {most_growth:.1f}",
    ),
    "map": (
        "The film's distance, by a map from two heights. Over 20 it faces the objective, and under -20 the "
        "slide is upside down.",
        "x {x_mm:.1f}, y {y_mm:.1f} mm: {log_odds:.0f}",
    ),
    "stain": (
        "Stain along the slide. Under 1 times the least that counts, the slide is blank.",
        "darkness differs by {darkening:.1%} and tint by {tint:.1%}: {over_least:.1f} times the least",
    ),
    "approach": (
        "The approach. Unevenness should rise steeply, until contrast shows the film.",
        "Z {z_um:.0f} µm: {over_noise:.0f} times the noise, contrast {contrast:.3f}",
    ),
    "climb": ("Tries at focus.", "Z {z_um:.0f} µm: sharpness {sharpness:.1f}"),
    "film": (
        "Red cells along the film. A monolayer has few overlapped.",
        "x {x_mm:.1f} mm: {per_mm2:.0f} per mm², {overlapped:.0%} overlapped",
    ),
    "sharpness": (
        "The film at best focus. A sharpness under about -6.3 or a crispness under -1.9 means no oil, "
        "a bubble or a dirty objective.",
        "Z {z_um:.1f} µm: sharpness {sharpness:.1f}, crispness {crispness:.1f}",
    ),
    "scale": (
        "The pixel size, over the calibrated one. It should be 1; nan means that the picture was lost.",
        "{measured_over_calibrated:.3f}",
    ),
}


def explain_run(folder: Path, show: Callable[[str], None]) -> None:
    run, start = read_run(folder), read_failed_start(folder)
    status, reason = (run.ended.status, run.ended.reason) if run.ended else ("failed", "interrupted")
    show(f"{folder}: {'running' if run.live else status}{f': {reason}' if reason and not run.live else ''}")
    for fault in run.of(FaultNoticed)[-MOST_LINES_A_STEP:]:
        show(f"  At {fault.t_s:.0f} s it got over a fault. {fault.message}")
    if start:
        show(
            "\nZ, toward the slide: "
            + ", ".join(f"{name} {um:.0f} µm" for name, um in start.heights_um.items())
        )
        for step, (meaning, line) in STEPS.items():
            if measured := [figures for name, figures in start.figures if name == step][-MOST_LINES_A_STEP:]:
                show(f"\n{meaning}")
                for figures in measured:
                    known = {name: figure for name, figure in figures.items() if figure is not None}
                    show("  " + line.format_map(defaultdict(lambda: math.nan, known)))
        show(f"\n{FRAMES_FILE} has the last frames. It and {RECORD_FILE} are fit to attach to a report.")
    if not run.live and (advice := next_step(status, reason)):
        show(f"\nNext: {advice}")
