"""Labels, weights, scores and stopping in KernelClassifier."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import log_softmax, softmax
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import get_scorer, recall_score
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit
from sklearn.svm import SVC

import kernelpath as kp
from estimator_helpers import classification_problem
from helpers import KERNELS, assert_close, kernel_options

both_losses = pytest.mark.parametrize("loss", ["squared", "logistic"])
two_and_three = pytest.mark.parametrize("classes", [2, 3])


@two_and_three
def test_ridge_is_kernel_ridge_on_signed_targets(classes, backend):
    X, y = classification_problem(classes=classes)
    targets = 2.0 * y - 1 if classes == 2 else 2 * np.eye(3)[y] - 1
    model = kp.KernelClassifier(alpha=0.1, gamma=0.3, fit_intercept=False, backend=backend).fit(
        X, y
    )
    ridge = KernelRidge(alpha=0.1, gamma=0.3, kernel="rbf").fit(X, targets)
    assert_close(model.decision_function(X), ridge.predict(X), 1e-6)


@pytest.mark.parametrize(
    "convert",
    [
        lambda y: np.array(["no", "yes"])[y],
        lambda y: [["a", "b"][label] for label in y],
        lambda y: y.astype(bool),
        lambda y: 7.0 * y - 3,
        lambda y: y + 2**62,
        lambda y: y.astype(object),
        lambda y: y.astype(">i4"),
        lambda y: pd.Series(y, dtype="Int64"),
        lambda y: pd.Series(np.array(["a", "b"])[y], dtype="category"),
        lambda y: pd.Series(np.array(["a", "b"])[y], dtype="string"),
        lambda y: pl.Series(np.array(["a", "b"])[y]),
    ],
)
def test_any_labels_come_back(convert):
    X, y = classification_problem(60, classes=2)
    model = kp.KernelClassifier(n_iter=20)
    expected = convert(model.fit(X, y).predict(X))
    assert model.fit(X, convert(y)).predict(X).tolist() == list(expected)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0.5, 1, 2, 3], "Unknown label type"),
        ([0, 1, np.nan, 1], "NaN"),
        ([0, 1, np.inf, 1], "infinity"),
        (["a", "b", None, "a"], "missing"),
        (pd.Series(["a", "b", None, "a"], dtype="string"), "missing"),
        (np.array(["a", 1, 1, "a"], object), "mixed"),
        (np.ma.masked_equal([0, 1, 2, 1], 2), "masked"),
        (np.arange(8).reshape(4, 2), "only 0 and 1"),
        ([0, 1, 0], "3 rows"),
        ([1, 1, 1, 1], "only 1 class"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=f"^y .*{message}"):
        kp.KernelClassifier().fit(np.eye(4), y)


@both_losses
def test_weights_drop_and_repeat_rows_and_whole_classes(rng, loss):
    X, y = classification_problem(classes=4)
    counts = rng.integers(3, size=len(y)) * (y != 1)
    model = kp.KernelClassifier(loss=loss, n_iter=20, class_weight="balanced")
    expected = model.fit(np.repeat(X, counts, axis=0), np.repeat(y, counts)).decision_function(X)
    for weights in counts, 1000 * counts:
        values = model.fit(X, y, sample_weight=weights).decision_function(X)
        assert_close(values[:, [0, 2, 3]], expected, 1e-10)
        assert model.classes_.tolist() == [0, 1, 2, 3]


def test_class_weights_are_sample_weights():
    X, y = classification_problem()
    labels = np.array(["a", "b", "c"])[y]
    by_class = kp.KernelClassifier(class_weight={"a": 5, "c": 0.5}).fit(X, labels)
    by_row = kp.KernelClassifier().fit(X, labels, sample_weight=np.array([5, 1, 0.5])[y])
    assert_close(by_class.decision_function(X), by_row.decision_function(X), 1e-12)


@both_losses
def test_balanced_weights_find_a_rare_class(rng, loss):
    y = np.arange(1400) % 20 == 0
    X = rng.standard_normal((1400, 2)) + y[:, None]
    plain, balanced = (
        recall_score(y[400:], model.fit(X[:400], y[:400]).predict(X[400:]))
        for model in (kp.KernelClassifier(loss=loss, class_weight=w) for w in (None, "balanced"))
    )
    assert balanced > 0.5 > plain


@pytest.mark.parametrize("weight", ["auto", [1, 2], {0: -1}, {0: np.nan}, {"0": 2}, {0: 0, 1: 0}])
def test_bad_class_weights(weight):
    with pytest.raises(ValueError, match=r"^class_weight"):
        kp.KernelClassifier(class_weight=weight).fit(*classification_problem())


@two_and_three
def test_the_default_score_is_the_weighted_squared_hinge(classes):
    X, y = classification_problem(classes=classes)
    model = kp.KernelClassifier(class_weight={0: 3}, tol=1e-8)
    values = model.fit(X[40:], y[40:], X_val=X[:40], y_val=y[:40]).decision_function(X[:40])
    values = np.column_stack([-values, values]) if classes == 2 else values
    leads = np.array([f[c] - np.delete(f, c).max() for f, c in zip(values, y, strict=False)])
    expected = np.average(np.clip(1 - leads / 2, 0, 2) ** 2, weights=np.where(y[:40], 1, 3))
    assert model.path_.validation_error.min() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scoring", "classes", "loss", "perfect"),
    [
        ("accuracy", 3, "squared", 1),
        ("f1_macro", 3, "squared", 1),
        ("roc_auc", 2, "squared", 1),
        ("neg_log_loss", 3, "logistic", 0),
        ("neg_brier_score", 2, "logistic", 0),
    ],
)
def test_scorers_judge_the_held_out_rows(scoring, classes, loss, perfect):
    X, y = classification_problem(classes=classes)
    y = y if classes == 2 else np.array(["x", "b", "m"])[y]
    model = kp.KernelClassifier(scoring=scoring, loss=loss, method="nesterov")
    model.fit(X[40:], y[40:], X_val=X[:40], y_val=y[:40])
    expected = perfect - get_scorer(scoring)(model, X[:40], y[:40])
    assert model.path_.validation_error.min() == pytest.approx(expected)


def test_bad_scoring_and_validation_labels():
    X, y = classification_problem()
    with pytest.raises(ValueError, match=r'scoring .*loss="logistic"'):
        kp.KernelClassifier(scoring="neg_log_loss").fit(X, y)
    with pytest.raises(ValueError, match=r"y_val has labels that y lacks: \[3\]"):
        kp.KernelClassifier().fit(X, y, X_val=X, y_val=y + 1)
    with pytest.raises(ValueError, match="y_val has only classes"):
        kp.KernelClassifier(class_weight={0: 0}).fit(X, y, X_val=X, y_val=0 * y)


def test_default_folds_are_stratified():
    X, y = classification_problem(60)
    counts = []

    def scoring(model, values, labels):
        counts.append(np.bincount(labels).tolist())
        return model.score(values, labels)

    kp.KernelClassifier(scoring=scoring, n_iter=1, gamma="cv").fit(X[y.argsort()], np.sort(y))
    assert np.unique(counts, axis=0).tolist() == [[4, 4, 4]]


@pytest.mark.parametrize(
    ("cv", "grouped"), [(4, True), (GroupKFold(4), True), (TimeSeriesSplit(4), False)]
)
def test_splitters_and_groups(cv, grouped):
    X, y = classification_problem()
    model = kp.KernelClassifier(cv=cv).fit(X, y, groups=np.arange(120) // 10 if grouped else None)
    assert model.path_.fold_errors.shape[1] == 4
    assert model.score(X, y) > 0.8


def squared_fold_error(K, y, train, test, steps):
    """The squared hinge of half the true class's lead, after gradient steps of size 1."""
    Y = 2 * np.eye(y.max() + 1)[y[train]] - 1
    c = kp.reference.gradient_descent(K[train][:, train], Y - Y.mean(axis=0), steps, step=1.0)
    values, own = Y.mean(axis=0) + K[test][:, train] @ c, np.eye(y.max() + 1, dtype=bool)[y[test]]
    lead = values[own] - values.max(axis=1, where=~own, initial=-np.inf)
    return np.mean(np.clip(1 - lead / 2, 0, 2) ** 2)


def logistic_fold_error(K, y, train, test, steps):
    """The log loss beyond that of probability 0.999. An absent class starts at 1e-12."""
    Y = np.eye(y.max() + 1)[y[train]]
    start, c = np.log(np.maximum(Y.mean(axis=0), 1e-12)), np.zeros_like(Y)
    step = 0.5 if y.max() == 1 else 1.0  # two classes have one logit, the difference of these
    for _ in range(steps):
        c += step * (Y - softmax(start + K[train][:, train] @ c, axis=1)) / len(train)
    logs = log_softmax(start + K[test][:, train] @ c, axis=1)[np.arange(len(test)), y[test]]
    return np.mean(np.maximum(np.log(0.999) - logs, 0))


@both_losses
@two_and_three
def test_folds_that_lack_a_class(loss, classes):
    X, y = classification_problem(classes=classes)
    X, y = X[y.argsort()], np.sort(y)
    model = kp.KernelClassifier(loss=loss, cv=KFold(classes))
    assert np.isfinite(model.fit(X, y).path_.validation_error).all()

    path = model.set_params(method="gd", step=1.0, gamma=0.3).fit(X, y).path_
    K, splits = kp.reference.gram(X, gamma=0.3), list(KFold(classes).split(X))
    error = squared_fold_error if loss == "squared" else logistic_fold_error
    rows = path.iteration <= 100
    expected = [[error(K, y, *split, int(t)) for split in splits] for t in path.iteration[rows]]
    assert_close(path.fold_errors[rows], expected, 1e-8)
    assert_close(path.validation_error[rows], np.mean(expected, axis=1), 1e-8)


@pytest.mark.parametrize("options", [{}, {"n_iter": "gcv"}, {"method": "ridge"}], ids=str)
def test_one_choice_for_all_classes_that_can_be_passed_back(options):
    X, y = classification_problem()
    model = kp.KernelClassifier(**options).fit(X, y)
    assert isinstance(model.method_, str)
    again = kp.KernelClassifier(method=model.method_, n_iter=model.n_iter_, alpha=model.alpha_)
    assert_close(again.fit(X, y).decision_function(X), model.decision_function(X), 1e-5)
    with pytest.raises(ValueError, match="n_iter has shape"):
        kp.KernelClassifier(n_iter=[1, 2, 3]).fit(X, y)


@two_and_three
def test_stages_follow_the_path(classes, backend):
    X, y = classification_problem(classes=classes)
    model = kp.KernelClassifier(method="nu", backend=backend).fit(X, y + 5)
    stages = list(model.staged_predict(X))
    assert len(stages) == len(model.path_.iteration)
    np.testing.assert_array_equal(stages[model.path_.best_index], model.predict(X))
    early = clone(model).set_params(n_iter=model.path_.iteration[1]).fit(X, y + 5)
    np.testing.assert_array_equal(stages[1], early.predict(X))


@both_losses
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_noise_free_labels(rng, loss, dtype):
    X = rng.uniform(-1, 1, (700, 2)).astype(dtype)
    y = X[:, 0] * X[:, 1] > 0
    assert kp.KernelClassifier(loss=loss).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.93


@both_losses
def test_tiny_constant_and_contradictory_data(loss):
    model = kp.KernelClassifier(loss=loss)
    for n in 2, 3, 4:
        assert np.isfinite(model.fit(np.eye(n), np.arange(n) % 3).dual_coef_).all()
    y = np.array([0, 1, 1, 1, 2] * 6)
    assert (model.fit(np.ones((30, 2)), y).predict(np.ones((2, 2))) == 1).all()
    X = np.repeat([[0.0, 3], [1, 3]], 30, axis=0)
    assert model.fit(X, np.r_[y, (y + 1) % 3]).predict([[0, 3], [1, 3]]).tolist() == [1, 2]


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e4), (np.float64, 1.7e9)])
@pytest.mark.parametrize("kernel", ["rbf", "matern12"])
def test_distant_clusters_and_nearly_equal_rows(dtype, offset, kernel, backend):
    X, y = classification_problem()
    X[2] = X[0] + 1e-8
    X = (X + offset * (-1) ** np.arange(120)[:, None]).astype(dtype)
    squares = 0.3 * ((X.astype(float)[:, None] - X) ** 2).sum(axis=2)
    K = np.exp(-squares if kernel == "rbf" else -np.sqrt(2 * squares))
    model = kp.KernelClassifier(kernel=kernel, gamma=0.3, n_iter=20, backend=backend).fit(X, y)
    exact = kp.KernelClassifier(kernel="precomputed", n_iter=20).fit(K, y)
    assert_close(model.decision_function(X), exact.decision_function(K), 1e-5)


def test_a_far_row_gets_the_intercept_and_leaves_its_neighbour_alone():
    X, y = classification_problem()
    model = kp.KernelClassifier().fit(X, y)
    near, far = model.decision_function([X[0], [1e8] * 3])
    assert_close(near, model.decision_function(X[:1])[0], 1e-12)
    assert_close(far, model.intercept_, 1e-15)


@both_losses
@pytest.mark.parametrize(
    ("K", "message"), [([[1, 2], [2, 1]], "semi-definite"), ([[1, 0.5], [0, 1]], "symmetric")]
)
def test_matrices_that_are_not_kernels(loss, K, message):
    with pytest.raises(ValueError, match=message):
        kp.KernelClassifier(loss=loss, kernel="precomputed").fit(K, [0, 1])


@both_losses
def test_the_automatic_step_is_stable_on_a_huge_cubic_kernel(loss):
    X, y = classification_problem()
    model = kp.KernelClassifier(loss=loss, kernel="poly", gamma=1, n_iter=100).fit(X * 1000, y)
    assert (np.diff(model.path_.training_error) < 0).all()


@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_and_its_parameters_reach_the_model(kernel, backend):
    X, y = classification_problem(40)
    options = kernel_options(kernel, gamma=0.7, degree=2, coef0=0.5)
    model = kp.KernelClassifier(n_iter=5, backend=backend, **options).fit(X, y)
    expected = kp.reference.gram(X, **options) @ model.dual_coef_ + model.intercept_
    assert_close(model.decision_function(X), expected, 1e-10)


def test_letters_are_classified_about_as_well_as_by_an_svm(load_data):
    X, y, X_test, y_test = load_data("letter", 3000)
    train, test = y <= np.unique(y)[7], y_test <= np.unique(y)[7]
    X, y, X_test, y_test = X[train], y[train], X_test[test], y_test[test]
    best = max(SVC(C=C).fit(X, y).score(X_test, y_test) for C in (10, 100))
    assert kp.KernelClassifier().fit(X, y).score(X_test, y_test) > best - 0.01
