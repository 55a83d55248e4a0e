"""Markdown tables, printed a row at a time."""

from collections.abc import Mapping

from .runner import Result


def cell(result: Result, key: str, spec: str = "", scale: float = 1) -> str:
    """Format one number of a result."""
    if "failure" in result:
        return "failed"
    return "-" if result.get(key) is None else format(result[key] * scale, spec)


def milliseconds(result: Result, key: str = "seconds") -> str:
    return cell(result, key, ",.1f", 1e3)


def ratio(
    above: Result,
    below: Result,
    key: str = "seconds",
    below_key: str | None = None,
    spec: str = ".2f",
) -> str:
    """above[key] / below[key], or a dash where either is missing."""
    numerator, denominator = above.get(key), below.get(below_key or key)
    return format(numerator / denominator, spec) if numerator is not None and denominator else "-"


class Table:
    """A titled table. The failures and warnings of the results passed to `row` follow it."""

    def __init__(self, title: str, caption: str, *columns: str) -> None:
        self._notes: dict[str, None] = {}
        print(f"\n## {title}\n\n{caption}\n")
        self.row(*columns)
        self.row(*["---"] * len(columns))

    def row(self, *cells: object, results: Mapping[str, Result] | None = None) -> None:
        print("|", " | ".join(map(str, cells)), "|", flush=True)
        for name, result in (results or {}).items():
            if "failure" in result:
                self._notes[f"{name} ({cells[0]}) failed: {result['failure']}"] = None
            for message in result.get("warnings", []):
                self._notes[f"{name} ({cells[0]}) warned: {' '.join(message.split())}"] = None

    def __enter__(self) -> "Table":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._notes:
            print("", *(f"- {note}" for note in self._notes), sep="\n", flush=True)
