"""The limits of a fit, the search for gamma and the scout."""

from .judge import FLAT

# A walk is too slow to fit DIRECTIONS in vain. It goes at least as far as least squares needs, on
# the same residuals, to come within this margin of its best error plus this share of its first.
SCOUT_MARGIN, SCOUT_SHARE = 0.1, 0.03
# A plateau hides few directions, so a short and rough run on a few targets finds its end.
SCOUT_PRODUCTS, SCOUT_TOLERANCE, SCOUT_TARGETS = 80, 0.1, 3
# A search has no natural end on noise-free data. Real data take under 400 products, and a search
# for gamma about ten fits.
SEARCH_PRODUCTS, GAMMA_SEARCH_PRODUCTS = 5000, 50_000
# Each fold is a model of its own. Ridge has a closed form for leaving out each row, which takes
# over from this many rows: on fewer, every method is affordable.
MOST_FOLDS, MOST_REFITTED_ROWS = 1000, 100
# The error changes slowly with gamma, so strides are long. Seven reach 2,187 times the start.
GAMMA_STRIDE, MOST_GAMMA_STRIDES = 3.0, 7
# A further stride must gain as much as the grid loses. One that loses this margin is no plateau.
WORTHWHILE, CLEARLY_WORSE = FLAT, 0.2
# The parabola's vertex is worth a fit if it is this many strides from the best point.
LEAST_VERTEX_SHIFT = 0.1
