"""What the benchmarks share: the rating tables, clocks, and new processes."""

import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd

SETS = ["elite", "guild", "bgg25"]
logging.getLogger("bgg_rec").setLevel("ERROR")


def table_path(name: str) -> Path:
    return Path(os.environ["BGG_REC_TABLES"]) / f"{name}.csv.gz"


def split(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A benchmark table's training folds, and its fold 0."""
    ratings = pd.read_csv(table_path(name))
    held_out = ratings.pop("fold") == 0
    return ratings[~held_out], ratings[held_out]


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def peak_gigabytes() -> float:
    """The most memory that this process has held, on Linux. getrusage would count its parent's too."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e9


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


@contextmanager
def fresh_caches() -> Iterator[Path]:
    """A scratch folder. Processes started inside find no compiled code and no fitted model."""
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.dict(os.environ, NUMBA_CACHE_DIR=f"{folder}/numba", BGG_REC_CACHE=f"{folder}/cache"),
    ):
        yield Path(folder)


def command_seconds(*arguments: Any, program: str = "bgg-rec") -> float:
    """The time of one whole process."""
    command = [Path(sys.executable).with_name(program), *map(str, arguments)]
    seconds, done = timed(lambda: subprocess.run(command, capture_output=True, text=True))
    if done.returncode:
        raise RuntimeError(done.stderr)
    return seconds
