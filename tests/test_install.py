"""The wheel is whole, and needs none of the tools that made it."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
REPORT = """
import sys
sys.modules.update(dict.fromkeys(["nbdev", "fastcore", "IPython", "ipywidgets", "dask", "pymysql"]))
from bgg_rec.app import cli
assert "installed" in cli.__file__
cli.main(["report", "-o", "report.html"])
"""


def test_the_wheel_writes_a_report_outside_the_checkout(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "bgg_rec", source / "bgg_rec", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ["pyproject.toml", "setup.py", "settings.ini", "MANIFEST.in", "README.md"]:
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", source], check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    assert "Requires-Dist: numba" in next(tmp_path.glob("installed/*.dist-info/METADATA")).read_text("utf-8")

    environment = os.environ | {"PYTHONPATH": str(tmp_path / "installed")}
    subprocess.run([sys.executable, "-c", REPORT], cwd=tmp_path, env=environment, check=True)
    assert "simulated" in (tmp_path / "report.html").read_text("utf-8")
