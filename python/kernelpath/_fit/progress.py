"""What `verbose` shows."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm

from .._select.problem import Budget


@contextmanager
def watched_budget(limit: float, verbose: bool) -> Iterator[Budget]:
    """With a bar that counts its products, and says what the fit is still waiting for."""
    if not verbose:
        yield Budget(limit)
        return
    with tqdm(desc="kernelpath", unit=" products") as bar:
        yield Budget(limit, bar.update, bar.set_postfix_str)
        bar.set_postfix_str("done")
