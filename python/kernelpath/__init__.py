"""Kernel least-squares learning that is regularised by stopping early."""

from importlib.metadata import version as _version

from . import filters, reference, steps
from ._batch_methods import gradient_descent, heavy_ball, nesterov, nu_method
from ._config import show_config
from ._estimators.auto_classifier import AutoKernelClassifier
from ._estimators.auto_regressor import AutoKernelRegressor
from ._estimators.classifier import KernelClassifier
from ._estimators.files import load, save
from ._estimators.online_classifier import OnlineKernelClassifier
from ._estimators.online_regressor import OnlineKernelRegressor
from ._estimators.regressor import KernelRegressor
from ._gram import Gram
from ._plot import plot_path
from ._stochastic import (
    accelerated_approximation,
    shrinking_approximation,
    stochastic_approximation,
    stochastic_gradient_descent,
)

__version__ = _version("kernelpath")

__all__ = [
    "AutoKernelClassifier",
    "AutoKernelRegressor",
    "Gram",
    "KernelClassifier",
    "KernelRegressor",
    "OnlineKernelClassifier",
    "OnlineKernelRegressor",
    "accelerated_approximation",
    "filters",
    "gradient_descent",
    "heavy_ball",
    "load",
    "nesterov",
    "nu_method",
    "plot_path",
    "reference",
    "save",
    "show_config",
    "shrinking_approximation",
    "steps",
    "stochastic_approximation",
    "stochastic_gradient_descent",
]
