"""`save` and `load`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any, BinaryIO

from .._storage.archive import ArchiveReader, write_archive
from .._storage.atomic import replacing
from .._storage.state import check_version, decoded, encoded
from .._storage.values import Decoder, Encoder
from .base import PUBLIC_CLASSES, restore, state_of


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write an estimator, fitted or not, as plain arrays and JSON.

    The file at `path` is replaced in one step, so an interrupted call leaves the old one whole.

    Raises
    ------
    TypeError
        If the model holds something that is not data, such as a callable kernel. Pickle takes it.

    Examples
    --------
    >>> import kernelpath as kp
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> kp.save(kp.KernelClassifier().fit(X, y), "iris.kp")
    >>> kp.load("iris.kp").classes_.tolist()
    [0, 1, 2]
    """
    name = type(model).__name__
    if PUBLIC_CLASSES.get(name) is not type(model):
        raise TypeError(
            f"model must be a {' or a '.join(PUBLIC_CLASSES)}, not a {name}: "
            f"use pickle or joblib for pipelines, searches and subclasses"
        )
    _check_path(path)
    encoder = Encoder(keep_objects=False)
    header = {"format": "kernelpath", "written_by": version("kernelpath"), "class": name}
    document = header | encoded(state_of(model), encoder)
    with _naming_gaps():
        _check_if_fitted(model)
    with replacing(path) as file:
        write_archive(file, document, encoder.arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote. No code from the file is run.

    Raises
    ------
    ValueError
        If the file is cut off, corrupt, inconsistent or in a newer format.

    Examples
    --------
    >>> import kernelpath as kp
    >>> stream = kp.OnlineKernelRegressor(gamma=1.0).partial_fit([[0.0], [1.0]], [0.0, 1.0])
    >>> kp.save(stream, "stream.kp")
    >>> kp.load("stream.kp").partial_fit([[2.0]], [4.0]).n_samples_seen_  # it carries on
    3
    """
    _check_path(path)
    with open(path, "rb") as file:
        try:
            return _read(file)
        except MemoryError:
            raise
        except Exception as error:  # the zip, JSON and .npy parsers raise a dozen types
            cause = str(error)
            if type(error) is not ValueError:
                cause = f"it is cut off, corrupt or not from kernelpath.save ({error!r})"
            raise ValueError(f"cannot load {os.fspath(path)!r}: {cause}") from error


def _check_path(path: Any) -> None:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a string or a path, not a {type(path).__name__}")


def _check_if_fitted(model: Any) -> None:
    if model._kept is not None:
        model._kept_fit.check()


@contextmanager
def _naming_gaps() -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, RuntimeError, TypeError) as error:
        raise ValueError(f"the fitted model is incomplete: {error}") from error


def _read(file: BinaryIO) -> Any:
    archive = ArchiveReader(file)
    document = archive.document()
    if document["format"] != "kernelpath":
        raise ValueError("it is not from kernelpath.save")
    check_version(document)
    kind = PUBLIC_CLASSES.get(document["class"])
    if kind is None:
        raise ValueError(f"its class {document['class']!r} is not one of {list(PUBLIC_CLASSES)}")
    model, state = kind.__new__(kind), decoded(document, Decoder(archive.arrays()))
    with _naming_gaps():
        restore(model, state)
        _check_if_fitted(model)
    if hidden := [name for name in state.attributes if hasattr(kind, name)]:
        raise ValueError(f"its attributes {hidden} would hide those of the class")
    return model
