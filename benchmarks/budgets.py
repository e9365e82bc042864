"""The times that a user waits for."""

from collections.abc import Iterator
from statistics import median
from typing import Any

from measure import command_seconds, fresh_caches, in_new_process, timed

import bgg_rec as bgg

RATED = {"Catan": 8, "Wingspan": 9, "Azul": 7, "Codenames": 6, "Terraforming Mars": 9}


def fit_and_ask() -> tuple[float, float, float]:
    data = bgg.load_dataset("bgg25")
    fit, rec = timed(bgg.Recommender().fit, data.ratings, data.games)
    asks = [timed(lambda: rec.recommend(RATED, players=4))[0] for _ in range(200)]
    return fit, asks[0], median(asks)


def budgets() -> Iterator[dict[str, Any]]:
    with fresh_caches() as folder:
        first_fit, first_ask, _ = in_new_process(fit_and_ask)
        fit, _, ask = in_new_process(fit_and_ask)
        yield {"job": "Recommender().fit on bgg25", "first": first_fit, "seconds": fit, "limit": 45}
        yield {"job": "recommend for a new user", "first": first_ask, "seconds": ask, "limit": 0.01}
    wishes = [f"{title}={rating}" for title, rating in RATED.items()]
    for job, arguments, program, repeats, limit in [
        ("import bgg_rec", ["-c", "import bgg_rec"], "python", 7, 0.3),
        ("bgg-rec --help", ["--help"], "bgg-rec", 7, 0.3),
        ("bgg-rec recommend", ["recommend", *wishes, "--players", 4], "bgg-rec", 7, 1.5),
        ("bgg-rec report elite", ["report", "elite", "-o", "{}/report.html"], "bgg-rec", 1, 20),
    ]:
        with fresh_caches() as folder:
            filled = [str(argument).format(folder) for argument in arguments]
            first, *later = (command_seconds(*filled, program=program) for _ in range(1 + repeats))
        yield {"job": job, "first": first, "seconds": median(later), "limit": limit}
