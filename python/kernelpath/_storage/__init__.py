"""Stored models. docs/format.md describes the format.

estimator <-state-> {version, parameters, attributes} <-values-> JSON and arrays -> a pickle
                                                                                 -> archive: a zip
"""

from .files import load, save

__all__ = ["load", "save"]
