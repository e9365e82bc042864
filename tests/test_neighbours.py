"""The neighbour models against their formula written out, against R, and against the peers' accuracy."""

import tracemalloc
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bgg_rec.data.simulate import simulate
from bgg_rec.evaluation.metrics import rmse
from bgg_rec.models import neighbours
from bgg_rec.models.baselines import Bias
from bgg_rec.models.neighbours import ItemKNN, UserKNN, neighbour_steps
from bgg_rec.models.similarity import similarity_to
from bgg_rec.notices import InputError


def plain_similarity(x, y, similarity, missing):
    shared = ~np.isnan(x + y)
    if similarity == "centered":
        x, y = x - np.nanmean(x), y - np.nanmean(y)
    if missing == "ignore":
        x, y = x[shared], y[shared]
    else:
        x, y = (np.nan_to_num(z, nan=np.nanmean(z) if missing == "mean" else 0) for z in (x, y))
    if similarity == "pearson" and shared.any():
        x, y = x - x.mean(), y - y.mean()
    lengths = np.linalg.norm(x), np.linalg.norm(y)
    return (x @ y / np.prod(lengths) if min(lengths) > 1e-9 else 0), shared.sum()


def plain_knn(ratings, between_games, similarity, missing, normalize, k, shrinkage, damping, shift, alpha):
    """Every cell of the users x games table, one voter at a time."""
    wide = ratings.pivot(index="user", columns="game", values="rating")
    r, bias = wide.to_numpy(), Bias().fit(ratings)
    base = bias.mean_ + bias.game_bias_
    counts = wide.count(axis=1).to_numpy()[:, None]
    base = base + np.nansum(r - base, axis=1, keepdims=True) / (counts + bias.user_damping)
    squares = (r - base) ** 2
    tau = np.sqrt((np.nansum(squares, axis=1, keepdims=True) + 10 * np.nanmean(squares)) / (counts + 10))
    r, base, tau = (z.T if between_games else z for z in np.broadcast_arrays(r, base, tau))
    compared, counts = (r - base) / tau if similarity == "residual" else r, (~np.isnan(r)).sum(axis=1)
    sd = pd.DataFrame(r).std(axis=1).fillna(0).to_numpy()
    usual, unit = base, tau
    if normalize != "baseline":
        usual = np.nanmean(r, axis=1, keepdims=True) + np.zeros(r.shape)
        unit = (sd[:, None] if normalize == "zscore" else 1) + np.zeros(r.shape)
    predicted = usual.copy()
    for u, i in np.ndindex(r.shape):
        votes = []
        for v in np.flatnonzero(~np.isnan(r[:, i])):
            if v != u and (sd[v] > 1e-9 or normalize == "baseline"):
                rho, n = plain_similarity(compared[u], compared[v], similarity, missing)
                rho *= n / (n + shrinkage) if shrinkage else 1
                weight = round(rho + shift, 12) / (abs(counts[u] - counts[v]) + 1) ** alpha
                votes.append((weight, (r[v, i] - usual[v, i]) / unit[v, i]))
        if k and votes:
            kth = sorted(weight for weight, _ in votes)[::-1][:k][-1]
            votes = [(weight, vote) for weight, vote in votes if weight > 0 and weight > kth - 1e-11]
        if total := sum(abs(weight) for weight, _ in votes):
            predicted[u, i] += unit[u, i] * sum(weight * vote for weight, vote in votes) / (total + damping)
    wide[:] = np.clip(predicted.T if between_games else predicted, 1, 10)
    return wide.stack().rename("expected").reset_index()


MEASURES = [("pearson", "ignore")]
MEASURES += [(s, m) for s in ["residual", "centered", "cosine"] for m in ["ignore", "zero", "mean"]]


@pytest.mark.parametrize("kind", [UserKNN, ItemKNN])
@settings(max_examples=80)
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(7, 7, 0.6), (10, 4, 0.8), (12, 12, 0.15)]),
    measure=st.sampled_from(MEASURES),
    few=st.sampled_from([0, neighbours.FEW_NEIGHBOURS]),
    options=st.fixed_dictionaries(
        {
            "normalize": st.sampled_from(["mean", "zscore", "baseline"]),
            "k": st.sampled_from([None, 1, 3, 40]),
            "shrinkage": st.sampled_from([0, 5]),
            "damping": st.sampled_from([0, 0.25]),
            "shift": st.sampled_from([0, 1]),
            "alpha": st.sampled_from([0, 0.5]),
        }
    ),
)
def test_a_prediction_equals_its_formula(kind, seed, shape, measure, few, options):
    rng = np.random.default_rng(seed)
    users, games = np.nonzero(rng.random(shape[:2]) < shape[2])
    values = np.where(users == 0, 7.3, rng.integers(1, 11, len(users)))
    ratings = pd.DataFrame({"user": users, "game": games, "rating": values})
    plain = plain_knn(ratings, kind is ItemKNN, *measure, **options)
    with patch.object(neighbours, "FEW_NEIGHBOURS", few):
        predicted = kind(*measure, **options).fit(ratings).predict(plain)
    assert np.allclose(predicted, plain["expected"], atol=1e-6)


@given(st.lists(st.integers(1, 20), min_size=1), st.integers(1, 10))
def test_the_threshold_keeps_what_sorting_would(values, k):
    weights = np.array(values) / 7
    threshold = neighbours.top_k_threshold(weights, len(weights), k, 0.0)
    assert ((weights > threshold) == (weights >= np.sort(weights)[::-1][:k][-1])).all()


@pytest.mark.parametrize(("similarity", "alpha"), [("cosine", 0), ("pearson", 0.5)])
def test_many_users_in_several_tiles_give_what_the_formula_gives(similarity, alpha):
    rng = np.random.default_rng(0)
    users, games = np.nonzero(rng.random((2 * neighbours.TILE + 101, 12)) < 0.6)
    ratings = pd.DataFrame({"user": users, "game": games, "rating": rng.uniform(1, 10, len(users))})
    wide, user = ratings.pivot(index="user", columns="game", values="rating"), neighbours.TILE + 5
    counts, (rho, shared) = wide.count(axis=1), similarity_to(user, ratings, similarity).to_numpy().T
    weights = (rho * shared / (shared + 5) / (abs(counts - counts[user]) + 1) ** alpha)[counts > 1].drop(user)
    deviations, expected = wide.sub(wide.mean(axis=1), axis=0), []
    for game in wide:
        raters = weights[deviations[game].notna()]
        nearest = raters[raters > raters.nlargest(40).min() - 1e-11]
        expected.append(wide.loc[user].mean() + nearest @ deviations[game][nearest.index] / nearest.sum())
    model = UserKNN(similarity, normalize="mean", shrinkage=5, alpha=alpha).fit(ratings)
    assert np.allclose(model.predict(pd.DataFrame({"user": user, "game": wide.columns})), expected)


@pytest.mark.parametrize("kind", [UserKNN, ItemKNN])
def test_folding_in_a_user_s_own_ratings_changes_nothing(kind):
    ratings = simulate(n_users=60, n_games=40, n_ratings=900, random_state=0).ratings
    model = kind().fit(ratings)
    assert np.allclose(model.predict(ratings, new_ratings=ratings), model.predict(ratings))


@pytest.mark.parametrize("normalize", ["mean", "zscore"])
@pytest.mark.parametrize("alpha", [0, 1])
def test_the_first_study_s_variants_match_r(shared, benchmark_split, normalize, alpha):
    reference = pd.read_csv(shared / "reference" / "elite-user-knn.csv.gz")
    model = UserKNN(similarity="pearson", shift=1, alpha=alpha, shrinkage=0, k=None, normalize=normalize)
    predicted = model.fit(benchmark_split("elite")[0]).predict(reference)
    assert np.abs(predicted - reference[f"{normalize}_alpha{alpha}"]).max() < 1e-4


@pytest.mark.parametrize(
    ("name", "peers"),
    [
        ("elite", {Bias: 1.2797, UserKNN: 1.2344, ItemKNN: 1.2209}),
        ("guild", {Bias: 1.2586, UserKNN: 1.2669, ItemKNN: 1.2370}),
        ("bgg25", {Bias: 1.2118, ItemKNN: 1.1852}),
    ],
)
def test_the_defaults_beat_the_peers_best(benchmark_split, name, peers):
    train, test = benchmark_split(name)
    for kind, best in peers.items():
        assert rmse(test["rating"], kind().fit(train).predict(test)) < best


@pytest.fixture(scope="module")
def crowd():
    """400,000 users, each of whom rated the one famous game and another."""
    users, rng = np.arange(800_000) // 2, np.random.default_rng(0)
    games = np.where(np.arange(800_000) % 2, 1 + users % 500, 0)
    return pd.DataFrame({"user": users, "game": games, "rating": rng.integers(1, 11, 800_000)})


def test_memory_follows_the_ratings_not_users_squared(crowd):
    UserKNN().fit(crowd.head(20)).predict(crowd.head(20))  # compiled outside the measurement
    tracemalloc.start()
    predicted = UserKNN().fit(crowd).predict(crowd.head(6))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.isfinite(predicted).all() and peak < 400 * len(crowd)


def test_a_job_of_hours_is_refused_with_the_way_out(crowd):
    steps = neighbour_steps(crowd, crowd)
    assert steps == 2 * (400_000**2 + 500 * 800**2)
    with pytest.raises(InputError, match=f"{steps / 1e9:.0f} billion steps.*ItemKNN"):
        UserKNN().fit(crowd).predict(crowd)
    with pytest.raises(InputError, match="billion steps"):
        UserKNN().fit(crowd).recommend_users(crowd["user"])
    assert np.isfinite(ItemKNN().fit(crowd).predict(crowd)).all()


@pytest.mark.parametrize(
    "model",
    [
        UserKNN(similarity="euclid"),
        UserKNN(similarity="pearson", missing="zero"),
        UserKNN(missing=None),
        UserKNN(normalize="z"),
        ItemKNN(k=0),
        ItemKNN(k=2.5),
        ItemKNN(shrinkage=-1),
        ItemKNN(alpha=np.nan),
        Bias(user_damping="3"),
    ],
)
def test_bad_settings_are_refused_at_fit(model):
    with pytest.raises(InputError):
        model.fit(pd.DataFrame({"user": [1], "game": [1], "rating": [7]}))
