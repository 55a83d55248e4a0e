"""The scikit-learn estimators: arguments in, a problem for `_solvers` out, then attributes."""
