"""The members' shares, the classes' probabilities, the held-out scores and warm refits."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, log_loss, r2_score, roc_auc_score

import kernelpath as kp
from helpers import assert_close
from kernelpath._auto import entrants
from kernelpath._auto.shares import shares_of
from kernelpath._losses import HuberLoss, LogisticLoss, PoissonLoss, SquaredLoss


@pytest.mark.parametrize(
    "loss",
    [SquaredLoss(), HuberLoss(np.ones(1)), PoissonLoss(), LogisticLoss(2)],
    ids=lambda loss: loss.name,
)
def test_the_shares_are_those_of_the_truth(loss, rng):
    each = rng.uniform(0, 8, (3, 20_000, 1)) - 4 * isinstance(loss, LogisticLoss)
    mean = 0.7 * each[0] + 0.3 * each[2]
    Y = (
        np.sign(mean + rng.logistic(size=mean.shape))
        if loss.name == "logistic"
        else rng.normal(mean)
    )
    Y = 1.0 * rng.poisson(mean) if loss.name == "poisson" else Y
    given = each, Y, np.ones(20_000), loss
    assert_close(shares_of(*given, 20_000, np.ones(3)), [0.7, 0, 0.3], 0.04)
    assert_close(shares_of(*given, 0.1, np.ones(3)), np.ones(3) / 3, 0.05)
    assert shares_of(*given, 20_000, np.array([9, 1, 1]))[0] < 0.69


def drawn(chances, rng):
    return (rng.random((len(chances), 1)) > chances.cumsum(axis=1)).sum(axis=1)


@pytest.mark.parametrize("kind", [kp.KernelClassifier, kp.AutoKernelClassifier])
@pytest.mark.parametrize("shares", [[0.5, 0.3, 0.19, 0.006, 0.004], [0.992, 0.008]], ids=len)
def test_each_class_gets_its_share_of_probability(kind, shares, rng):
    X = rng.standard_normal((4500, 5))
    y = drawn(softmax(np.log(shares) + X[:, : len(shares)] * np.sqrt(shares) * 1.5, axis=1), rng)
    model = kind().fit(X[:1500], y[:1500])
    chances = model.predict_proba(X[1500:])
    assert_close(chances.mean(axis=0) / (np.bincount(y[:1500]) / 1500), np.ones(len(shares)), 0.3)
    np.testing.assert_array_equal(chances.argmax(axis=1), model.predict(X[1500:]))


def test_few_positives_are_ranked_as_well_as_by_a_line(rng):
    X = rng.standard_normal((8000, 8))
    y = rng.random(8000) < expit(X[:, :4].sum(axis=1) / 2 - 4)
    ours, line = (
        roc_auc_score(y[2000:], own.fit(X[:2000], y[:2000]).predict_proba(X[2000:])[:, 1])
        for own in (kp.AutoKernelClassifier(), LogisticRegression())
    )
    assert ours > line - 0.04


def test_a_few_separable_rows_do_not_make_it_certain(rng):
    X = rng.standard_normal((60, 2)) + 4 * (y := np.arange(60) % 2)[:, None]
    chances = kp.AutoKernelClassifier().fit(X, y).predict_proba(X)[np.arange(60), y]
    assert 0.9 < chances.mean() < 0.995


def test_class_weights_are_sample_weights(rng):
    X = rng.standard_normal((200, 2))
    y = X[:, 0] + rng.standard_normal(200) > 1.5
    weighted = kp.AutoKernelClassifier(class_weight={True: 5}).fit(X, y)
    expected = kp.AutoKernelClassifier().fit(X, y, sample_weight=1 + 4 * y)
    assert_close(weighted.predict_proba(X), expected.predict_proba(X), 1e-6)
    guessed = weighted.oof_decision_function_.argmax(axis=1)
    assert weighted.validation_scores_.accuracy == pytest.approx(accuracy_score(y, guessed))


def table_of(n, seed, start=0):
    rng = np.random.default_rng(seed)
    shop = rng.integers(50, size=n)
    table = pd.DataFrame(
        {"x": rng.uniform(start, start + 3, n), "shop": np.char.add("s", shop.astype(str))}
    )
    table["kind"] = rng.choice(["new", "used"], n)
    return table, np.sin(2 * table.x.to_numpy()) + np.cos(shop) + rng.normal(0, 0.3, n)


def test_a_regressors_scores_are_those_of_its_held_out_predictions():
    (table, y), new, weights = table_of(600, 0), table_of(2000, 1), np.arange(600) % 3
    model = kp.AutoKernelRegressor().fit(table, y, weights)
    oof, scores, used = model.oof_prediction_, model.validation_scores_, weights > 0
    np.testing.assert_array_equal(np.isnan(oof), ~used)
    assert scores.r2 == pytest.approx(r2_score(y[used], oof[used], sample_weight=weights[used]))
    error = np.sqrt(np.average((y - oof)[used] ** 2, weights=weights[used]))
    assert scores.neg_root_mean_squared_error == pytest.approx(-error)
    assert scores.r2 == pytest.approx(model.score(*new), abs=0.05)


@pytest.mark.parametrize("edges", [[0], [-0.5, 0.5]])
def test_a_classifiers_scores_are_those_of_its_held_out_probabilities(edges):
    table, y = table_of(300, 0)
    model = kp.AutoKernelClassifier().fit(table, y := np.digitize(y, edges))
    oof, is_binary = model.oof_decision_function_, len(edges) == 1
    area = roc_auc_score(y, oof[:, 1] if is_binary else oof, multi_class="ovr")
    expected = {"neg_log_loss": -log_loss(y, oof), "accuracy": np.mean(oof.argmax(axis=1) == y)}
    expected["roc_auc" if is_binary else "roc_auc_ovr"] = area
    assert dict(model.validation_scores_) == pytest.approx(expected)


@pytest.fixture
def warm(monkeypatch):
    """A fitted model, and the races that are run from now on."""
    model, races, run = (
        kp.AutoKernelRegressor(warm_start=True).fit(*table_of(400, 0)),
        [],
        entrants.race,
    )
    monkeypatch.setattr(entrants, "race", lambda *a, **k: races.append(1) or run(*a, **k))
    return model, races


def test_a_warm_refit_learns_new_rows_beyond_the_old_range_with_no_race(warm):
    (model, races), (table, y), new = warm, table_of(400, 1, start=2), table_of(1000, 2, start=2)
    table["shop"], new[0]["shop"] = table.shop + " b", new[0].shop + " b"
    score = model.fit(table, y).score(*new)
    assert not races
    assert score > kp.AutoKernelRegressor().fit(table, y).score(*new) - 0.03
    assert model.validation_scores_.r2 == pytest.approx(score, abs=0.05)


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.assign(kind=table.kind.mask(table.x > 2, "broken")),
        lambda table: table.assign(x=table.x.mask(table.x > 2.9)),
        lambda table: table.assign(x=100 * table.x),
        lambda table: table.assign(more=table.x**2),
        lambda table: table.rename(columns={"x": "z"}),
    ],
    ids=["label", "gap", "unit", "column", "name"],
)
def test_rows_that_the_encoding_would_lose_start_afresh(warm, change):
    table, y = table_of(100, 1)
    table = change(table)
    expected = kp.AutoKernelRegressor().fit(table, y).predict(table)
    np.testing.assert_array_equal(warm[0].fit(table, y).predict(table), expected)


def test_a_warm_refit_moves_the_end_of_the_period(rng):
    table = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=330)})
    y = 5.0 * (np.arange(330) > 250) + rng.normal(0, 0.3, 330) + np.sin(np.arange(330) / 12)
    model = kp.AutoKernelRegressor(warm_start=True).fit(table[:200], y[:200])
    model.fit(table[:320], y[:320])
    assert abs(model.predict(table[270:325]) - y[270:325]).mean() < 0.6
