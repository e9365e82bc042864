"""Time `read_ratings` on a Kaggle-shaped file against pyarrow's bare read of the same three columns.

    python benchmarks/reading.py [--rows 19000000] [--repeats 3]

The targets, at 19 million rows, are at most twice pyarrow's time and under 3 GB.
"""

import argparse
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from bgg_rec.data.account import Account
from bgg_rec.data.read_ratings import read_ratings
from bgg_rec.data.simulate import simulate

SENTENCE = 'Played it twice, and the "long" game is better.\nWorth a try at the café, with four. '


def write_file(path: Path, rows: int) -> None:
    """Simulated ratings, game after game. A fifth have a comment, and a few pairs repeat."""
    rng = np.random.default_rng(0)
    repeats = rows // 5000
    data = simulate(max(rows // 46, 1), 22_000, rows - repeats)
    order = np.r_[np.arange(rows - repeats), rng.integers(rows - repeats, size=repeats)]
    ratings = data.ratings.iloc[rng.permutation(order)].sort_values("game", kind="stable")
    names = pa.array([f"{rng.bytes(2).hex()}_{user}" for user in range(ratings["user"].max() + 1)])
    comments = pa.array([SENTENCE * n for n in (1, 2, 3, 4)] + [None] * 16)
    table = pa.table(
        {
            "": np.arange(rows),
            "user": pa.DictionaryArray.from_arrays(ratings["user"].to_numpy(), names),
            "rating": ratings["rating"].to_numpy(),
            "comment": pa.DictionaryArray.from_arrays(rng.integers(len(comments), size=rows), comments),
            "ID": ratings["game"].to_numpy(),
            "name": pa.DictionaryArray.from_arrays(
                data.games.index.get_indexer(ratings["game"]), pa.array(data.games["title"].tolist())
            ),
        }
    )
    csv.write_csv(table, path)


def bare_read(path: Path, types: dict | None = None) -> pa.Table:
    return csv.read_csv(
        path,
        parse_options=csv.ParseOptions(newlines_in_values=True),
        convert_options=csv.ConvertOptions(include_columns=["user", "ID", "rating"], column_types=types),
    )


def typed_read(path: Path) -> pa.Table:
    """A harder mark: told the types, pyarrow need not keep the text while it infers them."""
    return bare_read(path, {"user": pa.string(), "ID": pa.int64(), "rating": pa.float64()})


def our_read(path: Path):
    return read_ratings(path, account=Account())


READERS = {"pyarrow": bare_read, "pyarrow, typed": typed_read, "read_ratings": our_read}


def measure(reader, path: Path) -> tuple[float, float, float]:
    """Seconds, CPU seconds and the process's peak memory in GB."""
    start, cpu = time.perf_counter(), time.process_time()
    reader(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, time.process_time() - cpu, peak / 1e9


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=19_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="runs of each reader; the fastest counts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "reviews.csv"
        in_new_process(write_file, path, options.rows)
        print(f"{options.rows:,} rows, {path.stat().st_size / 1e9:.2f} GB")
        runs = [
            [in_new_process(measure, reader, path) for reader in READERS.values()]
            for _ in range(options.repeats)
        ]
    best = dict(zip(READERS, map(min, zip(*runs, strict=True)), strict=True))
    for name, (seconds, cpu, memory) in best.items():
        ratio = seconds / best["pyarrow"][0]
        print(f"{name:<15}{seconds:6.2f} s {ratio:5.2f}x {cpu:6.2f} CPU s {memory:5.2f} GB")


if __name__ == "__main__":
    main()
