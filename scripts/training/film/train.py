"""Trains the film's networks on one core: python scripts/training/film/train.py ../shared/data"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from colour_lessons import ColourLessons, InclusionLessons, SmallThingLessons
from form_lessons import FormLessons
from marked_fields import read_fields
from simulated_fields import simulated_close_ups, simulated_fields

SHIPPED_FOLDER = Path(__file__).resolve().parents[3] / "analysis" / "film"
BATCH = 96
STEPS = {FormLessons: 23_000, InclusionLessons: 10_000, SmallThingLessons: 9000}


def fit(lessons: FormLessons | ColourLessons, steps: int, rate: float = 0.006) -> None:
    model = lessons.model.train().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
    losses = []
    for step in range(1, steps + 1):
        examples = zip(*(lessons.example() for _ in range(BATCH)), strict=True)
        windows, targets = (torch.from_numpy(np.array(part, np.float32)) for part in examples)
        with torch.autocast("cpu", torch.bfloat16):
            answers = model(windows.permute(0, 3, 1, 2))
        loss = lessons.loss(answers.float(), targets)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 5)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 1000 == 0:
            print(f"{lessons.name}, step {step}: loss {np.mean(losses[-1000:]):.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds fields/")
    parser.add_argument("--only", choices=[kind.name for kind in STEPS])
    parser.add_argument("--out", type=Path, default=SHIPPED_FOLDER, help="a folder")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    fields = read_fields(arguments.data) + simulated_fields(rng) + simulated_close_ups(rng)
    for kind, steps in STEPS.items():
        if arguments.only in (None, kind.name):
            lessons = kind(fields, rng)
            fit(lessons, steps)
            lessons.model.export(arguments.out / f"{kind.name}.onnx")


if __name__ == "__main__":
    main()
