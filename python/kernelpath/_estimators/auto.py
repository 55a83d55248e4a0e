"""What the two estimators for raw tables share."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from .._auto.fit import fit_table
from .._auto.fitted import TableFit
from .._data import Data
from .._data.folds import rereadable
from .._data.gaps import groups_of
from .._data.schema import Schema
from .._data.targets import Targets
from .._tables.columns import as_table
from .._typing import Floats
from .._validation import check_flag, require_both_or_neither
from .base import Estimator, fitted
from .grouped import averaged, grouped, groups_in, shared, summed


@dataclass(kw_only=True, eq=False, repr=False)
class AutoEstimator(Estimator):
    categorical_features: Any = "from_dtype"
    cv: Any = 5
    n_neighbors: int | str | None = "auto"
    n_components: int | str | None = "auto"
    warm_start: bool = False
    random_state: Any = 0
    verbose: bool = False

    _FIT = TableFit
    _MEMBER: ClassVar[type[Estimator]]

    estimator_weights_ = fitted("panel.blend.shares", shared)
    n_components_, n_neighbors_ = fitted("n_components", shared), fitted("n_neighbors", shared)
    n_products_, attempts_ = fitted("n_products", summed), fitted("attempts", summed)
    validation_scores_ = fitted("panel.scores", averaged, is_optional=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit_table(self, table: Any, targets: Targets, X_val: Any, groups: Any) -> None:
        schema = replace(Schema.of(table, type(self).__name__), target_units=targets.units)
        given, defaults = self._arguments(groups=groups).values, self._MEMBER().get_params()
        is_warm = check_flag(given["warm_start"], "warm_start") and self._kept is not None
        earlier = {tuple(at): fit for at, fit in groups_in(self._kept)} if is_warm else {}
        given = given | {"cv": rereadable(given["cv"])}
        columns, parts = zip(*groups_of(targets), strict=True)
        fits = [
            fit_table(Data(schema, table, own, X_val), given, defaults, earlier.get(tuple(at)))
            for at, own in zip(columns, parts, strict=True)
        ]
        self._kept = grouped(list(columns), fits)

    @property
    def forecast_scores_(self) -> Any:
        """The scores of the model for rows after the training period, from predicting forward."""
        return averaged(self._kept_fit, _forecast_scores)

    @property
    def estimators_(self) -> Any:
        """The inner models, with the largest share first."""
        return shared(self._kept_fit, self._estimators)

    @property
    def estimator_(self) -> Any:
        """The inner model with the largest share."""
        return shared(self._kept_fit, lambda fit: self._estimators(fit)[0])

    def _estimators(self, fit: TableFit) -> list[Any]:
        estimators = [self._MEMBER(**own.arguments) for own in fit.panel.members]
        for estimator, member in zip(estimators, fit.panel.members, strict=True):
            estimator._kept = member.fit
        return estimators

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of how far the predictions move when it is shuffled."""
        shares: Floats = averaged(self._kept_fit, TableFit.importances)
        return shares

    def __dir__(self) -> list[str]:
        """Without what is slow to compute: a notebook reads every attribute that is listed."""
        names = set(object.__dir__(self)) - {"feature_importances_"}
        return [name for name in names if hasattr(self, name)]


def _forecast_scores(fit: TableFit) -> Any:
    if fit.forecast is None:
        raise AttributeError(
            "forecast_scores_ needs a column of times, a number for cv, and no groups or X_val"
        )
    return fit.forecast.scores


def validation_rows(X_val: Any, y_val: Any) -> int:
    require_both_or_neither(X_val, y_val)
    return 0 if X_val is None else int(as_table(X_val, "X_val").shape[0])
