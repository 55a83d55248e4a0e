"""Both routes on a cluster of real processes, against the same fits in this process."""

import gc
import os
import pickle
import signal
import time
from contextlib import contextmanager

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import TimeSeriesSplit

import kernelpath as kp
from estimator_helpers import classification_problem, decision_values, estimator_problem
from helpers import assert_close, regression_problem, run_script
from kernelpath import _core, _system
from kernelpath._dask import cluster
from kernelpath._dask.partitions import DaskRows

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
pd = pytest.importorskip("pandas")

MEMORY_LIMIT = 2e9
UNEVEN = (0, 170, 1, 0, 129, 0)
KINDS = [kp.KernelRegressor, kp.KernelClassifier]


@pytest.fixture(scope="module")
def shared_client():
    """Workers of one and two threads. The scheduler's HTTP port is on 127.0.0.1 too."""
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "memory_limit": MEMORY_LIMIT,
    }
    options |= {"scheduler_kwargs": {"dashboard": False}, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=0, threads_per_worker=1, **options) as local:
        local.scale(1)
        local.new_spec = local.new_spec | {"options": local.new_spec["options"] | {"nthreads": 2}}
        local.scale(2)
        with distributed.Client(local, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            client.run(exec, "import kernelpath")
            yield client


@pytest.fixture
def client(shared_client):
    """The current client, on which a test must leave nothing."""
    shared_client.wait_for_workers(2, timeout=120)
    with shared_client.as_current():
        yield shared_client
    assert_released(shared_client, collect=True)


def assert_released(client, collect=False):
    """A fit must free the workers by itself, but a Gram only once it is collected."""
    deadline = time.monotonic() + 5
    while left := list(client.cluster.scheduler.tasks):
        if collect and client.futures:
            gc.collect()
        assert time.monotonic() < deadline, f"the cluster still holds {left}"
        time.sleep(0.01)


def assert_same_model(model, local, X):
    assert (model.method_, model.n_iter_) == (local.method_, local.n_iter_)
    assert_close(decision_values(model, X), decision_values(local, X), 1e-6)


def partitioned(X, lengths=UNEVEN):
    return da.from_array(X, chunks=(lengths, *X.shape[1:]))


def kill(client, worker):
    pid = client.run(os.getpid, workers=[worker])[worker]
    os.kill(pid, signal.SIGKILL)


@contextmanager
def once_during(owner, name, call, action):
    """Run `action` on the arguments before the `call`th call of a method."""
    method, calls = getattr(owner, name), []

    def counted(*arguments, **options):
        calls.append(None)
        if len(calls) == call:
            action(*arguments)
        return method(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, counted)
        yield
    assert len(calls) >= call


def shares(client):
    """Each worker's share of K: its storage, and its part of the whole."""

    def held(dask_worker):
        values = [value for key, value in dask_worker.data.items() if key.startswith("_Share")]
        return [(share.storage, len(share._parts) / share._count) for share in values]

    return sorted(share for own in client.run(held).values() for share in own)


@pytest.mark.parametrize("storage", ["free", "cached"])
def test_shared_products_match_the_matrix(client, storage, rng):
    X, V = rng.standard_normal((700, 3)), rng.standard_normal((700, 2))
    K = kp.Gram(X, storage=storage, backend="dask")
    assert_close(K @ V, kp.reference.gram(X) @ V, 1e-12)
    assert K.storage == storage
    assert shares(client) == [(storage, 1 / 3), (storage, 2 / 3)]
    wide = kp.Gram(X[:1], X, storage=storage, backend="dask")  # fewer rows than workers
    assert_close(wide @ V, kp.reference.gram(X[:1], X) @ V, 1e-12)
    assert_close(wide.T @ V[:1], kp.reference.gram(X, X[:1]) @ V[:1], 1e-12)


def test_sparse_float32_callable_and_linear_grams(client, rng):
    X, v = rng.standard_normal((90, 3)), rng.standard_normal(90)
    for points, kernel in [
        (sparse.csr_array(X), "laplacian"),
        (X.astype(np.float32), "matern32"),
        (X, lambda A, B: (1 + A @ B.T) ** 2),
        (X, "linear"),
    ]:
        K = kp.Gram(points, kernel=kernel, backend="dask")
        assert_close(K @ v, kp.Gram(points, kernel=kernel) @ v, 1e-5)
    K = pickle.loads(pickle.dumps(kp.Gram(X, backend="dask")))
    assert K.backend == "dask"
    assert_close(kp.nu_method(K, v, 3), kp.nu_method(kp.Gram(X), v, 3), 1e-10)


def test_x_is_sent_once_and_then_only_vectors(client, monkeypatch, rng):
    sizes, send = [], cluster.Job.send
    monkeypatch.setattr(
        cluster.Job, "send", lambda job, x: sizes.append(len(pickle.dumps(x))) or send(job, x)
    )
    X = rng.standard_normal((200, 50))
    kp.gradient_descent(kp.Gram(X, backend="dask"), X[:, 0], 4, step="bound")
    assert sizes[0] > X.nbytes
    assert len(sizes) >= 4
    assert max(sizes[1:]) < 2 * X[:, 0].nbytes


def test_each_worker_uses_its_own_threads(client):
    """The kernel cannot see them, so this asks in the task that applies the share."""

    def threads(dask_worker):
        return dask_worker.state.nthreads

    seen, submit = {}, cluster.Job.submit

    def asking(job, function, *arguments, workers=None):
        if function is cluster.on_threads:
            task = job.client.submit(
                function, arguments[0], lambda: _core.max_threads(), workers=workers, pure=False
            )
            seen[workers] = task.result()
        return submit(job, function, *arguments, workers=workers)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cluster.Job, "submit", asking)
        kp.Gram(np.eye(3), backend="dask") @ np.ones(3)
    most = _system.cpu_quota() or 2
    assert sorted(seen) == sorted(client.nthreads())
    assert all(min(count, most) <= seen[at] <= count for at, count in client.run(threads).items())


def test_caching_follows_each_workers_memory_limit(client, rng):
    # The triangle has 1.3 GB. A third is under half of what a worker can spare, and two are not.
    X = rng.standard_normal((17_600, 40))
    K = kp.Gram(X, backend="dask")
    assert K.storage == "free"
    assert shares(client) == [("cached", 1 / 3), ("free", 2 / 3)]
    with pytest.raises(MemoryError, match='storage="cached" needs'):
        kp.Gram(np.zeros((30_000, 1)), storage="cached", backend="dask")


@pytest.mark.parametrize("kind", KINDS)
def test_an_exact_fit_matches_the_local_one(client, kind):
    X, y = estimator_problem(kind, 300)
    held_out = {"X_val": X[250:], "y_val": y[250:]} if kind is kp.KernelClassifier else {}
    local = kind(kernel="poly", degree=2).fit(X[:250], y[:250], **held_out)
    model = clone(local).set_params(backend="dask").fit(X[:250], y[:250], **held_out)
    assert_released(client)
    assert_same_model(model, local, X)


def test_the_search_with_another_loss_matches_the_local_one(client):
    X, y = classification_problem(100, 2)
    local = kp.KernelClassifier(loss="logistic", cv=2).fit(X, y)
    model = clone(local).set_params(backend="dask").fit(X, y)
    assert_released(client)
    assert (model.solver_, model.alpha_) == ("newton", pytest.approx(local.alpha_))
    assert_same_model(model, local, X)


def test_an_exact_fit_learns_the_same_kernel(client):
    X, y = estimator_problem(kp.KernelRegressor, 150)
    local = kp.KernelRegressor(kernel="auto", gamma="learn", method="nu").fit(X, y)
    model = clone(local).set_params(backend="dask").fit(X, y)
    assert_released(client)
    assert_same_model(model, local, X)


def test_a_fitted_model_needs_no_cluster(shared_client, tmp_path):
    X, y = regression_problem(60)
    with shared_client.as_current():
        model = kp.KernelRegressor(method="nu", n_iter=3, step="bound", backend="dask").fit(X, y)
    kp.save(model, tmp_path / "model.kp")
    assert_close(list(kp.load(tmp_path / "model.kp").staged_predict(X))[-1], model.predict(X), 1e-9)
    with pytest.raises(RuntimeError, match=r"create a dask\.distributed\.Client"):
        model.fit(X, y)
    with pytest.raises(RuntimeError, match=r"create a dask\.distributed\.Client"):
        kp.KernelRegressor(n_components=5).fit(da.from_array(X), y)


@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_ends_a_fit_and_frees_the_workers(client):
    X, y = regression_problem(300)

    def interrupt(*_):
        assert client.futures  # so there is something to free
        signal.raise_signal(signal.SIGINT)

    for model, rows in [
        (kp.KernelRegressor(backend="dask"), X),
        (kp.KernelRegressor(n_components=10), partitioned(X)),
    ]:
        # The traceback is kept, as a notebook would keep it.
        with (
            once_during(cluster.Job, "results", 3, interrupt),
            pytest.raises(KeyboardInterrupt) as caught,
        ):
            model.fit(rows, y)
        assert_released(client)
        assert caught.traceback[-1].name == "interrupt"  # it still holds every frame of the fit
        assert not hasattr(model, "n_features_in_")


def test_a_workers_error_reaches_the_user(client):
    here = os.getpid()

    def kernel(A, B):
        return A @ B.T * (1 if os.getpid() == here else np.nan)

    with pytest.raises(ValueError, match="the kernel's output is not valid"):
        kp.KernelRegressor(kernel=kernel, backend="dask").fit(*regression_problem())


SKETCHES = {
    "cv": (kp.KernelRegressor, {}),
    "classes": (kp.KernelClassifier, {"class_weight": "balanced", "sketch": "fourier", "cv": 2}),
    "splitter": (kp.KernelRegressor, {"cv": TimeSeriesSplit(2), "step": "bound", "gamma": 0.3}),
    "learned": (kp.KernelRegressor, {"kernel": "auto", "gamma": "learn"}),
    "huber": (kp.KernelRegressor, {"loss": "huber", "n_iter": 2, "step": "bound", "gamma": 0.3}),
    "newton": (kp.KernelClassifier, {"loss": "logistic", "cv": 2}),
}


@pytest.mark.parametrize("case", SKETCHES)
def test_a_sketch_of_uneven_and_empty_partitions_matches_the_local_one(client, case, rng):
    kind, options = SKETCHES[case]
    X, y = estimator_problem(kind, 300)
    weights = rng.uniform(size=300) * (np.arange(300) != 170)  # one partition has no weight
    local = kind(n_components=25, **options).fit(X, y, weights)
    rows = da.from_array(X, chunks=(UNEVEN, (1, 2)))
    model = clone(local).fit(rows, da.from_array(y, chunks=77), da.from_array(weights, chunks=200))
    assert_same_model(model, local, X)
    if case == "cv":
        assert_close(model.predict_interval(X), local.predict_interval(X), 1e-6)
        assert_close(*(own.predict_interval(X, adaptive=True) for own in (model, local)), 1e-6)


def test_the_default_gamma_makes_the_units_of_partitioned_columns_idle(client):
    X, y = regression_problem(300)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    raw, model = X * [1e3, 1, 1e-2] + [0, 500, 0], kp.KernelRegressor(n_components=25, cv=2)
    expected = clone(model).fit(X, y).predict(X)
    assert_close(model.fit(partitioned(raw), y).predict(raw), expected, 1e-6)


def test_only_samples_of_x_are_fetched(client, monkeypatch):
    X, y = regression_problem(60_000, dtype=np.float32)
    fetched, take = [], DaskRows.take
    monkeypatch.setattr(DaskRows, "take", lambda X, rows: fetched.append(rows) or take(X, rows))
    monkeypatch.setattr("kernelpath._sketches.reduction.MOST_HELD_OUT", 600)
    monkeypatch.setattr("kernelpath._uncertainty.summarising.SAMPLE_ROWS", (50, 50))
    monkeypatch.setattr("kernelpath._tune.columns._MOST_ROWS", 256)
    local = kp.KernelRegressor(n_components=20, cv=2).fit(X, y)
    model = clone(local).fit(da.from_array(X, chunks=(25_000, 3)), y)
    assert sum(map(len, fetched)) < 4000
    np.testing.assert_array_equal(model.X_fit_, local.X_fit_)
    assert_same_model(model, local, X[:100])


def test_frames_of_unknown_lengths(client):
    X, y = classification_problem(300)
    table = pd.DataFrame(X, columns=list("abc")).assign(y=np.array(list("pqr"))[y], row=range(300))
    frame = dd.from_pandas(table, npartitions=3)
    frame, table = frame[frame.row >= 120], table[table.row >= 120]  # empties a partition
    names = list("abc")
    local = kp.KernelClassifier(n_components=15, gamma=0.3)
    local.fit(table[names], table.y, X_val=table[names], y_val=table.y)
    model = clone(local).fit(frame[names], frame.y, X_val=frame[names], y_val=frame.y)
    assert list(model.feature_names_in_) == names
    assert_same_model(model, local, table[names])
    assert model.score(frame[names], frame.y) == local.score(table[names], table.y)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[list("bac")])


def test_sparse_partitions(client):
    X, y = regression_problem(300)
    X[abs(X) < 0.5] = 0
    local = kp.KernelRegressor(n_components=15, alpha=0.1).fit(sparse.csr_array(X), y)
    rows = partitioned(X, (100, 200)).map_blocks(sparse.csr_matrix)
    assert_same_model(clone(local).fit(rows, y), local, X)


def test_bad_partitions_are_named(client):
    X, y = regression_problem(300)
    model, spoiled = kp.KernelRegressor(n_components=5), X.copy()
    spoiled[200, 1] = np.nan
    for arguments, message in [
        ({"X": partitioned(spoiled), "y": y}, "X is not valid.*NaN"),
        ({"X": X, "y": partitioned(spoiled[:, 1])}, "y is not valid.*NaN"),
        ({"X": X, "y": y, "X_val": partitioned(spoiled), "y_val": y}, "X_val is not valid.*NaN"),
        ({"X": partitioned(X), "y": y[1:]}, "y has 299 rows, but 300"),
        ({"X": partitioned(X)[:0], "y": y}, "X has no rows"),
        ({"X": partitioned(y), "y": y}, "X must be a 2-D Dask array"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(**arguments)


def test_what_cannot_work_says_why(client, monkeypatch):
    X, y = regression_problem(300)
    for use in (
        lambda rows: kp.KernelRegressor(backend="dask").fit(rows, y),
        lambda rows: kp.OnlineKernelRegressor().fit(rows, y),
        kp.Gram,
    ):
        with pytest.raises(TypeError, match=r"X is a Dask collection.*X\.compute\(\)"):
            use(partitioned(X))
    with pytest.raises(ValueError, match="pass a Dask array or frame"):
        kp.KernelRegressor(n_components=5, backend="dask").fit(X, y)
    with pytest.raises(ValueError, match="precomputed"):
        kp.Gram(np.eye(3), kernel="precomputed", backend="dask")
    task = client.submit(kp.Gram, X, backend="dask")
    assert "inside a Dask task" in str(task.exception())
    task.release()
    monkeypatch.setattr(client, "nthreads", dict)
    with pytest.raises(RuntimeError, match="needs a worker"):
        kp.Gram(X, backend="dask")
    monkeypatch.setattr(cluster, "_REPLACEMENT_SECONDS", 0.0)
    with pytest.raises(RuntimeError, match="has had no worker"):
        cluster.run_job(client, print)


@pytest.mark.parametrize("options", [{}, {"n_components": 20}, {"n_neighbors": 8}], ids=str)
def test_outputs_are_lazy(options):
    X, y = regression_problem(300, targets=2)
    rows = partitioned(X)
    unknown = rows[rows[:, 0] > 0]
    regressor = kp.KernelRegressor(**options).fit(X, y)
    losses = {} if "n_neighbors" in options else {"loss": "logistic", "n_iter": 5}
    classifier = kp.KernelClassifier(**options, **losses)
    classifier.fit(X, np.where(y[:, 0] > 0, "up", "down"))
    for method in (
        regressor.predict,
        lambda X: regressor.predict_interval(X)[0],
        lambda X: next(regressor.staged_predict(X)),
        classifier.decision_function,
        classifier.predict_proba,
    ):
        assert method(rows).shape == method(X).shape
        assert_close(method(unknown).compute(scheduler="sync"), method(X[X[:, 0] > 0]), 1e-12)

    labels, expected = classifier.predict(rows), classifier.predict(X)
    classifier.fit(X, y[:, 1] > 0)  # must not reach what was asked for before
    assert labels.dtype == expected.dtype
    np.testing.assert_array_equal(labels.compute(scheduler="sync"), expected)
    spoiled = regressor.predict(rows * np.nan)
    with pytest.raises(ValueError, match=r"X is not valid.*NaN"):
        spoiled.compute(scheduler="sync")
    with pytest.raises(ValueError, match="2 features"):
        regressor.predict(rows[:, :2])


def test_everything_else_works_without_dask():
    script = """
        import sys, numpy as np, kernelpath as kp
        assert "dask" not in sys.modules and "distributed" not in sys.modules
        sys.modules["distributed"] = None
        X = np.eye(6)
        kp.KernelRegressor(n_components=3).fit(X, X[0]).predict(X)
        try:
            kp.Gram(X, backend="dask")
        except ImportError as error:
            print(error)
    """
    assert 'install the "dask" extra' in run_script(script)


@pytest.fixture
def pause(client, monkeypatch):
    """`pause(*workers)` has them pause for memory, and `pause()` lets all run again."""
    monkeypatch.setattr(cluster, "_PAUSE_SECONDS", 0.2)

    def set_threshold(paused, dask_worker):
        manager = dask_worker.memory_manager
        manager.memory_pause_fraction = 1e-9 if dask_worker.address in paused else 0.8

    def pause(*workers):
        client.run(set_threshold, workers)
        deadline = time.monotonic() + 10
        while cluster._survey(client)[1] != set(workers):
            assert time.monotonic() < deadline
            time.sleep(0.01)

    yield pause
    pause()


def exact_and_sketched(route):
    """A local model, its twin for the cluster, the twin's rows, and the data."""
    X, y = regression_problem(300)
    if route == "exact":
        local = kp.KernelRegressor(method="nu", n_iter=4, step="bound", solver="direct").fit(X, y)
        return local, clone(local).set_params(backend="dask"), X, X, y
    local = kp.KernelRegressor(n_components=10, gamma=0.3, cv=2).fit(X, y)
    return local, clone(local), partitioned(X, (100, 100, 100)), X, y


@pytest.mark.parametrize("route", ["exact", "sketched"])
@pytest.mark.parametrize("moment", ["__init__", "send", "submit"])
def test_a_fit_goes_on_without_a_paused_worker(client, pause, route, moment):
    local, model, rows, X, y = exact_and_sketched(route)
    victim = min(client.nthreads())
    call = {"__init__": 1, "send": 2, "submit": 7}[moment]
    with once_during(cluster.Job, moment, call, lambda *_: pause(victim)):
        model.fit(rows, y)
    assert_same_model(model, local, X)


def test_a_task_that_is_queued_on_a_paused_worker_runs_elsewhere(client, pause):
    victim, other = sorted(client.nthreads(), key=client.nthreads().get)
    gate = distributed.Event(client=client)

    def work(job):
        if victim not in job.workers:
            return job.results([job.submit(lambda: distributed.get_worker().address)])
        first = job.submit(gate.wait, 30, workers=victim)
        while not any(client.processing([victim]).values()):
            time.sleep(0.01)
        queued = job.submit(str, workers=victim)
        pause(victim)
        gate.set()
        return job.results([first, queued])

    assert cluster.run_job(client, work) == [other]


def test_a_cluster_that_is_all_paused_is_waited_for_but_not_for_ever(client, pause):
    X, workers = np.eye(3), list(client.nthreads())
    pause(*workers)
    with (
        dask.config.set({"distributed.scheduler.no-workers-timeout": "200ms"}),
        pytest.raises(RuntimeError, match=r"no worker running for 0\.2 seconds, and 2 are paused"),
    ):
        kp.Gram(X, backend="dask")
    with once_during(cluster.Job, "submit", 1, lambda *_: pause(workers[0])):
        assert_close(kp.Gram(X, backend="dask") @ X, kp.reference.gram(X), 1e-12)


@pytest.mark.parametrize("route", ["exact", "sketched"])
def test_an_adaptive_cluster_grows_from_no_workers(route):
    local, model, rows, X, y = exact_and_sketched(route)
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    options |= {"scheduler_kwargs": {"dashboard": False}, "silence_logs": 50, "processes": False}
    with (
        distributed.LocalCluster(n_workers=0, threads_per_worker=1, **options) as adaptive,
        distributed.Client(adaptive, set_as_default=False) as client,
        client.as_current(),
    ):
        adaptive.adapt(minimum=0, maximum=2, interval="100ms")
        assert not client.nthreads()
        assert_same_model(model.fit(rows, y), local, X)


def test_an_exact_fit_survives_a_killed_worker(client):
    X, y = regression_problem(300)
    local, victim = kp.KernelRegressor(kernel="poly").fit(X, y), min(client.nthreads())
    with once_during(cluster.Job, "total", 3, lambda *_: kill(client, victim)):
        model = kp.KernelRegressor(kernel="poly", backend="dask").fit(X, y)
    assert victim not in client.nthreads()
    assert_same_model(model, local, X)


def test_a_sketch_survives_a_killed_worker(client):
    X, y = regression_problem(300)
    local, victims = kp.KernelRegressor(n_components=25, gamma=0.3, cv=2).fit(X, y), []

    def kill_a_holder(job, sums):
        distributed.wait(sums)
        victims.extend(client.who_has(sums[:1])[sums[0].key])
        kill(client, victims[0])

    with once_during(cluster.Job, "total", 1, kill_a_holder):
        model = clone(local).fit(partitioned(X), y)
    assert victims[0] not in client.nthreads()
    with pytest.raises(cluster._WorkerLost):  # it may also die just before something is sent to it
        cluster.Job(client, {}).send(y, victims[0])
    assert_same_model(model, local, X)


def test_the_subspace_solver_shares_its_products(client):
    X, y = regression_problem(2100, d=6)
    shared, local = (
        kp.KernelRegressor(solver="subspace", backend=backend).fit(X, y)
        for backend in ("dask", "cpu")
    )
    assert (shared.solver_, shared.method_) == ("subspace", local.method_)
    assert_close(shared.predict(X), local.predict(X), 1e-2)
    assert_released(client)
