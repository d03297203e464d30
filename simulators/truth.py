"""The files that say what really happened, for benchmarks and tests to judge a run by."""

from collections.abc import Iterable
from pathlib import Path


class TruthFiles:
    def __init__(self, folder: Path, cells: Iterable[tuple[str, float, float, float]]) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        lines = (f"{label},{x:.2f},{y:.2f},{z:.3f}\n" for label, x, y, z in cells)
        (folder / "truth.csv").write_text("label,x_um,y_um,z_um\n" + "".join(lines), encoding="utf-8")
        path = folder / "truth_frames.csv"
        self._frames = path.open("a", encoding="utf-8", buffering=1)
        if self._frames.tell() == 0:
            self._frames.write("t_s,z_um\n")
        earlier = path.read_text(encoding="utf-8").splitlines()[1:]
        self.last_frame_s = float(earlier[-1].split(",")[0]) if earlier else 0.0

    def add_frame(self, t_s: float, z_um: float) -> None:
        self._frames.write(f"{t_s:.6f},{z_um:.4f}\n")

    def add_collision(self, description: str) -> None:
        (self._folder / "truth_collision.txt").write_text(description + "\n", encoding="utf-8")

    def close(self) -> None:
        self._frames.close()
