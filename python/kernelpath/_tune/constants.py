"""Every number that learning a kernel rests on, with its reason."""

# kernel="auto" fits the best of each family to all the rows. Blocks tell the members of a family
# apart well, but flatter a smooth kernel, which swings more in the gaps of the whole data.
ROUGH, SMOOTH = ("matern12", "laplacian"), ("matern32", "rbf")
KERNELS = (*ROUGH, *SMOOTH)
# This one finds the features that matter first. Under a rough kernel the others hide them longer.
SCOUT = "matern32"
# Before anything is learned, the features have equal deviations, or equal ranges.
STARTS = ("deviation", "range")
# A value this many of its feature's spreads from the others is stray. If there is one, a third
# start measures the deviations with it held to one spread.
STRAY_SPREADS = 30
# The blocks see no value further out than this, so that the others keep their digits.
FAR_SPREADS = 1000
# A feature whose range is under this share of its size is constant but for rounding.
ROUNDING = 1e-15

# A row costs the square of its block's size, and a step reads a batch of blocks.
BLOCK_ROWS, BATCH_BLOCKS = 200, 2
# Neighbours are sought in a pool, and each half of it gives blocks of at most so many rows in all.
POOL_ROWS, HALF_ROWS = 20_000, 4000
# The pool is dense, so a wide table has fewer rows in it.
POOL_ENTRIES, MOST_FEATURES = 2**24, 10_000
# So many rows show how far apart the points lie.
GLANCE_ROWS = 1000

# With fewer judged rows in a half, nothing is learned.
FEWEST_ROWS = 16
# With fewer groups, the halves would have too few each, and are drawn by rows.
FEWEST_GROUPS = 10
# The sets of rows that are left out of a block hold at most this many times its rows.
SET_ROWS = 4

# Features are rounded to this share of their spread, so that the rounding in a change of units
# does not steer the descent.
GRID = 2.0**-20
# A weight is at least this share of the mean, which keeps alpha / weight finite.
LEAST_WEIGHT = 1e-8

# The steps of a stage. A batch of few rows is cheap, and gets up to this many times more.
STEPS = {"level": 10, "scouting": 30, "heat": 21, "bends": 42, "turns": 35}
MOST_STEP_FACTOR = 4
# How far each kind of parameter moves in a step. All but the turns are logarithms.
RATES = {"level": 0.3, "widths": 0.3, "bends": 0.12, "turns": 0.03, "alpha": 0.4}
# What a step keeps of the running means of the gradient, of its square, and of the loss.
MOMENTUM, SQUARE_MEMORY, LOSS_MEMORY = 0.7, 0.9, 0.8
# Each gradient's size counts as this share of its kind's mean more, so that noise moves less.
DAMPING = 0.5

# At the lowest alpha a block's Cholesky factor still exists in float64.
FIRST_LOG_ALPHA, LEAST_LOG_ALPHA = -3.0, -24.0
# The priors' precisions: a bend is about a factor of e, and a turn mixes in about a third.
BEND_PRECISION, TURN_PRECISION = 1.0, 10.0
# A wider kernel with a lower alpha is often nearly the same model, and is harder to solve.
ALPHA_PRECISION = 0.1
# Bends are learned for at most this many features.
MOST_BENT = 128
# Turns are learned among the widest few features, if they hold this share of the variance.
MOST_TURNED, TURNED_SHARE = 16, 0.25

# Equal widths leave the race when their loss is this many times that of learned ones.
OUTRUN = 1.15
# A family of kernels leaves it at this many times the leader's loss.
FAR_BEHIND = 2.0
# A finalist tries to do without the features that together have these shares of its variance.
PRUNED_SHARES = (3e-4, 3e-3, 3e-2)
