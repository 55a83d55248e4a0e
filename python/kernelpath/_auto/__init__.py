"""From a raw table to a blend of models.

fit          the whole way
training     which races are run, and which of their finalists are fitted
route        whether the members are exact, have neighbours, or are sketches
course       the rows that train the members, and those that judge them
periods      folds of whole periods of time, and a trend
amounts      skewed positive targets on a log scale
strays       targets that are no measurements
entrants     the kernels and metrics that races, or the likelihood, have found
members      their fits to all the rows
shares       how much each member counts
blending     from the members to a `Panel`
scores       a blend's scores on its held-out rows
panel        a blend with its members and its doubt
importances  how much each column counts
fitted       what predicts, and is stored
"""
