"""Choosing a model from a path. Nothing here knows a solver or an estimator.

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

Here and in the solvers, a span is a ratio of effective times, and a margin is a share of the best
error. "Steps of GD" are effective time times the top eigenvalue.
"""
