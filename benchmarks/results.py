"""The stored results, as the performance page and the README read them."""

import json
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

RESULTS = Path(__file__).with_name("results.json")
RELEASE, RELEASE_COMMIT = "0.1.0", "73d50c4"
SETS = ["elite", "guild", "bgg25"]
# Each peer's job, as its library and its model.
PEERS = {
    "surprise-bias": ("Surprise", "biases"),
    "surprise-user-knn": ("Surprise", "user kNN"),
    "surprise-item-knn": ("Surprise", "item kNN"),
    "surprise-sgd": ("Surprise", "SVD"),
    "lenskit-user-knn": ("LensKit", "user kNN"),
    "lenskit-item-knn": ("LensKit", "item kNN"),
    "lenskit-als": ("LensKit", "ALS"),
    "cmfrec-als": ("cmfrec", "ALS"),
    "myfm": ("myFM", "Bayesian SVD++"),
    "implicit-als": ("implicit", "ALS"),
    "cornac-ease": ("Cornac", "EASE"),
    "cornac-bpr": ("Cornac", "BPR"),
    "cornac-vaecf": ("Cornac", "VAECF"),
    "rectools-ease": ("RecTools", "EASE"),
    "rectools-als": ("RecTools", "ALS with features"),
    "rectools-lightfm": ("RecTools", "LightFM with features"),
    "board-game-recommender": ("board-game-recommender", "for lists"),
    "board-game-recommender-ratings": ("board-game-recommender", "for ratings"),
    "missMDA": ("missMDA", "PCA"),
}
UNDISCOUNTED = "Recommender, with no discount for fame"
SITE_SECONDS, SITE_GIGABYTES = 600, 6
READING_RATIO, READING_GIGABYTES = 2, 4


def is_under(name: str, pattern: str) -> bool:
    """Whether a pattern such as `races` or `searches/*/cornac-bpr` chooses the section of this name."""
    return fnmatch(name, pattern) or fnmatch(name, f"{pattern}/*")


def stored(*patterns: str) -> dict[str, Any]:
    """The sections that have been run, each with its `run` and its `rows`."""
    sections = json.loads(RESULTS.read_text())
    return {name: sections[name] for pattern in patterns for name in sections if is_under(name, pattern)}


def records(*patterns: str) -> list[dict[str, Any]]:
    """The sections' rows, with `old` for those measured on the release, and `idle` for the cores."""
    return [
        row | {"old": section["run"]["commit"] == RELEASE_COMMIT, "idle": section["run"]["idle"]}
        for section in stored(*patterns).values()
        for row in section["rows"]
    ]


def rows(*patterns: str) -> pd.DataFrame:
    return pd.DataFrame(records(*patterns))


def by_set(scores: pd.DataFrame, measure: str) -> pd.DataFrame:
    """One measure, with a row for each model and a column for each data set."""
    table = scores.dropna(subset=measure).pivot_table(measure, "model", "data", sort=False)
    return table.reindex(columns=SETS)


class Target(NamedTuple):
    """A figure and its limit: a ratio to reach if the unit is ×, and otherwise a budget to stay within."""

    group: str
    job: str
    value: float
    limit: float
    unit: str = "×"
    old: bool = False
    as_accurate: bool = True

    @property
    def met(self) -> bool:
        return self.as_accurate and (
            self.value >= self.limit if self.unit == "×" else self.value <= self.limit
        )


def race_targets() -> Iterator[Target]:
    for race in records("pca", "races"):
        job, ratio = f"{race['job']}, {race['data']}", race["peer_seconds"] / race["seconds"]
        lead = race.get("accuracy", 0) - race.get("peer_accuracy", 0)
        as_accurate = lead >= 0 if race.get("measure") == "ndcg" else lead <= 0
        yield Target("compiled", job, ratio, race["target"], old=race["old"], as_accurate=as_accurate)
        for run in ["first", "later"] if "first_target" in race else []:
            ratio = race["peer_process"] / race[f"{run}_process"]
            yield Target("processes", f"{job}, {run} process", ratio, race[f"{run}_target"])


def beside_release() -> list[dict[str, Any]]:
    """Both versions' times. This code's at the whole site's size are those of the section `scale`."""
    sizes = {size["ratings"]: size for size in records("scale") if not size["old"]}
    site = [row for row in records("released_site") if row["ratings"] in sizes]
    return records("released") + [row | {"seconds": sizes[row["ratings"]][row["step"]]} for row in site]


def site_targets() -> Iterator[Target]:
    if readers := {row["reader"]: row for row in records("read_dump")}:
        ours, limit = readers["read_ratings"], READING_RATIO * readers["pyarrow, bare"]["seconds"]
        yield Target("reading", "Reading the dump", ours["seconds"], limit, "s")
        yield Target("reading", "The peak memory of reading", ours["gigabytes"], READING_GIGABYTES, "GB")
    if sizes := [size for size in records("scale") if not size["old"]]:
        *_, tenth, whole = (size | {"seconds": size["read"] + size["fit"] + size["lists"]} for size in sizes)
        growth = whole["ratings"] / tenth["ratings"]
        for job, key, limit, unit in [
            ("Reading, fitting and listing for the whole site", "seconds", SITE_SECONDS, "s"),
            ("The peak memory of those steps", "gigabytes", SITE_GIGABYTES, "GB"),
            ("Their time, by the growth in ratings", "seconds", growth * tenth["seconds"], "s"),
            ("Their memory, by the growth in ratings", "gigabytes", growth * tenth["gigabytes"], "GB"),
        ]:
            yield Target("site", job, whole[key], limit, unit)


def targets() -> list[Target]:
    """Every speed target and budget that has been measured."""
    waits = [
        Target("waiting", row["job"], row["value"], row["limit"], row["unit"])
        for row in records("budgets", "explorer")
    ]
    gains = [
        Target("release", row["job"], row["released_seconds"] / row["seconds"], row["target"])
        for row in beside_release()
    ]
    return [*waits, *race_targets(), *gains, *site_targets()]


def against_best_peer() -> str:
    """A Markdown table of `Recommender` beside the best peer on each set."""
    ours, peers = rows("accuracy"), rows("peer_ratings", "searches")
    lines = [["", *SETS], [":--", *["--:"] * len(SETS)]]
    for label, measure in [("RMSE", "rmse"), ("NDCG@10", "ndcg")]:
        mine, theirs = by_set(ours, measure).loc["Recommender"], by_set(peers, measure)
        best = theirs.idxmin() if measure == "rmse" else theirs.idxmax()
        cells = [f"{theirs.loc[job, name]:.3f} ({PEERS[job][0]})" for name, job in best.items()]
        lines += [[f"{label}, bgg_rec", *mine.map("{:.3f}".format)], [f"{label}, best peer", *cells]]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def span(ratios: pd.Series) -> str:
    ends = (f"{ratio:.0f}" if ratio >= 10 else f"{ratio:.1f}" for ratio in (ratios.min(), ratios.max()))
    return " to ".join(dict.fromkeys(ends))


def speed_summary() -> str:
    """The races' ratios, and how many targets are met. Figures from the release are left out."""
    races = pd.DataFrame(race for race in records("pca", "races") if not race["old"])
    if races.empty:
        return "Its speed has not been measured since the last release."
    busy = "" if races["idle"].all() else ", on cores that had other work too"
    sentences = [
        f"Once its inner loops are compiled, it ran {span(races['peer_seconds'] / races['seconds'])} times "
        f"as fast as the fastest peer in {len(races)} races{busy}."
    ]
    if "peer_process" in races:
        later, first = (span(races["peer_process"] / races[f"{run}_process"]) for run in ["later", "first"])
        sentences.append(
            f"As a whole process, imports included, the ratio was {later}, and {first} on the first run, "
            "which compiles."
        )
    met = [target.met for target in targets() if not target.old]
    return " ".join([*sentences, f"It meets {sum(met)} of the {len(met)} speed targets that were measured."])


def headline() -> str:
    """The README's figures, in Markdown."""
    libraries = {PEERS[job][0] for job in rows("peer_ratings", "searches")["model"]}
    note = (
        f"A lower RMSE and a higher NDCG are better. The best peer is the best of {len(libraries)} libraries."
    )
    return f"{against_best_peer()}\n\n{note} {speed_summary()}"
