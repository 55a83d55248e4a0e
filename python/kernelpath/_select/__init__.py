"""Choosing a model from a path. Nothing here knows a solver or an estimator.

constants   every number of the search, with its reason
problem     K, the targets and the folds
groups      the folds as groups of rows, which one pass sums
scores      how held-out predictions are judged
path        the candidates so far, with their errors
accuracy    how large a solver's error may be
judge       whether a point on an inexact, unfinished path can be believed
rules/      which point is wanted
result      the chosen models
advice      what to warn of
loop        select(), and what it needs of a solver
"""
