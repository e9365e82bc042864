"""`read_ratings` on a Kaggle-shaped file, against pyarrow's bare read of the same three columns."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from measure import in_new_process, peak_gigabytes, timed
from pyarrow import csv

from bgg_rec.data.read_ratings import read_ratings
from bgg_rec.data.simulate import simulate

ROWS = 19_000_000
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


READERS = {"pyarrow, bare": bare_read, "pyarrow, told the types": typed_read, "read_ratings": read_ratings}


def measure(reader: Callable[[Path], Any], path: Path) -> tuple[float, float]:
    return timed(reader, path)[0], peak_gigabytes()


def reading() -> Iterator[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "reviews.csv"
        in_new_process(write_file, path, ROWS)
        for name, reader in READERS.items():
            seconds, gigabytes = min(in_new_process(measure, reader, path) for _ in range(3))
            yield {"reader": name, "seconds": seconds, "gigabytes": gigabytes}
