"""Stored models: round trips, other processes and damaged files."""

import copy
import io
import json
import os
import pickle
import signal
import tracemalloc
import zipfile

import joblib
import numpy as np
import pytest
from scipy import sparse
from sklearn import model_selection
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import kernelpath as kp
from helpers import assert_close, cauchy_kernel, regression_problem, run_python, run_script
from kernelpath._storage import resampling, state

ESTIMATORS = [kp.KernelRegressor, kp.KernelClassifier]
X, Y = regression_problem(40, targets=3)


class Subclass(kp.KernelRegressor):
    pass


def fit(kind, points=X, **options):
    return kind(**options).fit(points, Y if kind is kp.KernelRegressor else Y.argmax(axis=1))


def outputs(model, points=X):
    return getattr(model, "decision_function", model.predict)(points)


def assert_same(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, np.ndarray):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if expected.dtype == object:
            assert_same(actual.tolist(), expected.tolist())
        else:
            assert actual.tobytes() == expected.tobytes()
    elif sparse.issparse(expected):
        assert_same(actual.toarray(), expected.toarray())
    elif isinstance(expected, dict):
        assert_same(list(actual.items()), list(expected.items()))
    elif isinstance(expected, list | tuple):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    elif hasattr(expected, "__dict__"):
        assert_same(sorted(vars(actual).items()), sorted(vars(expected).items()))
    else:
        assert repr(actual) == repr(expected)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.kp"


@pytest.fixture(params=["save", "pickle", "joblib"])
def round_trip(request, path):
    def through(model):
        if request.param == "pickle":
            return pickle.loads(pickle.dumps(model))
        library = (kp.save, kp.load) if request.param == "save" else (joblib.dump, joblib.load)
        library[0](model, path)
        return library[1](path)

    return through


@pytest.fixture(scope="module", params=ESTIMATORS)
def model(request):
    return fit(request.param)


@pytest.fixture
def saved(model, path):
    kp.save(model, path)
    return path


def rewrite(path, edit, compression=zipfile.ZIP_STORED):
    """Apply edit(document, members) to a saved file, and give it valid checksums."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members.pop("model.json"))
    edit(document, members)
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in {"model.json": json.dumps(document), **members}.items():
            archive.writestr(name, data)


def replace_array(path, attribute, data):
    def edit(document, members):
        document["attributes"][attribute] = {"array": len(members)}
        members[f"arrays/{len(members)}.npy"] = data

    rewrite(path, edit)


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def test_a_fitted_model_comes_back_whole(model, round_trip):
    loaded = round_trip(model)
    assert_same(loaded, model)
    assert_same(outputs(loaded), outputs(model))
    assert_same(list(loaded.staged_predict(X)), list(model.staged_predict(X)))
    assert loaded.dual_coef_.flags.writeable


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize(
    ("points", "options"),
    [
        (X.astype(np.float32), {"gamma": np.array([0.1, 0.2, 0.3])}),
        (sparse.csr_matrix(X * (X > 0)), {"kernel": "laplacian"}),
        (kp.reference.gram(X), {"kernel": "precomputed"}),
    ],
    ids=["float32", "sparse", "precomputed"],
)
def test_each_kind_of_points(kind, points, options, round_trip):
    model = fit(kind, points, n_iter=5, **options)
    loaded = round_trip(model)
    assert_same(loaded, model)
    assert_same(outputs(loaded, points), outputs(model, points))


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["a", "é"]),
        np.array(["a", "b"], object),
        np.array([False, True]),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[D]"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_their_type(labels, round_trip):
    model = kp.KernelClassifier(n_iter=5).fit(X, labels[(Y[:, 0] > 0).astype(int)])
    assert_same(round_trip(model).predict(X), model.predict(X))


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_an_unfitted_model_with_every_kind_of_value(kind, round_trip):
    values = [
        {1: 2.0, "1": None, (1, 2): True, np.int8(3): np.float32(0.1), np.str_("a"): b"\0"},
        [(np.arange(3), [4, 5]), (range(2, 9, 3), np.array([], bool))],
        (float("nan"), float("-inf"), -0.0, 2**100, np.float64("nan"), "\ud800"),
        np.array([[None, 1], ["a", (2.5, 1)]], object),
        np.asfortranarray(np.arange(6.0).reshape(2, 3)),
        np.array(3),
        {"array": 0},
    ]
    loaded = round_trip(kind(cv=values))
    assert_same(loaded, kind(cv=values))
    with pytest.raises(NotFittedError):
        loaded.predict(X)


@pytest.mark.parametrize("name", resampling._SPLITTERS)
def test_splitters(name, path):
    required = {"LeavePOut": [2], "LeavePGroupsOut": [2], "PredefinedSplit": [[0, 1, -1, 1]]}
    options = {"n_splits": 3, "random_state": 4} if "Shuffle" in name or "Repeated" in name else {}
    cv = getattr(model_selection, name)(*required.get(name, []), **options)
    kp.save(kp.KernelRegressor(cv=cv), path)
    loaded = kp.load(path).cv
    assert type(loaded) is type(cv)
    np.testing.assert_equal(vars(loaded), vars(cv))


@pytest.mark.parametrize("bits", resampling._BIT_GENERATORS)
@pytest.mark.parametrize("kind", [np.random.RandomState, np.random.Generator])
def test_random_generators_continue(kind, bits, path):
    generator = kind(getattr(np.random, bits)(1))
    generator.standard_normal(3)
    kp.save(kp.KernelRegressor(random_state=generator), path)
    assert_same(kp.load(path).random_state.standard_normal(5), generator.standard_normal(5))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (kp.KernelRegressor(kernel=cauchy_kernel), "kernel holds a callable"),
        (kp.KernelRegressor(cv=iter([])), "cv holds an object of type list_iterator"),
        (kp.KernelRegressor(gamma=np.ma.array([1.0])), "gamma holds .* MaskedArray"),
        (Subclass(), "not a Subclass"),
        (make_pipeline(kp.KernelRegressor()), "not a Pipeline"),
    ],
)
def test_what_is_not_data_is_refused_and_left_to_pickle(model, message, path):
    with pytest.raises(TypeError, match=f"{message}.*use pickle"):
        kp.save(model, path)
    assert not list(path.parent.iterdir())
    assert type(pickle.loads(pickle.dumps(model))) is type(model)


def test_a_callable_kernel_survives_pickle_and_copies():
    model = fit(kp.KernelRegressor, kernel=cauchy_kernel, n_iter=5)
    for other in (pickle.loads(pickle.dumps(model)), copy.copy(model), copy.deepcopy(model)):
        assert_same(other.predict(X), model.predict(X))


def test_a_pickle_names_only_the_public_class(model):
    named = []

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            named.append(f"{module}.{name}")
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(model))).load()
    assert named == [f"kernelpath.{type(model).__name__}"]


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_no_cache_is_stored(kind, path):
    points, y = regression_problem(1000)
    model = kind(n_iter=3, storage="cached").fit(points, np.sign(y))
    kp.save(model, path)
    assert max(path.stat().st_size, len(pickle.dumps(model))) < 4 * points.nbytes


def test_another_process_on_another_instruction_set(tmp_path):
    models = [fit(kind) for kind in ESTIMATORS]
    for i, model in enumerate(models):
        kp.save(model, tmp_path / f"{i}.kp")
    joblib.dump(models, tmp_path / "both.joblib")
    script = f"""
        import json, os, joblib, kernelpath as kp
        os.chdir({str(tmp_path)!r})
        assert kp._core.instruction_set == "baseline"
        for m in [kp.load("0.kp"), kp.load("1.kp"), *joblib.load("both.joblib")]:
            print(json.dumps(getattr(m, "decision_function", m.predict)({X.tolist()}).tolist()))
    """
    lines = run_script(script, env={"KERNELPATH_SIMD": "baseline"}).splitlines()
    for line, model in zip(lines, models * 2, strict=True):
        assert_close(json.loads(line), outputs(model), 1e-10)


def test_a_kill_during_save_leaves_the_old_file(path):
    kp.save(fit(kp.KernelRegressor, n_iter=2), path)
    before = path.read_bytes()
    script = (
        "import os, signal, numpy as np, kernelpath as kp\n"
        f"model = kp.load({str(path)!r}).set_params(tol=0.5)\n"
        "np.lib.format.write_array = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)\n"
        f"kp.save(model, {str(path)!r})"
    )
    assert run_python("-c", script).returncode == -signal.SIGKILL
    assert path.read_bytes() == before


def test_a_full_disk_leaves_the_old_file_and_no_other(model, saved, monkeypatch):
    def fail(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        kp.save(type(model)(), saved)
    assert list(saved.parent.iterdir()) == [saved]
    assert_same(kp.load(saved), model)


def test_saving_keeps_links_and_permissions(saved):
    link = saved.with_name("latest")
    link.symlink_to(saved)
    saved.chmod(0o600)
    kp.save(kp.KernelRegressor(tol=0.5), link)
    assert (kp.load(saved).tol, saved.stat().st_mode & 0o777) == (0.5, 0o600)


def test_bad_paths(tmp_path):
    with pytest.raises(FileNotFoundError, match="folder of path"):
        kp.save(kp.KernelRegressor(), tmp_path / "absent" / "model")
    with pytest.raises(ValueError, match="not a regular file"):
        kp.save(kp.KernelRegressor(), tmp_path)
    with pytest.raises(FileNotFoundError):
        kp.load(tmp_path / "absent")
    with pytest.raises(TypeError, match="path must be"):
        kp.load(io.BytesIO())


def test_cut_off_files(saved):
    whole = saved.read_bytes()
    for size in np.linspace(0, len(whole) - 1, 30).astype(int):
        saved.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=r"cannot load .*model\.kp.*cut off"):
            kp.load(saved)


def test_a_flipped_bit_never_changes_the_model(model, saved, rng):
    whole, refused = saved.read_bytes(), 0
    for place in rng.integers(len(whole), size=80):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << place % 8
        saved.write_bytes(damaged)
        try:
            loaded = kp.load(saved)
        except ValueError:
            refused += 1
        else:
            assert_same(loaded, model)
    assert refused > 40


def test_a_newer_format_says_to_upgrade(model, saved):
    rewrite(saved, lambda document, _: document.update(format_version=99, attributes=None))
    with pytest.raises(ValueError, match=r"format version 99.*upgrade kernelpath"):
        kp.load(saved)
    with pytest.raises(ValueError, match=r"format version 99.*upgrade kernelpath"):
        type(model)().__setstate__({"format_version": 99})


def test_parameters_added_later_take_their_defaults(model, saved):
    rewrite(saved, lambda document, _: document["parameters"].pop("momentum"))
    assert_same(kp.load(saved), model)


def test_attributes_that_others_added_are_kept(model, round_trip):
    own = copy.copy(model)
    own.trained_on_ = "March"
    assert round_trip(own).trained_on_ == "March"


def test_migrations_run_in_order(model, saved, monkeypatch):
    pickled = pickle.dumps(model)
    monkeypatch.setattr(state, "FORMAT_VERSION", state.FORMAT_VERSION + 2)
    monkeypatch.setitem(state._MIGRATIONS, state.FORMAT_VERSION - 2, lambda p, a: p.update(nu=3))
    monkeypatch.setitem(
        state._MIGRATIONS, state.FORMAT_VERSION - 1, lambda p, a: a.update(copied=p["nu"])
    )
    assert kp.load(saved).copied == pickle.loads(pickled).copied == 3


BAD_POSITION = {"dict": [["state", {"dict": [["pos", 10**6]]}]]}


@pytest.mark.parametrize(
    ("part", "name", "value", "message"),
    [
        (None, "class", "Gram", "class 'Gram' is not one of"),
        (None, "format_version", "1", "no valid format version"),
        ("parameters", "later", 1, r"lacks, \['later'\]"),
        ("parameters", "cv", {"splitter": ["GridSearchCV", {"dict": []}]}, "not a splitter"),
        ("parameters", "cv", {"pickled": 0}, "'pickled' is unknown or malformed"),
        ("parameters", "cv", {"array": 10**6}, "'array' is unknown or malformed"),
        ("parameters", "cv", {"object_array": [[10**12], []]}, "cannot reshape"),
        ("parameters", "random_state", {"generator": ["MT19937", BAD_POSITION]}, "out of range"),
        ("attributes", "predict", 1, "would hide"),
        ("attributes", "n_features_in_", 10**12, "X_fit_ has shape"),
        ("attributes", "_recipe", {"dict": []}, "incomplete"),
        ("attributes", "X_fit_", None, "X_fit_ must be an array"),
    ],
)
def test_bad_documents(part, name, value, message, saved):
    rewrite(saved, lambda document, _: document.get(part, document).update({name: value}))
    with pytest.raises(ValueError, match=message):
        kp.load(saved)


@pytest.mark.parametrize(
    ("attribute", "array", "message"),
    [
        ("X_fit_", X[1:], r"X_fit_ has shape \(39, 3\)"),
        ("X_fit_", X.astype(int), "X_fit_ must hold finite floats"),
        ("dual_coef_", np.ones((40, 2)), "intercept_ has shape"),
        ("intercept_", np.full(3, np.nan), "intercept_ must hold finite floats"),
        ("gamma_", np.ones(2), "gamma_ has shape"),
        ("feature_names_in_", np.array(["a"]), "feature_names_in_ has shape"),
    ],
)
def test_arrays_that_disagree(attribute, array, message, saved):
    replace_array(saved, attribute, npy(array))
    with pytest.raises(ValueError, match=message):
        kp.load(saved)


def test_too_few_classes(path):
    kp.save(fit(kp.KernelClassifier, n_iter=2), path)
    replace_array(path, "classes_", npy(np.arange(2)))
    with pytest.raises(ValueError, match="classes_ has shape"):
        kp.load(path)


def test_absurd_sizes_are_refused_before_allocating(saved):
    whole, header = saved.read_bytes(), io.BytesIO()
    fields = {"descr": "<f8", "fortran_order": False, "shape": (10**8, 3)}
    np.lib.format.write_array_header_1_0(header, fields)
    replace_array(saved, "X_fit_", header.getvalue())
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"claims shape \(100000000, 3\)"):
            kp.load(saved)
        sizes = whole.rindex(b"PK\1\2") + 20  # of the last member, in the zip's directory
        saved.write_bytes(whole[:sizes] + (2**31).to_bytes(4, "little") * 2 + whole[sizes + 8 :])
        with pytest.raises(ValueError, match="claims to hold"):
            kp.load(saved)
        assert tracemalloc.get_traced_memory()[1] < 1e7
    finally:
        tracemalloc.stop()


def test_compressed_members_are_refused(saved):
    rewrite(saved, lambda *_: None, zipfile.ZIP_DEFLATED)
    with pytest.raises(ValueError, match="compressed"):
        kp.load(saved)


def test_load_never_unpickles(saved):
    marker = saved.with_name("unpickled")

    class Marks:
        def __reduce__(self):
            return marker.touch, ()

    replace_array(saved, "X_fit_", npy(np.array([Marks()])))
    with pytest.raises(ValueError, match="not plain data"):
        kp.load(saved)
    saved.write_bytes(pickle.dumps(Marks()))
    with pytest.raises(ValueError, match=r"not from kernelpath\.save"):
        kp.load(saved)
    assert not marker.exists()
