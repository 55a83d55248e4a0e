"""What the two estimators for raw tables share."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._estimators.base import Output
from .._estimators.checked import CheckedEstimator, GroupsRouting
from .._estimators.copies import originals
from .._estimators.fitter import problem_of
from .._estimators.folds import RandomSplits, Splitting, are_random
from .._estimators.progress import watched_budget
from .._kernels import Kernel
from .._select.accuracy import SMALL_ROWS
from .._select.constants import MOST_FOLDS
from .._select.problem import Fold
from .._tables.columns import Column, as_table, comparable, read_columns
from .._tables.encoder import Encoded, count_features, encoded, features, known_levels
from .._tables.forms import UNUSED, conformed, interpreted
from .._tables.identifiers import identifiers
from .._tune.descent import Candidate
from .._tune.metric import STARTS, Metric, standardising
from .._tune.pool import Pool, on_grid
from .._tune.race import KERNELS, race
from .._typing import AnyArray, Floats
from .._uncertainty.evidence import Misses, held_out_misses
from .._validation import (
    check_choice,
    check_integer,
    check_seed,
    require_both_or_neither,
    require_floats,
    require_shape,
)
from .blend import shares_of
from .importances import MOST_SHUFFLED, Term, importances

# Past this many rows an exact fit takes minutes on two cores, and its time grows as n^2.
_MOST_EXACT_ROWS, _SKETCH_SIZE = 50_000, 3000

# It lets a small fit stop as a large one does: at a small share of its own statistical error.
_LOOSE_TOLERANCE = 1e-2

# With more folds than this, labels are encoded on the usual five.
_MOST_ENCODING_FOLDS = 20


class AutoKernelModel(CheckedEstimator, GroupsRouting):
    """f(row) = sum_m share_m estimator_m(metric_m(features(row)))"""

    def __init__(
        self,
        *,
        categorical_features: Any = "from_dtype",
        cv: Any = 5,
        n_components: int | str | None = "auto",
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.categorical_features = categorical_features
        self.cv = cv
        self.n_components = n_components
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def estimator_(self) -> Any:
        """The inner model with the largest share."""
        check_is_fitted(self)
        return self.estimators_[0]

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of how far the predictions move when it is shuffled."""
        check_is_fitted(self)
        return self._shuffled() if len(self._sample) else self._importances.copy()

    def _shuffled(self) -> Floats:
        members = zip(self.estimator_weights_, self.estimators_, self._metrics, strict=True)
        terms = [Term(share, own, Metric(**metric)) for share, own, metric in members]
        return importances(terms, self._sample, self._columns, self.n_features_in_)

    def __dir__(self) -> list[str]:
        """Without what is slow to compute: a notebook reads every attribute that is listed."""
        names = set(object.__dir__(self)) - {"feature_importances_"}
        return [name for name in names if hasattr(self, name)]

    def _checked_table(self, X: Any) -> Any:
        table = as_table(X, "X")
        self._keep_features(table)
        return table

    def _fit_table(
        self,
        table: Any,
        y: AnyArray,
        Y: Floats,
        weights: Floats,
        X_val: Any,
        y_val: Any,
        groups: Any,
    ) -> tuple[Misses, Floats]:
        """Y is y as real columns. Returns the whole model's held-out misses, and their targets."""
        require_both_or_neither(X_val, y_val)
        seed, is_classes = check_seed(self.random_state), hasattr(self, "classes_")
        self.n_components_ = self._sketch_size(int(np.count_nonzero(weights)))
        columns, self._forms = interpreted(read_columns(table, "X"), self.categorical_features)
        # A generator can be read only once.
        cv = list(islice(self.cv, MOST_FOLDS + 1)) if isinstance(self.cv, Iterator) else self.cv
        splitting = Splitting(cv, table, y, weights, groups, is_classes, seed, None)
        for j in identifiers(columns, Y, weights, lambda: _keeps_order(splitting)):
            columns[j] = Column(columns[j].name, "number", np.full(len(Y), np.nan))
            self._forms[j] = dict(UNUSED)

        splitting = replace(splitting, first=originals(comparable(columns), Y, weights))
        encoding = encoded(columns, Y, weights, lambda: _encoding_folds(splitting))
        self._parts, self._columns = encoding.parts, encoding.columns
        validation = None if X_val is None else self._features(X_val, "X_val")
        cv = _members_cv(splitting) if validation is None else 5
        pool = Pool(on_grid(encoding.X), splitting.task(Y), seed)
        self._sample = pool.X[:MOST_SHUFFLED].copy()
        members, metrics, misses = [], [], []
        for line in self._finalists(pool, encoding):
            member = self._member(line, seed, len(Y), cv)
            metric = line.metric
            if not is_classes:  # the noise may follow a feature that the mean does not
                metric, member.gamma = metric.carrying()
            metrics.append(vars(metric))
            points = None if validation is None else metric(validation)
            result = member._fit(metric(encoding.X), y, weights, points, y_val, None, line.optimism)
            members.append(member.set_params(cv=5, verbose=False))
            misses.append(held_out_misses(problem_of(result), result))
        targets = problem_of(result).targets

        shares = shares_of(misses, targets if is_classes else None)
        kept = [m for m in np.argsort(-shares, kind="stable") if shares[m] > 0]
        self.estimators_, self.estimator_weights_ = [members[m] for m in kept], shares[kept]
        self._metrics = [metrics[m] for m in kept]
        if self.n_components_ is not None:  # a sketch keeps no rows, so this cannot wait
            self._importances: Floats = self._shuffled()
            self._sample = self._sample[:0].copy()
        values = np.tensordot(shares, [own.values for own in misses], 1)
        return misses[0]._replace(values=values), targets

    def _sketch_size(self, rows: int) -> int | None:
        if isinstance(self.n_components, str):
            check_choice(self.n_components, "n_components", ("auto",))
            return _SKETCH_SIZE if rows > _MOST_EXACT_ROWS else None
        if self.n_components is None:
            return None
        return check_integer(self.n_components, "n_components", at_least=1)

    def _finalists(self, pool: Pool, encoding: Encoded) -> list[Candidate]:
        starts = [
            standardising(unit, encoding.owners, pool.X, pool.weights, by)
            for unit, by in zip((encoding.tempered, encoding.linear), STARTS, strict=True)
        ]
        kernels = [Kernel.named(name) for name in KERNELS]
        with watched_budget(np.inf, self.verbose) as budget:
            found = race(pool, kernels, starts, encoding.owners, ("bends", "turns"), budget.report)
        # A second sketch would double a long fit, for about 1% of the error.
        return found if self.n_components_ is None else found[:1]

    def _member(self, line: Candidate, seed: int, rows: int, cv: Any) -> Any:
        is_small = rows <= SMALL_ROWS and self.n_components_ is None
        return self._MEMBER(
            method="ridge",
            kernel=line.kernel.function,
            gamma=1.0,
            cv=cv,
            tol=_LOOSE_TOLERANCE if is_small else None,
            n_components=self.n_components_,
            random_state=seed,
            verbose=self.verbose,
        )

    def _features(self, X: Any, name: str = "X") -> Floats:
        return features(self._parts, self._new_columns(X, name))

    def _new_columns(self, X: Any, name: str = "X") -> list[Column]:
        table = as_table(X, name)
        self._compare_features(table, name)
        return conformed(read_columns(table, name), self._forms, known_levels(self._parts), name)

    def _values(self, X: Floats) -> Floats:
        members = zip(self.estimator_weights_, self.estimators_, self._metrics, strict=True)
        return np.asarray(
            sum(share * own._function_values(Metric(**metric)(X)) for share, own, metric in members)
        )

    def _function_values(self, X: Any, then: Output = np.asarray) -> AnyArray:
        check_is_fitted(self)
        return then(self._values(self._features(X)))

    def _check_model(self) -> None:
        count = check_integer(self.n_features_in_, "n_features_in_", at_least=1)
        d = count_features(self._parts, count)
        require_floats(self.estimator_weights_, "estimator_weights_", (len(self.estimators_),))
        require_floats(self._sample, "the sample of rows", (len(self._sample), d))
        require_shape(self._columns, "the features' columns", (d,))
        if len(self._forms) != count or not set(self._columns.tolist()) <= set(range(count)):
            raise ValueError(f"the encoder does not match n_features_in_ = {count}")
        for member in self.estimators_:
            member._check_model()
        shape = 1, *self.estimator_.dual_coef_.shape[1:]
        require_floats(self._values(np.zeros((1, d))), "a prediction", shape)
        if not len(self._sample):
            require_floats(self._importances, "the importances", (count,))


def _keeps_order(splitting: Splitting) -> bool:
    """Whether each fold trains only on rows before those that it holds out."""
    return not splitting.leaves_one_out and all(
        np.flatnonzero(fold.training_counts * splitting.weights).max() < fold.held_out.min()
        for fold in splitting.folds
    )


def _members_cv(splitting: Splitting) -> Any:
    """The table's own folds, since a member sees neither its groups nor its raw rows."""
    if splitting.leaves_one_out:
        return splitting.cv
    rows = np.arange(len(splitting.weights))
    splits = [(np.repeat(rows, fold.training_counts), fold.held_out) for fold in splitting.folds]
    return RandomSplits(splits) if are_random(splitting.cv, splitting.groups) else splits


def _encoding_folds(splitting: Splitting) -> list[Fold]:
    """The user's, and then shuffled ones for the rows that those never hold out."""
    own = [] if splitting.leaves_one_out else splitting.folds
    own = own if len(own) <= _MOST_ENCODING_FOLDS else []
    return own + replace(splitting, cv=5, groups=None if own else splitting.groups).folds
