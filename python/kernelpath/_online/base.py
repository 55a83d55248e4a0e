"""What the online regressor and classifier share: beginning a stream, and learning a chunk."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._estimators.base import KernelEstimator
from .._estimators.copies import originals
from .._estimators.idle import warn_of_idle_arguments
from .._kernels import Kernel
from .._sketches.blocks import block_height, float_rows
from .._sketches.choice import Sketch
from .._sketches.features import FeatureMap, rebuild
from .._tune.pool import Task
from .._tune.spread import starting_kernels
from .._typing import Floats, Indices, Points, Rows
from .._validation import (
    check_choice,
    check_flag,
    check_integer,
    check_seed,
    check_weights,
    is_default,
    require_floats,
)
from .growth import Room
from .opening import MOST_ROWS, Opening
from .order import are_sorted
from .race import longest_sweep, stream_settings

# A stream is exact until it has this many rows for each centre, and then chooses among them.
_ROWS_PER_CENTRE = 4


class OnlineModel(KernelEstimator):
    """f(x) = intercept + sum_i c_i k(x_i, x), over the rows of positive weight so far.

    With a sketch the sum is over its basis, and `_updates` has a row for each feature: the sum of
    that feature times the rows' updates.

    A chunk replaces attributes and never changes one in place, so that it can be undone.
    """

    _NOT_STORED = ("_room",)

    shuffle: bool | str
    random_state: Any
    step_: Any
    average_: Any
    forgetting_: Any
    running_error_: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def _has_begun(self) -> bool:
        return "_state" in vars(self)

    @property
    def _sketch(self) -> dict[str, Any] | None:
        """The feature map's name and arrays, once there is one."""
        return vars(self).get("_features")

    @property
    def _awaited(self) -> dict[str, int] | None:
        """The `size` and `seed` of centres that are to be chosen once `rows` points are held."""
        return vars(self).get("_plan")

    def _check_chunk(self, X: Any, sample_weight: Any, first: bool) -> tuple[Rows, Floats]:
        in_blocks = self._wants_sketch
        if first:
            X = self._check_training_points(X, in_blocks=in_blocks)
            return X, check_weights(sample_weight, X.shape[0])
        self._require_same_arguments()
        X = self._check_new_points(X, in_blocks=in_blocks)
        given = np.asarray(sample_weight)
        if given.shape in ((), X.shape[:1]) and given.dtype.kind in "biuf" and not given.any():
            return X, np.zeros(X.shape[0])  # only the whole stream needs a positive weight
        return X, check_weights(sample_weight, X.shape[0])

    def _require_same_arguments(self) -> None:
        for name, then in self._arguments.items():
            now = getattr(self, name)
            if now is not then and not _equal(now, then):
                raise ValueError(
                    f"{name} has changed from {then!r} to {now!r} since the stream began: "
                    "set it back, or call fit to begin again"
                )

    def _begin(self, X: Rows, targets: Floats, weights: Floats, loss: str, *, whole: bool) -> None:
        """Become the model of no rows, with a kernel that suits this first chunk."""
        given = self.get_params(deep=False)
        seed = check_seed(given.pop("random_state"))  # read only here: a generator moves on
        if not is_default(shuffle := given.pop("shuffle"), "auto"):  # it is for `fit` alone
            check_flag(shuffle, "shuffle")
        self._arguments = {
            name: value if callable(value) else copy.deepcopy(value)
            for name, value in given.items()
        }
        Y = targets.reshape(len(weights), -1)
        self._settings = stream_settings(given, loss, Y.shape[1])
        if isinstance(self.gamma, str):
            check_choice(self.gamma, "gamma", ("spread", "scale"))
        if Kernel.named(self.kernel).is_precomputed:
            raise ValueError(
                'kernel="precomputed" cannot follow a stream: pass a callable, or give the matrix '
                "to stochastic_approximation"
            )
        self.dual_coef_ = np.empty((0, *targets.shape[1:]))
        self._restart(X, Y, weights, seed, whole=whole)
        warn_of_idle_arguments(self, kernel := self._fitted_kernel())

        self._opening: dict[str, Any] | None = None
        is_final = whole and self._wants_sketch  # such a model keeps no rows
        if is_default(self.gamma, "spread") and kernel.has_width and not is_final:
            none = X[:0].copy() if X.dtype.kind == "f" else float_rows(X, slice(0))
            count = int(np.count_nonzero(weights))
            self._opening = vars(Opening(none, Y[:0], weights[:0], seed, count))

    def _restart(
        self, X: Rows, Y: Floats, weights: Floats, seed: int, *, whole: bool = False
    ) -> None:
        """Measure the kernel on these rows, and forget all that was learned."""

        def task() -> Task:
            is_centred, copies = self._settings["intercept"], originals(X, Y, weights)
            return Task(Y, weights, is_classifier(self), None, is_centred, originals=copies)

        is_open = not whole and is_default(self.gamma, "spread")
        drifts = is_open and are_sorted(X, Y, np.flatnonzero(weights))
        (kernel,) = starting_kernels(
            [self.kernel], self._arguments, X, weights, task, seed, is_stream=True, drifts=drifts
        )
        self._keep_kernel(kernel)
        sketch = self._checked_sketch(kernel, X)

        stream = _core.Stream(**self._settings)
        self._state = stream.state()
        self._updates: Floats = np.empty((0, stream.columns))
        self._room = Room()
        self.X_fit_ = X[:0] if sketch is None else float_rows(X, slice(0), kernel)
        self.dual_coef_ = self.dual_coef_[:0]
        self._features: dict[str, Any] | None = None
        self._plan: dict[str, int] | None = None
        if sketch is not None and sketch.name == "nystroem" and sketch.centres is None:
            self._plan = {"rows": _ROWS_PER_CENTRE * sketch.size, "size": sketch.size, "seed": seed}
        elif sketch is not None:
            self._adopt(sketch.feature_map(kernel, X, weights, seed))

    def _adopt(self, features: FeatureMap) -> None:
        """Project every candidate onto the features, and drop the rows."""
        self._updates = features.project(self.X_fit_, self._updates)
        self._features, self.X_fit_ = features.plain(), features.centres
        self._plan, self._room = None, Room()

    def _choose_centres(self, kernel: Kernel, plan: dict[str, int]) -> None:
        sketch, alike = Sketch("nystroem", plan["size"], None), np.ones(plan["rows"])
        features = sketch.feature_map(kernel, self.X_fit_, alike, plan["seed"])
        self._adopt(features)
        if features.size < plan["size"]:
            # These explain all the rows so far, and later ones may need more. So the stream goes on
            # exactly, with the centres in place of its rows.
            self._updates = features.coefficients(self._updates)
            self._features, self._plan = None, plan

    def _learn(self, X: Rows, targets: Floats, weights: Floats, whole: bool) -> None:
        """A row of weight 0 is as if it never came. The rows of `fit` are the `whole` stream."""
        rows, Y = np.flatnonzero(weights), targets.reshape(len(weights), -1)
        if whole and self._shuffles(X, Y, rows):
            rows = np.random.default_rng(check_seed(self.random_state)).permutation(rows)
        if self._opening is not None and len(rows):
            earlier, some = Opening(**self._opening), rows[:MOST_ROWS]
            opening = earlier.extended(X[some], Y[some], weights[some])
            if len(earlier.Y) and opening.is_due:
                self._restart(opening.X, opening.Y, opening.weights, opening.seed)
                self._learn_rows(earlier.X, earlier.Y, earlier.weights, np.arange(len(earlier.Y)))
                opening = replace(opening, measured=len(opening.Y))
            self._opening = None if opening.is_settled else vars(opening)
        self._learn_rows(X, Y, weights, rows)

    def _shuffles(self, X: Rows, Y: Floats, rows: Indices) -> bool:
        if not isinstance(self.shuffle, str):
            return bool(self.shuffle)
        return bool((self._keeps == 1).all()) and are_sorted(
            X, Y, rows
        )  # forgetting means the order

    def _learn_rows(self, X: Rows, Y: Floats, weights: Floats, rows: Indices) -> None:
        """Predict, score and learn each row in turn."""
        if len(rows) == 0:
            return
        kernel, stream = self._fitted_kernel(), self._stream()
        while len(rows) and self._sketch is None:
            plan, most = self._awaited, longest_sweep(self._keeps) or len(rows)
            if plan is not None:
                most = min(most, plan["rows"] - len(self._updates))
            some, rows = rows[:most], rows[most:]
            points = X[some] if plan is None else float_rows(X, some, kernel)
            self._learn_exactly(stream, kernel, points, Y[some], weights[some])
            if plan is not None and len(self._updates) == plan["rows"]:
                self._choose_centres(kernel, plan)

        if self._sketch is None:
            self._publish(stream, stream.coefficients(self._updates))
            return
        features = rebuild(self._sketch, kernel, self.X_fit_)
        self._updates, height = self._updates.copy("F"), block_height(X, features.size)
        for first in range(0, len(rows), height):
            some = rows[first : first + height]
            block = features.transform(float_rows(X, some, kernel))
            stream.sweep_features(block, self._updates, Y[some], weights[some])
        self._publish(stream, features.coefficients(stream.coefficients(self._updates)))

    def _learn_exactly(
        self, stream: "_core.Stream", kernel: Kernel, X: Points, Y: Floats, weights: Floats
    ) -> None:
        self._room = room = getattr(self, "_room", None) or Room()
        points = room.append_points(self.X_fit_, X)
        if longest_sweep(self._keeps):  # forgetting rewrites the earlier rows, so it gets a copy
            room = Room()
        updates = room.reserve("updates", self._updates, len(weights), "F")
        diagonal = kernel.operator(points[-len(weights) :]).diagonal()
        stream.sweep(kernel.operator(points), updates, Y, weights, diagonal)
        self.X_fit_, self._updates = points, updates[: points.shape[0]]

    def _publish(self, stream: "_core.Stream", coefficients: Floats) -> None:
        self._state = state = stream.state()
        flat, steps = self.dual_coef_.ndim == 1, stream.current_steps()
        intercepts = stream.intercepts()
        self.dual_coef_ = coefficients[:, 0] if flat else coefficients
        self.intercept_ = float(intercepts[0]) if flat else intercepts
        self.n_samples_seen_ = state["rows"]
        averaged, place = np.divmod(state["leaders"], len(steps))
        choices = steps[place], averaged == 1, self._rates[place], state["errors"].copy()
        self.step_, self.average_, self.forgetting_, self.running_error_ = (
            [choice.item() for choice in choices] if self._has_one_race else choices
        )

    @property
    def _keeps(self) -> Floats:
        return np.asarray(self._settings.get("keeps", np.ones(len(self._settings["steps"]))))

    @property
    def _rates(self) -> Floats:
        return np.round(1 - self._keeps, 15)

    @property
    def _has_one_race(self) -> bool:
        return self.dual_coef_.ndim == 1 or self._settings["loss"] != "squared"

    @property
    def race_(self) -> Bunch:
        """Each candidate's settings, and its running `loss`, which is inf if it diverged."""
        check_is_fitted(self)
        steps, losses = self._stream().current_steps(), self._state["losses"]
        candidates = np.arange(0 if self._settings["last"] else len(steps), len(losses))
        candidates = candidates[
            (candidates < len(steps)) | (self._keeps[candidates % len(steps)] == 1)
        ]
        return Bunch(
            step=steps[candidates % len(steps)],
            intercept_share=self._settings["shares"][candidates % len(steps)],
            average=candidates >= len(steps),
            forgetting=self._rates[candidates % len(steps)],
            loss=losses[candidates, 0] if self._has_one_race else losses[candidates],
        )

    def _stream(self) -> "_core.Stream":
        settings: dict[str, Any] = {**self._settings, "keeps": self._keeps}
        stream = _core.Stream(**settings)
        stream.resume(self._state)
        return stream

    def _check_model(self) -> None:
        super()._check_model()
        n, k = len(self.dual_coef_), self.dual_coef_[0].size
        sketch, plan, settings = self._sketch, self._awaited, self._settings
        rows = n if sketch is None and plan is None else self.n_samples_seen_
        if (self._state["rows"], settings["targets"]) != (rows, k):
            raise ValueError(f"the stream's state is not that of {rows} rows and {k} targets")
        if sketch is not None and sketch["name"] == "nystroem":
            require_floats(sketch["whitening"], "the sketch's whitening", (n, n))
        if plan is not None:
            for name, least in (("rows", n + 1), ("size", 1), ("seed", 0)):
                check_integer(plan[name], f"the planned sketch's {name}", at_least=least)
        # The stream allocates by its settings, so their size is checked against the updates first.
        columns = k * len(settings["steps"]) * (2 if settings["averaged"] else 1)
        require_floats(self._updates, "the updates", (n, columns))
        for name, value in self._stream().state().items():  # resuming checks the state's shapes
            if np.isnan(value).any() or (name != "losses" and np.isinf(value).any()):
                raise ValueError(f"the stream's {name} must be finite")
        if self._opening is not None:
            Opening(**self._opening).require_consistent(rows, self.n_features_in_, k)
        if not isinstance(self._arguments, dict):
            raise ValueError("the stream's arguments must be a dict")


def _equal(one: Any, other: Any) -> bool:
    if sparse.issparse(one) and sparse.issparse(other):
        return bool(one.shape == other.shape and (one != other).nnz == 0)
    if isinstance(one, list) and isinstance(other, list):  # its rows may differ in length
        return len(one) == len(other) and all(map(_equal, one, other))
    return np.array_equal(one, other)
