"""Run sections of the benchmark, and store each in benchmarks/results.json for the performance page.

    python benchmarks/run.py budgets races "searches/*/cornac-bpr"

A name chooses every section under it, and * stands for any text. With no name, all the sections run, which
takes about three hours. It needs Linux. The Python peers are installed into .peers on first use, one of them
with the command python3.12. The sections under `pca` need R with missMDA, and `explorer` Chromium.
"""

import argparse
import compileall
import json
import os
import platform
import re
import tempfile
import time
import traceback
from datetime import date
from pathlib import Path
from typing import Any

import accuracy
import pca_races
import races
import searches
import shapes
from budgets import budgets, explorer
from measure import HERE, in_new_process, whole_process
from newcomers import newcomers
from released import released, released_site
from results import RESULTS, is_under
from scale import other_models, read_dump, scale

SINGLE_SECTIONS = [
    newcomers,
    budgets,
    explorer,
    released,
    read_dump,
    scale,
    other_models,
    released_site,
]
SECTIONS = {
    **accuracy.SECTIONS,
    **searches.SECTIONS,
    **races.SECTIONS,
    **pca_races.SECTIONS,
    **{section.__name__: section for section in SINGLE_SECTIONS},
    **shapes.SECTIONS,
}
# These would hold a library to one thread, or to slower instructions than the processor has.
UNSET = [
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "NUMBA_NUM_THREADS",
]
IDLE_LOAD = 0.1  # the cores count as idle if other programs used less than this share of one


def others_seconds() -> float:
    """The machine's processor time so far, less that of this process and its finished children."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    own = os.times()
    own_seconds = own.user + own.system + own.children_user + own.children_system
    return (user + nice + system) / os.sysconf("SC_CLK_TCK") - own_seconds


def package_commit() -> str:
    """The last commit that changed the package, with a plus sign if it has been edited since."""
    git, package = ["git", "-C", HERE.parent], ["--", "bgg_rec"]
    commit = whole_process(*git, "log", "-1", "--format=%h", *package)[1].strip()
    return f"{commit}+" if whole_process(*git, "status", "--porcelain", *package)[1] else commit


def machine() -> dict[str, Any]:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "cores": len(os.sched_getaffinity(0)),
        "processor": processor[1] if processor else platform.machine(),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
    }


def rows_of(name: str) -> list[dict[str, Any]]:
    rows = []
    for row in SECTIONS[name]():
        rows.append(
            {key: float(f"{value:.5g}") if isinstance(value, float) else value for key, value in row.items()}
        )
        print(name, rows[-1], flush=True)
    return rows


def run_section(name: str) -> dict[str, Any]:
    """The section's rows, and the conditions in which they were measured."""
    commit, start, others = package_commit(), time.perf_counter(), others_seconds()
    rows = in_new_process(rows_of, name)
    seconds = time.perf_counter() - start
    load = max(others_seconds() - others, 0) / seconds
    run = {
        "date": str(date.today()),
        "commit": commit,
        "idle": load < IDLE_LOAD,
        "other_load": round(load, 2),
    }
    return {"run": run | {"seconds": round(seconds)} | machine(), "rows": rows}


def store_section(name: str, output: Path) -> bool:
    """Run a section and store it beside the others. A failure is printed, and later sections still run."""
    try:
        section = run_section(name)
    except Exception:
        traceback.print_exc()
        return False
    print(name, section["run"], flush=True)
    results = (json.loads(output.read_text()) if output.exists() else {}) | {name: section}
    output.write_text(
        json.dumps({name: results[name] for name in SECTIONS if name in results}, indent=1) + "\n"
    )
    return True


def main() -> None:
    listing = "\n".join(f"  {name}" for name in SECTIONS)
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"sections:\n{listing}", formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("sections", nargs="*", default=["*"])
    parser.add_argument("--peers", type=Path, default=HERE.parent / ".peers", help="the peers' environments")
    parser.add_argument("--rscript", default="Rscript", help="the command that runs R")
    parser.add_argument(
        "--scratch", type=Path, help="a folder that keeps the tables and replicas between runs"
    )
    parser.add_argument("--output", type=Path, default=RESULTS)
    options = parser.parse_args()
    chosen = []
    for pattern in options.sections:
        if not (names := [name for name in SECTIONS if is_under(name, pattern)]):
            parser.error(f"there is no section {pattern}. --help lists them.")
        chosen += names

    for variable in UNSET:
        os.environ.pop(variable, None)
    compileall.compile_dir(HERE.parent / "bgg_rec", quiet=1)  # as pip does when it installs
    with tempfile.TemporaryDirectory() as folder:
        scratch = options.scratch or Path(folder)
        scratch.mkdir(parents=True, exist_ok=True)
        os.environ.update(
            BGG_REC_SCRATCH=str(scratch.resolve()),
            BGG_REC_PEERS=str(options.peers),
            BGG_REC_RSCRIPT=options.rscript,
            TQDM_DISABLE="1",
        )
        failed = [name for name in dict.fromkeys(chosen) if not store_section(name, options.output)]
    if failed:
        raise SystemExit(f"These sections failed, and were not stored: {', '.join(failed)}")


if __name__ == "__main__":
    main()
