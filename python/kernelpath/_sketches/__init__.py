"""A kernel model on m features, at a cost linear in the rows. Nothing here knows about estimators.

blocks      reading X a block at a time, and sampling its rows
features    the maps from rows to features: Nystroem's and Fourier's
centres     which rows Nystroem's map is built on
choice      `n_components`, `sketch` and `centers`, and the map that they ask for
matrix      the sketched Gram matrix, which the solvers take in place of the exact one

For the squared loss, one pass over the rows is enough:

moments     block_moments(): rows to sums that add, so that any worker can reduce any rows
reduction   each fold's sums, and a sample of its held-out rows
"""
