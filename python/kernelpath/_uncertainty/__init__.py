"""How sure a regressor is at each new row.

A fit keeps some `evidence`: which rows it saw, and how far it missed those that it held out. The
rest waits until it is asked for. `posterior` gives the Gaussian process's variance, and `doubt`
scales that by the misses, and `spreads` adds the local noise, for adaptive intervals.
"""
