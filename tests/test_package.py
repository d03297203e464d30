import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ("analysis", "hw_profiles", "instrument", "simulators")


def test_the_wheel_holds_every_file_of_the_four_packages(tmp_path):
    source = tmp_path / "source"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    expected = {
        f"smearscan/{path.relative_to(source).as_posix()}" for path in source.rglob("*") if path.is_file()
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "import sys, setuptools.build_meta as meta; meta.build_wheel(sys.argv[1])"
    subprocess.run([sys.executable, "-c", build, tmp_path], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == expected


def test_help_loads_no_heavy_library():
    probe = (
        "import sys, smearscan.instrument.cli.main;"
        "print(*sorted({'numpy', 'cv2', 'pydantic', 'pymmcore', 'fastapi'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", probe], encoding="utf-8").strip() == ""
