"""Data and outputs that let one test serve both estimators."""

import numpy as np

import kernelpath as kp
from helpers import regression_problem


def classification_problem(n=120, classes=3, seed=0):
    """Classes of equal size, which are bands of a smooth function with noise."""
    X, y = regression_problem(n, seed=seed)
    score = y + 0.5 * np.sin(X[:, 0])
    return X, np.argsort(np.argsort(score)) * classes // n


def estimator_problem(kind, n=120):
    return classification_problem(n) if kind is kp.KernelClassifier else regression_problem(n)


def decision_values(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def attempts(model):
    """The solver and the precision of each, as "krylov float64"."""
    return [f"{own.solver} {own.precision}" for own in model.attempts_]
