"""Searches of the peers' settings. Each runs on a validation table, and only its winner meets the test."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import newcomers
import pandas as pd
from harness import TEST_FOLD
from measure import Rows, contend, kept, peers_python, scratch, table_path

import bgg_rec as bgg

# Each search starts from the middle choices: see `harness.climb`.
OTHER = {"other_weight": [-0.3, 0, 0.1, 0.3, 0.6, 1]}
ALL_OR_LIKED = {"other_weight": [0, 1]}
FEWER_GAMES = {"max_games": [500, 1000, 2000, 4000]}
PENALTIES = [30, 100, 200, 500, 1000, 2000, 5000]
ALS = {
    "regularization": [1, 3, 10, 30, 60, 100, 300],
    "alpha": [0.5, 1, 2, 4, 8, 16],
    **OTHER,
    "factors": [4, 8, 16, 32, 64, 128],
}
SMALL_SETS = {
    "implicit-als": ALS,
    "cornac-ease": {"lamb": PENALTIES, **OTHER},
    "rectools-ease": {"regularization": PENALTIES, **OTHER},
    "rectools-als": {**ALS, "n_features": [10, 30, 100], "iterations": [10]},
    "rectools-lightfm": {
        **ALL_OR_LIKED,
        "alpha": [1e-5, 1e-4, 1e-3],
        "n_features": [0, 10, 30, 100],
        "no_components": [8, 16, 32],
        "epochs": [5, 10, 20],
    },
    "cornac-bpr": {
        **ALL_OR_LIKED,
        "lambda_reg": [0.001, 0.003, 0.01, 0.03, 0.1],
        "learning_rate": [0.003, 0.01, 0.03],
        "k": [16, 32, 64],
        "max_iter": [100],
    },
    "cornac-vaecf": {
        **ALL_OR_LIKED,
        "beta": [0.2, 0.5, 1, 2, 4],
        "n_epochs": [25, 50, 100, 200],
        "k": [16, 32, 64],
        "learning_rate": [0.003],
    },
    "board-game-recommender": {
        "ranking_regularization": [0.03, 0.1, 0.25, 1, 4],
        "regularization": [1e-6, 1e-5, 3e-5, 1e-4, 3e-4],
        "unobserved_rating_value": [1, 4.5, 6],
        "num_epochs": [10, 20, 40],
        "learning_rate": [0.02],
        "batch_size": [4096],
    },
    "board-game-recommender-ratings": {
        "regularization": [1e-5, 2e-5, 5e-5, 1e-4, 2e-4],
        "linear_regularization": [1e-9, 1e-6, 1e-5],
        "num_epochs": [5, 10, 20, 40],
        "learning_rate": [0.003, 0.01, 0.03],
        "batch_size": [4096],
    },
}
# A fit on bgg25 costs ten times as much, so each setting has fewer choices.
BGG25 = {
    "implicit-als": {
        "regularization": [30, 100, 300],
        "alpha": [1.5, 3, 6],
        "other_weight": [0.1, 0.3, 0.6],
        "factors": [16, 32, 64],
        "iterations": [8],
    },
    "cornac-ease": SMALL_SETS["cornac-ease"],
    "rectools-ease": {"regularization": [2000, 5000, 10_000, 20_000], **OTHER},
    "rectools-als": {
        "regularization": [30, 100, 300],
        "n_features": [3, 10, 30],
        "alpha": [1.5, 3, 6],
        "other_weight": [0.1, 0.3, 0.6],
        "factors": [16, 32, 64],
        "iterations": [8],
    },
    "rectools-lightfm": {
        "other_weight": [1, 0],
        "n_features": [0, 10, 30],
        "alpha": [1e-6, 1e-5, 1e-4],
        "no_components": [16, 32, 64],
        "epochs": [5, 10, 20],
    },
    "cornac-bpr": {
        **ALL_OR_LIKED,
        "lambda_reg": [0.003, 0.01, 0.03],
        "learning_rate": [0.01, 0.02, 0.05],
        "k": [16, 32, 64],
        "max_iter": [30, 60, 120],
    },
    "cornac-vaecf": {
        **ALL_OR_LIKED,
        "beta": [0.1, 0.3, 1],
        "learning_rate": [0.001, 0.003, 0.01],
        "k": [32, 64, 128],
        "n_epochs": [5, 10, 20],
        "batch_size": [250],
    },
    "board-game-recommender": {
        "ranking_regularization": [0.25, 1, 4],
        "regularization": [1e-7, 1e-6, 1e-5],
        "unobserved_rating_value": [1, 4.5, 6],
        "learning_rate": [0.01, 0.02, 0.04],
        "num_epochs": [3, 6, 12],
        "batch_size": [16_384],
    },
    "board-game-recommender-ratings": {
        "regularization": [1e-6, 3e-6, 1e-5],
        "linear_regularization": [1e-9, 1e-7, 1e-6],
        "learning_rate": [0.003, 0.01, 0.03],
        "num_epochs": [5, 10, 20],
        "batch_size": [16_384],
    },
}
# The peers that can fold a newcomer in.
CROWD = {"bgg25_users": [0, 100, 1000, 10_000, 43_660]}
NEWCOMERS = {
    job: CROWD | SMALL_SETS[job] | (FEWER_GAMES if job == "rectools-ease" else {"max_games": [2000]})
    for job in ["implicit-als", "cornac-ease", "rectools-ease", "cornac-vaecf"]
}
CAPPED = {"max_games": [2000], "max_famous": [0.65]}
CHOICES: dict[str, dict[str, dict[str, list[Any]]]] = {
    "elite": SMALL_SETS,
    "guild": {
        job: found if job.endswith("ratings") else found | FEWER_GAMES for job, found in SMALL_SETS.items()
    },
    "bgg25": BGG25,
    "newcomers": NEWCOMERS,
    "newcomers-capped": {job: choices | CAPPED for job, choices in NEWCOMERS.items()},
}
# ALS's best penalty depends on `other_weight`, so where fits are cheap its search starts again for each.
RESTARTED = {("elite", "implicit-als"), ("elite", "rectools-als"), ("guild", "implicit-als")}


def features() -> pd.DataFrame:
    """Each game's mechanics and categories, and its fifth of the catalogue by weight, year and average."""
    games = bgg.load_dataset("combined").games.rename_axis("game")
    parts = [f"{name} " + games[name].explode().dropna() for name in ["mechanics", "categories"]]
    for name in ["weight", "year", "average"]:
        parts.append(f"{name} " + pd.qcut(games[name].dropna(), 5, labels=False).astype(str))
    return pd.concat(parts).rename("feature").reset_index()


def validation_table(table: pd.DataFrame) -> pd.DataFrame:
    """The training folds alone, with the first of them in the place of the test."""
    return table[table["fold"] != TEST_FOLD].eval("fold = fold - 1")


def searched(job: str, name: str) -> Rows:
    kept("features", features)
    choices, lists = CHOICES[name][job], scratch() / "lists.csv"
    if posing := name.startswith("newcomers"):
        kept("fame", newcomers.fame)
        table = kept("newcomers", lambda: newcomers.peers_table(newcomers.TESTED))
        validation = kept("newcomers-validation", lambda: newcomers.peers_table(newcomers.VALIDATING))
        options = [f"--lists={lists}"]
    else:
        table, options = table_path(name), []
        validation = kept(f"{name}-validation", lambda: validation_table(pd.read_csv(table)))
    options += [f"--choices={json.dumps(choices)}", f"--validation={validation}"]
    if restarted := (name, job) in RESTARTED:
        options.append("--each=other_weight")
    found = contend(peers_python(job), "rivals.py", job, table, *options)
    if posing:
        scores = newcomers.judge(pd.read_csv(lists), newcomers.posing(newcomers.tasks_of(newcomers.TESTED)))
    else:
        scores = {measure: found[measure] for measure in ["rmse", "ndcg"] if measure in found}
    yield {
        "data": name,
        "model": job,
        **scores,
        "choices": choices,
        "settings": found["settings"],
        "tried": found["tried"],
        "restarted": restarted,
    }


SECTIONS: dict[str, Callable[[], Rows]] = {
    f"searches/{name}/{job}": partial(searched, job, name) for name, jobs in CHOICES.items() for job in jobs
}
