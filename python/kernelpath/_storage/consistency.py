"""Whether a fitted model is whole, and its arrays agree with each other."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier

from .._sketches.choice import SKETCHES
from .._validation import check_choice, check_integer


def check_consistent(model: Any) -> None:
    """Raise a ValueError that names the first attribute at fault."""
    if not any(name.endswith("_") for name in vars(model)):
        return
    try:
        _check_function(model)
        if is_classifier(model):
            _check_classes(model)
        if hasattr(model, "partial_fit"):
            _check_stream(model)
        else:
            _check_path(model)
            if not is_classifier(model):
                _check_residuals(model)
    except (AttributeError, KeyError, RuntimeError, TypeError) as error:
        raise ValueError(f"the fitted model is incomplete: {error}") from error


def _require_shape(value: Any, name: str, shape: tuple[int, ...]) -> None:
    if not isinstance(value, np.ndarray | float) and not sparse.issparse(value):
        raise ValueError(f"{name} must be an array, not a {type(value).__name__}")
    if np.shape(value) != shape:
        raise ValueError(f"{name} has shape {np.shape(value)}, but the model needs {shape}")


def _require_floats(value: Any, name: str, shape: tuple[int, ...]) -> None:
    _require_shape(value, name, shape)
    values = np.asarray(value)
    if values.dtype not in (np.float32, np.float64) or not np.isfinite(values).all():
        raise ValueError(f"{name} must hold finite floats")


def _sizes(model: Any) -> tuple[int, int]:
    """The numbers of training rows and of targets."""
    shape = model.dual_coef_.shape
    if len(shape) not in (1, 2) or 0 in shape:
        raise ValueError(f"dual_coef_ has shape {shape}, but must be (n,) or (n, k)")
    return shape[0], shape[-1] if len(shape) == 2 else 1


def _check_function(model: Any) -> None:
    n, _ = _sizes(model)
    d = check_integer(model.n_features_in_, "n_features_in_", at_least=1)
    _require_floats(model.dual_coef_, "dual_coef_", model.dual_coef_.shape)
    _require_floats(model.intercept_, "intercept_", model.dual_coef_.shape[1:])
    _require_floats(model.gamma_, "gamma_", () if isinstance(model.gamma_, float) else (d,))
    if hasattr(model, "feature_names_in_"):
        _require_shape(model.feature_names_in_, "feature_names_in_", (d,))
    X = model.X_fit_
    sketch = model._sketch
    if sketch is not None and check_choice(sketch["name"], "sketch", SKETCHES) == "fourier":
        for name, shape in (("frequencies", (d, n)), ("phases", (n,)), ("origin", (d,))):
            _require_floats(sketch[name], f"the sketch's {name}", shape)
    elif model._fitted_kernel().is_precomputed:
        if X is not None or d != n:
            raise ValueError(f"a precomputed kernel needs no X_fit_, and n_features_in_ = {n}")
    elif sparse.issparse(X):
        _require_shape(X, "X_fit_", (n, d))
        _require_floats(X.data, "X_fit_", (X.nnz,))
    else:
        _require_floats(X, "X_fit_", (n, d))


def _check_path(model: Any) -> None:
    (n, k), path, recipe = _sizes(model), model.path_, model._recipe
    if model._sketch is None:
        _require_floats(recipe["targets"], "the training targets", (n, k))
        _require_floats(recipe["weights"], "the training weights", (n,))
    rows = path.method.size
    for name in ("method", "iteration", "alpha", "effective_time"):
        _require_shape(path[name], f"path_.{name}", (rows,))
    best = np.asarray(path.best_index)
    if (
        best.shape not in ((), (k,))
        or best.dtype.kind != "i"
        or ((best < 0) | (best >= rows)).any()
    ):
        raise ValueError(f"path_.best_index must name one of the path's {rows} rows")
    if model._stages is not None or model.X_fit_ is None or model._sketch is not None:
        _require_shape(model._stages, "the stages", (rows, n, k))


def _check_stream(model: Any) -> None:
    (n, k), state = _sizes(model), model._state
    sketch, plan = model._sketch, model._awaited
    rows = n if sketch is None and plan is None else model.n_samples_seen_
    if (state["rows"], model._settings["targets"]) != (rows, k):
        raise ValueError(f"the stream's state is not that of {rows} rows and {k} targets")
    if sketch is not None and sketch["name"] == "nystroem":
        _require_floats(sketch["whitening"], "the sketch's whitening", (n, n))
    if plan is not None:
        for name, least in (("rows", n + 1), ("size", 1), ("seed", 0)):
            check_integer(plan[name], f"the planned sketch's {name}", at_least=least)
    # The stream allocates by its settings, so their size is checked against the updates first.
    columns = k * len(model._settings["steps"]) * (2 if model._settings["averaged"] else 1)
    _require_floats(model._updates, "the updates", (n, columns))
    stream = model._stream()  # which checks the state's shapes
    for name, value in stream.state().items():
        if np.isnan(value).any() or (name != "losses" and np.isinf(value).any()):
            raise ValueError(f"the stream's {name} must be finite")
    if not isinstance(model._arguments, dict):
        raise ValueError("the stream's arguments must be a dict")
    if is_classifier(model):
        _require_floats(model._class_factors, "the class weights", model.classes_.shape)
        _require_floats(model._class_totals, "the class totals", model.classes_.shape)


def _check_classes(model: Any) -> None:
    flat = model.dual_coef_.ndim == 1
    _require_shape(model.classes_, "classes_", (2,) if flat else model.dual_coef_.shape[1:])


def _check_residuals(model: Any) -> None:
    if (residuals := model._residuals) is not None:
        rows = residuals["weights"].size
        _require_floats(residuals["weights"], "the held-out weights", (rows,))
        _require_shape(residuals["sizes"], "the held-out residuals", (rows, _sizes(model)[1]))
