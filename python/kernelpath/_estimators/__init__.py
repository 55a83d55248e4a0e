"""The scikit-learn estimators: arguments in, a problem for `_paths` out, and fitted attributes."""
