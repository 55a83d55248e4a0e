"""Which solver carries out a search, and what takes over when Lanczos runs out of memory."""

from dataclasses import replace

from .accuracy import tight_tolerance
from .direct_search import direct_search
from .given import Request, follow
from .krylov_search import KrylovSearch
from .outcome import Outcome
from .search import Search


def choose(search: Search, solver: str) -> Outcome:
    """Return the path and the model that the search's rule picks."""
    problem = search.problem
    # Of several methods, the direct solver walks the one that goes furthest in a product.
    fastest = next((method for method in search.methods if method.is_stepped), search.methods[0])
    walk = replace(search, methods=[fastest])
    if solver == "direct" and search.rule.validates:
        return direct_search(walk)

    krylov = KrylovSearch(replace(search, patience=search.accuracy.patience))
    verdicts = krylov.choose()
    if krylov.run.limit == "memory" and search.rule.validates and problem.budget.left >= 2:
        del krylov
        return direct_search(walk)
    outcome, accurate = krylov.finish(verdicts)
    out_of_memory = krylov.run.limit == "memory" and not accurate
    del krylov

    # A rule that needs the spectrum always chooses by replay; the recursion then runs that far.
    if (solver == "direct" or out_of_memory) and problem.budget.left >= 2:
        chosen = outcome.table[outcome.best]
        request = Request(chosen.method[None], chosen.value[None])
        model = follow(problem, request, "direct", search.accuracy.tol or tight_tolerance(problem))
        outcome.coefficients, outcome.warning = model.coefficients, model.warning or outcome.warning
    return outcome
