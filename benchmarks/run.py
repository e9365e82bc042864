"""Run the benchmarks, and write benchmarks/results.json, which the performance page shows.

    python benchmarks/run.py TABLES [--only speed budgets] [--rscript "micromamba run -n r Rscript"]

TABLES is a folder of elite.csv.gz, guild.csv.gz and bgg25.csv.gz, with the columns user, game, rating and
fold. The Python peers are installed into .peers on first use. R needs the package missMDA.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
from datetime import date
from pathlib import Path

from budgets import budgets
from races import accuracy, speed
from reading import reading
from scale import scale
from shapes import shapes

HERE = Path(__file__).resolve().parent
PARTS = {part.__name__: part for part in [speed, accuracy, budgets, reading, scale, shapes]}


def peers_python(folder: Path) -> Path:
    python = folder.absolute() / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([python, "-m", "pip", "install", "-qr", HERE / "peers.txt"], check=True)
    return python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--peers", type=Path, default=HERE.parent / ".peers", help="the peers' environment")
    parser.add_argument("--rscript", default="Rscript", help="the command that runs R")
    parser.add_argument("--processor", default=platform.machine(), help="its name, for the page")
    parser.add_argument("--output", type=Path, default=HERE / "results.json")
    options = parser.parse_args()

    os.environ.update(BGG_REC_TABLES=str(options.tables), BGG_REC_RSCRIPT=options.rscript, TQDM_DISABLE="1")
    if {"speed", "accuracy"} & set(options.only):
        os.environ["BGG_REC_PEERS"] = str(peers_python(options.peers))
    results = json.loads(options.output.read_text()) if options.output.exists() else {}
    results["machine"] = {
        "date": str(date.today()),
        "cores": os.cpu_count(),
        "processor": options.processor,
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
    }
    for name in options.only:
        results[name] = []
        for row in PARTS[name]():
            row = {
                key: float(f"{value:.5g}") if isinstance(value, float) else value
                for key, value in row.items()
            }
            print(name, row, flush=True)
            results[name].append(row)
        options.output.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
