"""Measures the red-cell, platelet and parasite figures of docs/film-model-card.md.

python scripts/benchmarks/film.py shapes ordinary parasites simulated speed [--data ../shared/data]
"""

import argparse
from pathlib import Path

import cv2
from film_real import measure_ordinary, measure_parasites, measure_shapes
from film_simulated import measure_simulated, measure_speed

REAL = {"shapes": measure_shapes, "ordinary": measure_ordinary, "parasites": measure_parasites}
SIMULATED = {"simulated": measure_simulated, "speed": measure_speed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=[*REAL, *SIMULATED])
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[3] / "shared" / "data")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    for part in arguments.parts:
        if part in REAL:
            REAL[part](arguments.data)
        else:
            SIMULATED[part]()


if __name__ == "__main__":
    main()
