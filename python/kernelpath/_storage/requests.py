"""What scikit-learn's `set_fit_request` and its like leave on an object, as plain values."""

from typing import Any

ATTRIBUTE = "_metadata_request"


def describe(request: Any) -> dict[str, dict[str, Any]]:
    """For each method, whether or under what name it wants each piece of metadata."""
    methods = ((name, getattr(own, "requests", None)) for name, own in vars(request).items())
    return {name: dict(wanted) for name, wanted in methods if isinstance(wanted, dict) and wanted}


def rebuild(owner: Any) -> None:
    """Replace the description that `owner` holds by scikit-learn's own object."""
    if not isinstance(vars(owner).get(ATTRIBUTE), dict):
        return
    described = vars(owner).pop(ATTRIBUTE)
    request = owner._get_metadata_request()
    for method, wanted in described.items():
        for name, alias in wanted.items():
            vars(request)[method].add_request(param=name, alias=alias)
    setattr(owner, ATTRIBUTE, request)
