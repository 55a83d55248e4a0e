"""The online estimators on a sketch, and with forgetting."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import kernelpath as kp
from estimator_helpers import decision_values
from helpers import assert_close, cauchy_kernel, regression_problem
from online_helpers import ONLINE, assert_same_model, feed, stream_problem

Regressor, Classifier = ONLINE
SKETCHES = {
    "chosen": {"n_components": 10},
    "given": {"centers": np.random.default_rng(5).standard_normal((12, 3))},
    "fourier": {"n_components": 25, "sketch": "fourier"},
}
each_sketch = pytest.mark.parametrize("options", SKETCHES.values(), ids=SKETCHES)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (Regressor, {}),
        (Regressor, {"forgetting": "auto"}),
        (Regressor, {"kernel": "linear", "step": "bound", "average": True}),
        (Regressor, {"kernel": cauchy_kernel, "decay": 0.2}),
        (Classifier, {"loss": "logistic", "class_weight": "balanced"}),
    ],
)
def test_all_the_points_as_centres_give_the_exact_model(kind, options):
    (X, y), weights = stream_problem(kind), 1 + np.arange(120) % 3
    exact, sketched = (
        kind(gamma=1, centers=centers, **options).fit(X, y, weights) for centers in (None, X)
    )
    assert_close(decision_values(sketched, X + 0.1), decision_values(exact, X + 0.1), 1e-9)
    assert_close(sketched.race_.loss, exact.race_.loss, 1e-9)


def test_fourier_features_give_the_linear_model_on_them():
    X, y = stream_problem(Regressor)
    model = Regressor(gamma=0.3, **SKETCHES["fourier"]).fit(X, y)
    Z = model._kept.model.feature_map.transform(X)
    assert_close(model.predict(X), Regressor(kernel="linear").fit(Z, y).predict(Z), 1e-10)
    assert model.X_fit_ is None


def test_it_is_exact_until_it_projects_onto_centres_from_the_rows_so_far():
    X, y = stream_problem(Regressor)
    model, exact = (Regressor(gamma=0.3, n_components=m).fit(X[:39], y[:39]) for m in (10, None))
    assert_same_model(model, exact, 0)
    centres = model.partial_fit(X[39:40], y[39:40]).X_fit_
    exact.partial_fit(X[39:40], y[39:40])
    assert len(centres) == 10
    assert (centres[:, None] == X[:40]).all(axis=2).any(axis=1).all()
    # The projection is the one function of the centres' span that agrees on the centres.
    assert_close(model.predict(centres), exact.predict(centres), 1e-10)
    assert_close(model.partial_fit(X[40:], y[40:]).X_fit_, centres, 0)
    assert model.n_samples_seen_ == 120


def test_an_idle_start_does_not_fix_the_centres(tmp_path):
    X, y = stream_problem(Regressor, 200)
    X[:150] = X[np.arange(150) % 3]
    model, exact = (Regressor(gamma=0.3, n_components=m).fit(X[:150], y[:150]) for m in (10, None))
    assert len(model.X_fit_) < 40
    assert_close(model.predict(X), exact.predict(X), 1e-10)
    kp.save(model, tmp_path / "model.kp")
    model = kp.load(tmp_path / "model.kp").partial_fit(X[150:], y[150:])
    assert len(model.X_fit_) == 10
    whole = Regressor(gamma=0.3, n_components=10).partial_fit(X, y)
    assert_close(model.predict(X), whole.predict(X), 1e-10)


@pytest.mark.parametrize(
    "options", [*SKETCHES.values(), {"forgetting": "auto"}], ids=[*SKETCHES, "forgetting"]
)
@pytest.mark.parametrize("kind", ONLINE)
def test_chunks_of_1_and_7_and_all_give_the_same_model(kind, options):
    (X, y), weights = stream_problem(kind, 90), (1.0 + np.arange(90)) % 9
    whole = kind(gamma=0.3, **options).fit(X, y, weights)
    for size in (1, 7):
        model = feed(kind(gamma=0.3, **options), X, y, size, weights)
        assert_same_model(model, whole, 1e-10)


@pytest.mark.parametrize("sketch", ["nystroem", "fourier"])
def test_it_learns_nearly_as_well_as_the_exact_model_in_a_constant_size(sketch):
    X, y = regression_problem(3000)
    model = Regressor(gamma=0.3, n_components=400, sketch=sketch).fit(X[:1600], y[:1600])
    size = len(pickle.dumps(model))
    model.partial_fit(X[1600:], y[1600:])
    assert len(pickle.dumps(model)) < size + 100
    assert model.running_error_ < 1.1 * Regressor(gamma=0.3).fit(X, y).running_error_


@pytest.mark.parametrize("sketch", ["nystroem", "fourier"])
def test_a_memory_map_is_never_copied_whole(sketch, tmp_path):
    X = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.int8, (40_000, 400))
    X[:] = np.random.default_rng(0).integers(-9, 9, X.shape, np.int8)
    X, y = np.load(tmp_path / "X.npy", mmap_mode="r"), X[:, 0] / 9
    tracemalloc.start()
    try:
        Regressor(n_components=4, sketch=sketch, gamma=1e-4).fit(X, y).predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * X.size / 2


@each_sketch
@pytest.mark.parametrize("convert", [np.float32, np.asfortranarray, sparse.csr_array])
def test_other_types_of_rows_give_the_model_of_a_clean_copy(convert, options):
    X, y = stream_problem(Regressor)
    X = X.astype(np.float32).astype(float)
    X[0] = 0  # Fourier's angles are measured from the first row if it is dense
    if "centers" in options:
        options = {"centers": convert(X[50:60])}
    clean = options | ({"centers": X[50:60]} if "centers" in options else {})
    model = feed(Regressor(gamma=0.3, **options), convert(X), y, 33)
    assert_close(
        model.predict(convert(X)), Regressor(gamma=0.3, **clean).fit(X, y).predict(X), 1e-9
    )


@pytest.mark.parametrize("rows", [30, 60])
@pytest.mark.parametrize("options", [*SKETCHES.values(), {"forgetting": 0.2}])
def test_a_failed_chunk_changes_nothing_and_a_stored_model_resumes(options, rows, tmp_path):
    X, y = stream_problem(Regressor)
    model = Regressor(gamma=0.3, random_state=np.random.default_rng(1), **options)
    stored = pickle.dumps(feed(model, X[:rows], y[:rows], 7))
    with pytest.raises(ValueError, match="overflows"):
        model.partial_fit(X, np.vstack([y[:-1], 1e200 * y[-1]]))
    assert pickle.dumps(model) == stored
    kp.save(model, tmp_path / "model.kp")
    model.partial_fit(X[rows:], y[rows:])
    for twin in (pickle.loads(stored), kp.load(tmp_path / "model.kp")):
        assert_same_model(twin.partial_fit(X[rows:], y[rows:]), model, 0)


@each_sketch
def test_a_given_step_that_diverges_is_named(options):
    with pytest.raises(ValueError, match=r"diverged.*step=10"):
        Regressor(step=10, **options).fit(*stream_problem(Regressor))


@pytest.mark.parametrize("sketch", ["nystroem", "fourier"])
def test_the_seed_matters_and_fit_can_drop_the_sketch(sketch):
    X, y = stream_problem(Regressor)
    one, other = (
        Regressor(n_components=9, sketch=sketch, random_state=s).fit(X, y) for s in (0, 1)
    )
    assert abs(one.predict(X) - other.predict(X)).max() > 1e-3
    with pytest.raises(ValueError, match="n_components has changed"):
        one.set_params(n_components=None).partial_fit(X, y)
    assert_same_model(one.set_params(sketch="nystroem").fit(X, y), Regressor().fit(X, y), 0)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: model._kept.model.sketch.update(whitening=np.eye(3)), "whitening has shape"),
        (lambda model: vars(model._kept).update(plan={"rows": 3}), "planned sketch's rows"),
        (lambda model: model._kept.settings.update(keeps=np.ones(2)), "share to keep"),
    ],
)
def test_a_sketch_that_disagrees_with_itself_is_refused(damage, message, tmp_path):
    model = Regressor(n_components=10).fit(*stream_problem(Regressor))
    damage(model)
    with pytest.raises(ValueError, match=message):
        kp.save(model, tmp_path / "model.kp")


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-11), (np.float32, 1e-4)])
def test_forgetting_is_the_recursion_on_a_kernel_that_fades_with_time(dtype, tolerance):
    X, y = regression_problem(300)
    ages = abs(np.arange(300)[:, None] - np.arange(300))
    K = kp.reference.gram(X, gamma=0.3) * 0.6**ages
    expected = kp.reference.stochastic_approximation(K, y, step=0.9, average=False)
    model = Regressor(gamma=0.3, step=0.9, forgetting=0.4, fit_intercept=False)
    model.fit(X.astype(dtype), y)
    assert_close(model.dual_coef_ / 0.6 ** (ages[-1] + 1), expected, tolerance)


def test_forgetting_wins_the_race_only_where_old_rows_mislead():
    X, y = regression_problem(1500)
    steady = Regressor(forgetting="auto").fit(X, y)
    assert steady.forgetting_ == 0
    assert np.isfinite(steady.race_.loss).all()
    assert_close(steady.predict(X), Regressor().fit(X, y).predict(X), 1e-10)
    # A place comes round every 10 rows, and by then its last residual says nothing.
    X, y = np.arange(1500.0)[:, None] % 10, np.random.default_rng(0).standard_normal(1505)
    y = np.convolve(y, np.ones(6), "valid")
    plain, forgetful = (Regressor(gamma=1, forgetting=rate).fit(X, y) for rate in (0, "auto"))
    assert forgetful.forgetting_ > 0
    assert forgetful.running_error_ < 0.97 * plain.running_error_
