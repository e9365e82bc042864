"""The newcomers' tasks: some of the guild's users are left out of `combined`, and bring a few ratings."""

from functools import cache
from unittest.mock import patch

import pandas as pd
from harness import LIST_LENGTH, TEST_FOLD, as_lists
from measure import Rows
from results import UNDISCOUNTED

import bgg_rec as bgg
from bgg_rec.evaluation.ranking import N_FAMOUS
from bgg_rec.recommend import engine

TASKS = ["most", "ten", "favourites"]
GUILD_OFFSET = 1_000_000  # what `combined` adds to the numbers of the guild's users
LAST_YEAR = 2018  # when the guild's ratings were collected
SPARE_GAMES = 200  # a list this long still has ten games once those that are not listable have gone
TESTED, VALIDATING = 0, 1  # the remainders of the newcomers' numbers, when divided by three

dataset = cache(bgg.load_dataset)


def ranked_games() -> pd.DataFrame:
    """The games of the site's ranking, which are the only ones in the tasks."""
    return dataset("guild").games.dropna(subset="rank")


def listable() -> pd.Index:
    """The ranked games that had been published when the guild's ratings were collected."""
    return ranked_games().query("year <= @LAST_YEAR").index


def tasks_of(remainder: int) -> pd.DataFrame:
    ratings = dataset("guild").ratings
    users = ratings["user"].unique()
    tasks = bgg.newcomer_tasks(ratings, users[users % 3 == remainder], ranked_games().index)
    return tasks.assign(user=tasks["user"] + GUILD_OFFSET)


def training(remainder: int) -> pd.DataFrame:
    """The ratings of everyone else. The tested newcomers are left out of the validation too."""
    ratings, left_out = dataset("combined").ratings, pd.concat(map(tasks_of, {TESTED, remainder}))
    return ratings.loc[~ratings["user"].isin(left_out["user"]), ["user", "game", "rating"]]


def posing(tasks: pd.DataFrame) -> pd.DataFrame:
    """Each newcomer once for each task, under a new number, so that one fit serves all the tasks."""
    copies = [
        tasks[["game", "rating"]].assign(user=tasks["user"] + n * GUILD_OFFSET, task=task, given=tasks[task])
        for n, task in enumerate(TASKS, 1)
    ]
    return pd.concat(copies, ignore_index=True)


def peers_table(remainder: int) -> pd.DataFrame:
    """The training ratings and the tasks, in the form that `rivals.lists` describes."""
    train, tasks = training(remainder), tasks_of(remainder)
    asked = posing(tasks).drop(columns="task")
    table = pd.concat(
        [train.assign(given=False, fold=TEST_FOLD + 1), asked.assign(fold=TEST_FOLD + asked["given"])]
    )
    return table.assign(from_bgg25=table["user"] < GUILD_OFFSET, listable=table["game"].isin(listable()))


def fame() -> pd.DataFrame:
    """Each ranked game's votes, and whether `score_lists` counts it as famous."""
    votes = ranked_games()["users_rated"].rename_axis("game")
    famous = votes.index.isin(votes.nlargest(N_FAMOUS).index)
    return pd.DataFrame({"votes": votes, "famous": famous.astype(int)}).reset_index()


def judge(lists: pd.DataFrame, asked: pd.DataFrame) -> dict[str, float]:
    """For each task, NDCG@10 and the share of famous games."""
    row, ranked = {}, ranked_games()
    for task, rows in asked.groupby("task", sort=False):
        theirs = lists[lists["user"].isin(rows["user"])]
        scores = bgg.score_lists(theirs, rows[rows["given"]], rows[~rows["given"]], games=ranked)
        row |= {task: scores["ndcg"], f"{task}_famous": scores["famous"]}
    return row


def newcomers() -> Rows:
    """Our lists for the newcomers: with the table of games, and from the ratings alone as the peers' are."""
    train, asked = training(TESTED), posing(tasks_of(TESTED))
    given = asked.loc[asked["given"], ["user", "game", "rating"]]
    rec = bgg.Recommender().fit(train, dataset("combined").games)
    people = {user: rows["rating"].to_dict() for user, rows in given.set_index("game").groupby("user")}
    for model, discount in [("Recommender", engine.FAME_DISCOUNT), (UNDISCOUNTED, 0)]:
        with patch.object(engine, "FAME_DISCOUNT", discount):
            found = pd.concat(
                rec.recommend(mine, LIST_LENGTH, max_year=LAST_YEAR, include="related")
                for mine in people.values()
            )
        yield {"model": model, **judge(as_lists(list(people), found["game"].to_numpy()), asked)}

    lists = bgg.Recommender().fit(train).recommend_users(list(people), SPARE_GAMES, new_ratings=given)
    lists = lists[lists["game"].isin(listable())]
    lists = lists.assign(rank=lists.groupby("user").cumcount() + 1)
    yield {"model": "Recommender, ratings alone", **judge(lists, asked)}
