"""How a path is computed. Nothing here knows about estimators.

problem     K, the targets, and the weights of each fit: the folds, then the full data
krylov      one Lanczos run, on which any method's candidates are replayed
direct      the same candidates from the recursion on K itself
given       follow(): the models at candidates that the user named
choose      choose(): the models that a rule picks, by krylov_search or direct_search
outcome     what both return: a table of candidates, and the models taken from it
"""
