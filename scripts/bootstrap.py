"""Sets the project up in .venv, then runs the demo or the tests. Needs only Python 3.14.

python scripts/bootstrap.py demo [options of smearscan demo]
python scripts/bootstrap.py test [options of pytest]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {
    "demo": (".", ["smearscan.instrument.cli", "demo"]),
    "test": (".[test]", ["pytest", "--numprocesses", "auto", "--maxprocesses", "4", "--dist", "worksteal"]),
}


def main() -> int:
    if sys.version_info < (3, 14):  # noqa: UP036
        sys.exit("smearscan needs Python 3.14.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    requirement, command = TASKS[sys.argv[1]]
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True)
    print("Installing into .venv", file=sys.stderr, flush=True)
    if sys.argv[1] == "test":  # its workers fill the cores already
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--editable", requirement]
    return subprocess.call(install, cwd=ROOT) or subprocess.call(
        [PYTHON, "-m", *command, *sys.argv[2:]], cwd=ROOT
    )


if __name__ == "__main__":
    sys.exit(main())
