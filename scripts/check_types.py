"""Run mypy on the source, copied into the layout that it has when installed.

mypy cannot follow the import hook of an editable install.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ("analysis", "hw_profiles", "instrument", "simulators")


def main() -> int:
    with tempfile.TemporaryDirectory() as tree:
        for package in PACKAGES:
            shutil.copytree(
                ROOT / package,
                Path(tree, "smearscan", package),
                ignore=shutil.ignore_patterns("__pycache__", "*.onnx"),
            )
        options = ["--config-file", ROOT / "pyproject.toml", "--cache-dir", ROOT / ".mypy_cache"]
        return subprocess.call([sys.executable, "-m", "mypy", *options, "-p", "smearscan"], cwd=tree)


if __name__ == "__main__":
    sys.exit(main())
