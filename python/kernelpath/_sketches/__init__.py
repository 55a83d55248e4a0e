"""A kernel model on m features, at a cost linear in the rows. Nothing here knows about estimators.

features    the maps from rows to features: Nystroem's and Fourier's
centres     which rows Nystroem's map is built on
partitioned rows that lie on a cluster, and the sums and stacks over any rows
choice      `n_components`, `sketch` and `centers`, and the map that they ask for

For the squared loss, one pass over the rows is enough:

moments     block_moments(): rows to sums that add, so that any worker can reduce any rows
groups      the folds as groups of rows, each with its own sums
reduction   a Reduction is all that a fit needs of the rows; reduce_rows() makes one from arrays
spectrum    one fit's sums in their eigenbasis, where a method is its filter
paths       the rules' search, or a given model, from a Reduction alone

Other losses take passes:

operator    the sketched Gram matrix, under the recursion that the exact fit uses
"""
