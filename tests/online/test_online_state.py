"""The online estimators' state: bad and interrupted chunks, growth, and resuming a stored model."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import kernelpath as kp
from helpers import assert_close, cauchy_kernel, run_script
from online_helpers import ONLINE, assert_same_model, feed, stream_problem

Regressor, Classifier = ONLINE


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"step": 0}, "step must be above 0"),
        ({"step": "fast"}, "step='fast' is unknown"),
        ({"decay": 2}, "decay must be at most 1"),
        ({"average": "yes"}, "average='yes' is unknown"),
        ({"average": 1}, "average must be True or False"),
        ({"horizon": 0}, "horizon must be at least 1"),
        ({"gamma": "cv"}, "gamma='cv' is unknown"),
        ({"kernel": "precomputed"}, "cannot follow a stream"),
        ({"forgetting": 1}, "forgetting must be below 1"),
        ({"forgetting": "auto", "average": True}, "forgetting needs the last iterate"),
        ({"n_components": 0}, "n_components must be at least 1"),
        ({"n_components": 5, "sketch": "fourier", "kernel": "poly"}, "needs one of the kernels"),
        ({"centers": np.ones((4, 2))}, "centers has 2 features"),
        ({"random_state": "seed"}, "random_state is not valid"),
        ({"loss": "hinge"}, "loss='hinge' is unknown"),
        ({"class_weight": "equal"}, "class_weight must be a dict"),
    ],
)
def test_a_bad_argument_is_named_and_nothing_is_fitted(options, message):
    model = Classifier(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(*stream_problem(Classifier))
    assert vars(model) == vars(Classifier(**options))


@pytest.mark.parametrize("kind", ONLINE)
def test_bad_chunks_leave_the_model_as_it_was(kind):
    X, y = stream_problem(kind)
    options = {"kernel": "poly", "step": 0.002, "gamma": 0.3}
    options |= {"class_weight": "balanced"} if kind is Classifier else {}
    model = feed(kind(**options), X[:60], y[:60], 7)
    stored = pickle.dumps(model)
    chunks = [
        ("NaN", X * np.nan, y, None),
        ("2 features", X[:, :2], y, None),
        ("inconsistent numbers", X, y[:5], None),
        ("negative", X, y, -1.0),
        ("sample_weight", X, y, np.zeros(5)),
        ("sample_weight", X, y, "heavy"),
        ("sparse", sparse.csr_array(X), y, None),
        ("overflow", X * 1e200, y, None),
        ("diverged", np.vstack([X, 100 * X]), np.concatenate([y, y]), None),
        ("not in classes", X, y + 1, None)
        if kind is Classifier
        else ("2 target", X, y[:, 0], None),
    ]
    for message, points, targets, weights in chunks:
        with pytest.raises((ValueError, TypeError), match=message):
            model.partial_fit(points, targets, sample_weight=weights)
        assert pickle.dumps(model) == stored
    model.partial_fit(X[60:], y[60:])
    assert_same_model(model, kind(**options).fit(X, y), 1e-10)


def test_targets_whose_square_overflows_are_refused():
    X, y = stream_problem(Regressor)
    with pytest.raises(ValueError, match="scale X or y down"):
        Regressor().fit(X, y * 1e200)


def test_an_interrupt_in_the_middle_of_a_chunk_leaves_the_model_as_it_was():
    X, y = stream_problem(Regressor, 600)
    armed = []

    def kernel(A, B):
        # Only the sweep's last block pairs the last row with the first.
        if armed and len(B) > len(A) and (A[-1] == X[-1]).all() and (B[0] == X[0]).all():
            raise KeyboardInterrupt
        return cauchy_kernel(A, B)

    model, twin = (feed(Regressor(kernel=kernel), X[:500], y[:500], 499) for _ in range(2))
    armed.append(True)
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(X[500:], y[500:] + 5)
    armed.clear()
    assert_same_model(model, twin, 0)
    assert_same_model(*(one.partial_fit(X[550:], y[550:]) for one in (model, twin)), 0)


def test_classes_are_needed_once_and_cannot_change():
    X, y = stream_problem(Classifier)
    labels = np.array(["ash", "elm", "oak"])[y]
    with pytest.raises(ValueError, match="classes must be passed"):
        Classifier().partial_fit(X, labels)
    model = Classifier().partial_fit(X[:60], labels[:60], classes=["oak", "yew", "ash", "elm"])
    assert model.partial_fit(X[60:], labels[60:]).score(X, labels) > 0.7
    assert model.decision_function(X).shape == (120, 4)
    with pytest.raises(ValueError, match="the stream began with"):
        model.partial_fit(X, labels, classes=["ash", "elm", "oak"])


def test_an_argument_that_changes_in_mid_stream_is_refused():
    X, y = stream_problem(Regressor)
    model = Regressor(gamma=np.array([0.1, 0.2, 0.3])).fit(X, y).partial_fit(X, y)
    before = model.predict(X)
    model.gamma[0] = 5
    assert_close(model.predict(X), before, 0)
    with pytest.raises(ValueError, match="gamma has changed"):
        model.partial_fit(X, y)


@pytest.mark.parametrize("kind", ONLINE)
def test_data_frames_keep_their_columns(kind):
    pd = pytest.importorskip("pandas")
    X, y = stream_problem(kind)
    frame = pd.DataFrame(X, columns=list("abc"))
    model = feed(kind(), frame, y, 50)
    assert_same_model(model, feed(kind(), X, y, 50), 0)
    with pytest.raises(ValueError, match="feature names should match"):
        model.partial_fit(frame[list("cba")], y)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_storage_moves_rarely_and_its_spare_room_is_not_stored(convert):
    X, y = stream_problem(Regressor, 150)
    model, addresses = Regressor(gamma=0.3), []
    for i in range(150):
        points = model.partial_fit(convert(X[[i]]), y[[i]]).X_fit_
        values = points.data if sparse.issparse(points) else points
        addresses.append([values.ctypes.data, model._kept.updates.ctypes.data])
    assert (np.count_nonzero(np.diff(addresses, axis=0), axis=0) < 16).all()
    whole = Regressor(gamma=0.3).fit(convert(X), y)
    assert abs(len(pickle.dumps(model)) - len(pickle.dumps(whole))) < 100


def test_a_copy_continues_apart_from_its_original():
    X, y = stream_problem(Regressor)
    model, twin = (feed(Regressor(), X[:60], y[:60], 7) for _ in range(2))
    other = copy.copy(model)
    model.partial_fit(X[60:62], y[60:62])
    other.partial_fit(X[70:72], y[70:72])
    twin.partial_fit(X[60:62], y[60:62])
    assert_same_model(*(one.partial_fit(X[80:], y[80:]) for one in (model, twin)), 0)


def test_a_stored_stream_resumes_bit_for_bit_in_another_process(tmp_path):
    models = [
        (Regressor(decay=0.1), np.float32),
        (Classifier(loss="logistic", class_weight="balanced"), sparse.csr_array),
    ]
    for index, (model, convert) in enumerate(models):
        X, y = stream_problem(type(model), 300)
        feed(model, convert(X[:200]), y[:200], 33)
        rest = convert(X[200:]), y[200:]
        kp.save(model, tmp_path / f"{index}.kp")
        (tmp_path / f"{index}.pickle").write_bytes(pickle.dumps((model, rest)))
        model.partial_fit(*rest)
    run_script(f"""
        import pathlib, pickle
        import kernelpath as kp
        for path in pathlib.Path({str(tmp_path)!r}).glob("*.pickle"):
            model, rest = pickle.loads(path.read_bytes())
            kp.save(model.partial_fit(*rest), path.with_suffix(".unpickled"))
            model = kp.load(path.with_suffix(".kp"))
            kp.save(model.partial_fit(*rest), path.with_suffix(".loaded"))
    """)
    for index, (model, _) in enumerate(models):
        for way in ("unpickled", "loaded"):
            assert_same_model(kp.load(tmp_path / f"{index}.{way}"), model, 0)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: model._kept.sums.update(rows=3), "not that of 120 rows"),
        (lambda model: model._kept.sums.update(leaders=np.array([16])), "does not match"),
        (lambda model: model._kept.sums.update(bias=np.zeros(2)), "does not match"),
        (lambda model: model._kept.sums.update(weight=np.nan), "weight must be finite"),
        (lambda model: model._kept.sums.update(centre="none"), "incomplete"),
        (lambda model: model._kept.sums.pop("reach"), "incomplete"),
        (lambda model: model._kept.settings.update(targets=2**40), "not that of 120 rows"),
        (lambda model: model._kept.settings.update(unit="other"), "no setting called other"),
        (
            lambda model: vars(model._kept).update(updates=np.ones((5, 2))),
            "the updates has shape",
        ),
        (
            lambda model: vars(model._kept.classes).update(totals=np.zeros(2)),
            "class totals has shape",
        ),
    ],
)
def test_a_state_that_disagrees_with_itself_is_refused(damage, message, tmp_path):
    model = Classifier().fit(*stream_problem(Classifier))
    damage(model)
    with pytest.raises(ValueError, match=message):
        kp.save(model, tmp_path / "model.kp")


@pytest.mark.parametrize("suffix", ["kp", "pickle"])
@pytest.mark.parametrize("name", ["regressor", "classifier", "nystroem", "fourier", "waiting"])
@pytest.mark.parametrize("version", range(1, kp._storage.state.FORMAT_VERSION + 1))
def test_fixtures_of_every_version_predict_and_continue(version, name, suffix):
    folder = Path(__file__).parents[1] / "fixtures" / f"v{version}"
    path = folder / f"online_{name}.{suffix}"
    model = kp.load(path) if suffix == "kp" else pickle.loads(path.read_bytes())
    expected = json.loads(path.with_suffix(".json").read_text())
    values = getattr(model, "decision_function", model.predict)
    assert_close(values(expected["X"]), expected["before"], 1e-10)
    model.partial_fit(expected["X"], expected["y"])
    assert_close(values(expected["X"]), expected["after"], 1e-10)
    assert_close(model.running_error_, expected["running_error"], 1e-10)
