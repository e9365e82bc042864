"""Reading, fitting and recommending, on simulated ratings up to the size of the whole site."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from measure import fresh_caches, in_new_process, peak_gigabytes, timed
from pyarrow import csv

import bgg_rec as bgg

# Users, games and ratings. The catalogue grows more slowly than the crowd, as a real one does.
SIZES = [(5_000, 2_500, 200_000), (50_000, 8_000, 2_000_000), (500_000, 25_000, 20_000_000)]


def write(path: Path, size: tuple[int, int, int]) -> None:
    ratings = bgg.simulate(*size, random_state=0).ratings[["user", "game", "rating"]]
    csv.write_csv(pa.Table.from_pandas(ratings, preserve_index=False), path)


def recommender(path: Path) -> dict[str, float]:
    read, ratings = timed(bgg.read_ratings, path)
    fit, rec = timed(bgg.Recommender().fit, ratings)
    lists, _ = timed(rec.recommend_users, rec.ratings_.users)
    newcomer = dict.fromkeys(ratings["game"].head(5), 9)
    one = min(timed(rec.recommend, newcomer)[0] for _ in range(20))
    return {"read": read, "fit": fit, "lists": lists, "one": one, "gigabytes": peak_gigabytes()}


def other_model(path: Path, name: str) -> dict[str, float]:
    """Fit, and predict 100,000 pairs."""
    ratings = bgg.read_ratings(path)
    pairs = ratings.sample(100_000, random_state=0)
    try:
        seconds, _ = timed(lambda: getattr(bgg, name)().fit(ratings).predict(pairs))
    except bgg.InputError:
        seconds = None
    return {"seconds": seconds, "gigabytes": peak_gigabytes()}


def scale() -> Iterator[dict[str, Any]]:
    with fresh_caches() as folder:
        path = folder / "ratings.csv"
        for warm, size in enumerate([SIZES[0], *SIZES]):  # the first round only compiles
            in_new_process(write, path, size)
            rows = [{"model": "Recommender", **in_new_process(recommender, path)}]
            for name in ["Bias", "ALS", "ItemKNN", "UserKNN"]:
                rows.append({"model": name, **in_new_process(other_model, path, name)})
            if warm:
                yield from (dict(zip(["users", "games", "ratings"], size, strict=True)) | row for row in rows)
