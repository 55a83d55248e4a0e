"""How sure a regressor is at each new row.

An exact fit keeps some `evidence`: which rows it saw, and how far it missed those that it held out.
The rest waits until it is asked for. `posterior` gives the Gaussian process's variance, and `doubt`
scales that by the misses, and `spreads` adds the local noise, for intervals and quantiles.

A sketch may keep no row, so it cannot wait. In the fit, `summarising` reduces a sample of the rows
with the posterior of `linear` and the local `noise`, and `sketched` answers from that summary.

A model with neighbours has its variances from its own solves, and `local` scales those.
"""
