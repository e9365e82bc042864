"""Speed and accuracy beside the peers: each job from DataFrames to predictions, in a process of its own."""

import json
import os
import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from imputation import time_imputation
from measure import SETS, fresh_caches, in_new_process, peak_gigabytes, split, table_path, timed

import bgg_rec as bgg

# The job, the data, our model, its peers, and how many times faster it has to be than the fastest of them.
RACES = [
    ("User kNN, 40 neighbours", "elite", bgg.UserKNN(k=40), ["lenskit-user-knn", "surprise-user-knn"], 5),
    ("User kNN, 40 neighbours", "guild", bgg.UserKNN(k=40), ["lenskit-user-knn", "surprise-user-knn"], 5),
    ("User kNN, for 1,500 users", "bgg25", bgg.UserKNN(k=40), ["lenskit-user-knn"], 3),
    ("Item kNN, 40 neighbours", "guild", bgg.ItemKNN(k=40), ["lenskit-item-knn", "surprise-item-knn"], 5),
    ("Item kNN, 40 neighbours", "bgg25", bgg.ItemKNN(k=40), ["lenskit-item-knn", "surprise-item-knn"], 5),
    ("ALS to RMSE 1.180", "bgg25", bgg.ALS(6, n_sweeps=5), ["cmfrec-als", "surprise-sgd"], 3),
    ("Gibbs to myFM's RMSE", "guild", bgg.BayesianMF(n_sweeps=48), ["myfm"], 10),
    ("Gibbs to myFM's RMSE", "bgg25", bgg.BayesianMF(n_sweeps=48), ["myfm"], 10),
    ("Top 10 for every user", "bgg25", bgg.EASE(), ["implicit-als"], 2),
]
RATERS = [bgg.UserMean(), bgg.Bias(), bgg.UserKNN(), bgg.ItemKNN(), bgg.ALS(), bgg.BayesianMF()]
RANKERS = [bgg.MostLiked(), bgg.EASE()]


@cache
def peer(job: str, name: str, users: int | None = None) -> dict[str, Any]:
    slow = job in ("myfm", "lenskit-als") or job.startswith("surprise")  # and with nothing to warm up
    repeats = 1 if slow else 2
    command = [os.environ["BGG_REC_PEERS"], Path(__file__).with_name("peers.py"), job, table_path(name)]
    command += [f"--repeats={repeats}", *([f"--users={users}"] if users else [])]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def ours(model: Any, name: str, users: int | None) -> dict[str, float]:
    train, test = split(name)
    test = test[test["user"].isin(np.unique(test["user"])[:users])]
    pairs, lists = test[["user", "game"]], not hasattr(model, "predict")

    def job() -> Any:
        return model.fit(train).recommend_users(train["user"]) if lists else model.fit(train).predict(pairs)

    first, result = timed(job)
    later = min(timed(job)[0] for _ in range(2))
    accuracy = bgg.score_lists(result, train, test)["ndcg"] if lists else bgg.rmse(test["rating"], result)
    return {"first": first, "seconds": later, "accuracy": accuracy, "gigabytes": peak_gigabytes()}


def speed() -> Iterator[dict[str, Any]]:
    found = in_new_process(time_imputation, os.environ["BGG_REC_RSCRIPT"])
    row = {"job": "Rank by GCV, then EM", "data": "elite", "peer": "missMDA", "peer_seconds": found["peer"]}
    yield row | {"first": found["first"], "seconds": found["ours"], "target": 20, "gap": found["difference"]}
    for job, name, model, peers, target in RACES:
        users = 1500 if "1,500" in job else None
        with fresh_caches():
            mine = in_new_process(ours, model, name, users)
        fastest = min((peer(other, name, users) for other in peers), key=lambda run: run["seconds"])
        theirs = {"peer_seconds": fastest["seconds"], "peer_accuracy": fastest.get("rmse") or fastest["ndcg"]}
        yield {"job": job, "data": name, "peer": fastest["job"], "target": target} | mine | theirs


def by_predicted_rating(model: Any) -> pd.DataFrame:
    """Each user's ten unrated games with the highest predicted rating, by the factors alone."""
    users, games, known = model.posterior_.users, model.posterior_.games[:-1], model.ratings_
    scores = users[:, 1:] @ games[:, 1:].T + games[:, 0]
    scores[known.matrix.tocoo().coords] = -np.inf
    best = np.argsort(-scores, axis=1)[:, :10]
    ranks = np.tile(np.arange(1, 11), len(users))
    return pd.DataFrame({"user": known.users.repeat(10), "rank": ranks, "game": known.games[best.ravel()]})


def accuracy() -> Iterator[dict[str, Any]]:
    for name in SETS:
        train, test = split(name)
        rec = bgg.Recommender().fit(train)
        for model in [*(model.fit(train) for model in RATERS), rec]:
            yield {"data": name, "model": type(model).__name__, "rmse": -model.score(test)}
        lists = {
            type(m).__name__: m.recommend_users(test["user"]) for m in [*(m.fit(train) for m in RANKERS), rec]
        }
        lists["By predicted rating"] = by_predicted_rating(rec)
        lists["Recommender, novelty 0.5"] = rec.set_params(novelty=0.5).recommend_users(test["user"])
        for label, table in lists.items():
            yield {"data": name, "model": label, **bgg.score_lists(table, train, test)}
        jobs = ["surprise-bias", "lenskit-item-knn", "surprise-item-knn", "cmfrec-als", "lenskit-als"]
        jobs += ["surprise-sgd", "myfm", "implicit-als"]
        for job in jobs + ["lenskit-user-knn", "surprise-user-knn"] * (name != "bgg25"):
            scores = {key: value for key, value in peer(job, name, None).items() if key in ("rmse", "ndcg")}
            yield {"data": name, "model": job, **scores}
        yield trust(rec, name, train, test)


def trust(rec: Any, name: str, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, Any]:
    """The cover of 80% intervals, and the error for a tenth of the users, fitted and folded in."""
    ends = rec.predict_interval(test)
    inside = test["rating"].between(ends["low"], ends["high"])
    few = inside[test["user"].map(train["user"].value_counts()).fillna(0) < 10]
    newcomers = train["user"].drop_duplicates().sample(frac=0.1, random_state=0)
    theirs, asked = train[train["user"].isin(newcomers)], test[test["user"].isin(newcomers)]
    folded = bgg.Recommender().fit(train.drop(theirs.index)).predict(asked, new_ratings=theirs)
    cover = {"cover": inside.mean(), "cover_few": few.mean() if len(few) else None, "n_few": len(few)}
    return {"data": name, **cover, "fitted": -rec.score(asked), "folded": bgg.rmse(asked["rating"], folded)}
