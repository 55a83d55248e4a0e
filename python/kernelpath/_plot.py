"""A picture of a fitted path."""

from copy import copy
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ._estimators.grouped import Grouped, groups_in
from ._select.rules import RULES
from ._validation import check_choice, check_integer

_LABELS = {
    "gd": "gradient descent",
    "heavy_ball": "heavy-ball",
    "nu": "nu-method",
    "nesterov": "Nesterov",
}
_AXES = {"time": "effective time (1 / regularisation)", "iterations": "iterations"}


def plot_path(model: Any, *, x: str = "time", target: int = 0, ax: Any = None) -> Any:
    """Draw each method's error against effective time, and mark the chosen model.

    With `x="iterations"` the horizontal axis counts steps, which shows how many fewer the
    accelerated methods take. Ridge takes none, so its best candidate is a level line there. The
    band is one standard deviation over the folds. `target` picks a column of y. Returns the
    Matplotlib axes.

    Examples
    --------
    >>> import kernelpath as kp
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(200, noise=1.0, random_state=0)
    >>> ax = kp.plot_path(kp.KernelRegressor().fit(X, y))
    >>> ax.get_xlabel()
    'effective time (1 / regularisation)'
    >>> ax.figure.savefig("path.png")
    """
    try:
        from matplotlib import axes, pyplot, ticker
    except ImportError as error:
        raise ImportError('plot_path needs Matplotlib: install the "plot" extra') from error
    if hasattr(model, "partial_fit"):
        raise TypeError(
            f"{type(model).__name__} learns from a stream in one pass, so it has no path to plot. "
            "Its running_error_ shows how well it predicts"
        )
    check_choice(x, "x", _AXES)
    if not isinstance(ax, axes.Axes | None):
        raise TypeError(f"ax must be one Matplotlib Axes, not a {type(ax).__name__}")
    check_is_fitted(model)
    if isinstance(fit := getattr(model, "_kept", None), Grouped):
        target = check_integer(target, "target", at_least=0, at_most=fit.shape[0] - 1)
        columns, part = next(own for own in groups_in(fit) if target in own[0])
        model, target = copy(model), columns.tolist().index(target)
        model._kept = part
    model = getattr(model, "estimator_", model)
    if (path := getattr(model, "path_", None)) is None:
        raise TypeError(f"model must be a kernelpath estimator, not a {type(model).__name__}")
    target = check_integer(target, "target", at_least=0, at_most=np.size(path.best_index) - 1)

    def column(values: Any) -> Any:
        return values if values is None or values.ndim == 1 else values[:, target]

    best = np.ravel(path.best_index)[target]
    time = path.effective_time if x == "time" else path.iteration
    if np.isnan(time).all():
        raise ValueError(
            'x="iterations" needs a method that takes steps, but this model has only ridge: use '
            'x="time", or fit a KernelRegressor or KernelClassifier with another method'
        )
    training = column(path.training_error)
    judged, spread, name = column(path.validation_error), column(path.validation_std), "validation"
    rule = RULES.get(str(model.n_iter))
    if judged is None and rule is not None and rule.compares:
        judged, name = column(path.criterion), model.n_iter.upper()
    ax = ax or pyplot.subplots(figsize=(7, 4), layout="constrained")[1]

    for index, method in enumerate(dict.fromkeys(path.method)):
        rows, colour, label = path.method == method, f"C{index}", _LABELS.get(method, method)
        if np.isnan(time[rows]).all():
            lowest = (training if judged is None else judged)[rows].min()
            ax.axhline(lowest, color=colour, linestyle="--", label=f"{label} at its best")
            continue
        if judged is not None:
            ax.plot(time[rows], judged[rows], color=colour, label=label)
        if spread is not None and method == path.method[best]:
            low, high = (judged - spread)[rows], (judged + spread)[rows]
            ax.fill_between(time[rows], low, high, color=colour, alpha=0.2, linewidth=0)
        own_label = label if judged is None else None
        ax.plot(time[rows], training[rows], color=colour, linestyle=":", label=own_label)

    ridge = path.method[best] == "ridge"
    setting = f"alpha = {path.alpha[best]:.3g}" if ridge else f"{path.iteration[best]:,.0f} steps"
    chosen = f"chosen: {_LABELS.get(path.method[best], path.method[best])}, {setting}"
    height = (training if judged is None else judged)[best]
    ax.plot(
        np.nan_to_num(time[best], nan=np.nanmax(time)), height, "k*", markersize=12, label=chosen
    )

    kinds = "training error" if judged is None else f"{name} (solid), training (dotted) error"
    ax.set(xlabel=_AXES[x], ylabel=kinds)
    if np.nanmax(time) > 0:
        ax.set_xscale("log")
    if height > 0:
        # Training error falls without end, and would flatten the part that matters.
        ax.set_yscale("log")
        first = (training if judged is None else judged)[0]
        ax.set_ylim(max(training.min(), height / 8) / 1.1, 1.2 * max(first, training[0], height))
        decades = np.ptp(np.log10(ax.get_ylim()))
        if decades < 3:  # where the powers of ten alone are too few
            locator = ticker.LogLocator(subs=(1, 2, 3, 5), numticks=99)
            ax.yaxis.set_major_locator(locator if decades > 0.7 else ticker.MaxNLocator(6))
            ax.yaxis.set_major_formatter("{x:g}")
            ax.yaxis.set_minor_formatter(ticker.NullFormatter())
    ax.legend(frameon=False)
    return ax
