"""Every constant of the search, with its reason. The products' are in the core's tuning.hpp.

A span is a ratio of effective times, and a margin is a share of the best error. "Steps of GD" are
effective time times the top eigenvalue.
"""

# -- The grid of candidates

# Half an octave between candidates loses about 0.1% of the best error.
GRID_RATIO, GRID_LOSS = 2**0.5, 0.001
# The rows from one end of an octave to the other, over which a curve's slope is read.
OCTAVE_ROWS = 3
# Ridge starts at this many steps of GD, where it has fitted a seventeenth of the top component.
FIRST_RIDGE_STEPS = 1 / 16
# The steps of GD past which the products' rounding would show, by whether they are float32.
LONGEST_STEPS = {True: 3e7, False: 1e13}
# A centred K keeps the rounding of the whole, whose top is taken as this share of its trace.
CENTRING_SHARE = 0.1
# An eigenvalue of -e, which is an error in K, grows by exp(e time). This keeps that under 1.3.
MOST_ROUNDING_TIMES_TIME = 0.25
# Iteration t of an accelerated method takes t steps to replay. Beside GD and ridge, which have
# closed forms and go on from there, it is not worth many.
MOST_STEPS_ALONE, MOST_STEPS_AMONG_OTHERS = 2**21, 2**14
# A path is shown to this span past the choice, by which it has long turned or flattened.
SHOWN_SPAN = 300

# -- The solver's error

# Searches on up to this many rows are cheap, so they run at the tight tolerance.
SMALL_ROWS = 2000
# That tolerance, by whether K is float32: about half of the digits that a product has, or more.
TIGHT_TOLERANCE = {True: 1e-5, False: 1e-8}
# The solver functions are compared with the recursion itself, so they go on to near rounding.
FUNCTION_TOLERANCE = {True: 1e-6, False: 1e-13}
# A given model's tolerance is loosened for the small matrix's rounding, by at most this.
MOST_SLACK = 1e-6
# That rounding is at most 4 eps |A| |x|, and was seen to be under a hundredth of it.
ROUNDING_FACTOR = 0.04
# Conjugate gradients start anew at each alpha of a search. This moves no choice.
WALKED_RIDGE_TOLERANCE = 1e-4
# Without a tolerance, the limits are shares of the model's own statistical error: for a row that
# needs no further replay, one that may be chosen, one that may show the trend, and the kept model.
# On real data a share of 0.15 moved a fold's MSE by 0.3 to 1%.
SETTLED, CHOOSABLE, VISIBLE, KEPT = 0.02, 0.15, 0.7, 0.02
# An RMSE of over this many mean absolute errors comes from a few rows. Normal noise has 1.25.
HEAVY_TAIL = 2
# So does one under weights that leave this many times fewer effective rows than there are.
UNEVEN_WEIGHTS = 4
# Lanczos bounds its error over the whole spectrum, which on real data is 2 to 4 times too high.
OVERESTIMATE = 3

# -- When a search may end

# The span to look past a minimum, just under 3, 4 and 6 rows of the grid. Looking costs products,
# and the recursion's more than a replay's, so a quick search and a walk look less far.
QUICK_PATIENCE, WALK_PATIENCE, TIGHT_PATIENCE = 2.7, 3.9, 7.9
# With a tolerance only accurate rows are shown, and this many follow a minimum to show the turn.
ROWS_PAST_MINIMUM = 2
# An RMSE of this share of y's spread is rounding. One of the second is an R^2 of 0.999999, which a
# quick search stops improving, with a warning, once it has taken twice the products of any real
# data.
NEGLIGIBLE, NOT_WORTH_MORE, MANY_PRODUCTS = 1e-7, 1e-3, 600
# The log loss of separable classes falls for thousands of iterations. After this many products, a
# class score this low is left as it is.
LONG_WALK, SMALL_CLASS_SCORE = 1500, 0.05
# A second descent begins where the model reaches a direction that y depends on. So a search goes
# past its minimum until it has fitted this many more directions for nothing. Each raises the
# held-out error by about 1 / n of itself, and lowers the training error by 2 / n.
DIRECTIONS = 40
# It takes many more while the best error is within this margin of the first, which is no model yet.
# So it does on a steep spectrum, where they are cheap. That is the spectrum of a kernel that is far
# wider than the rows' spacing, as in clusters: it falls in stairs, one for each degree of a local
# polynomial, and a whole stair may be of no use to y.
MANY_DIRECTIONS, NOTHING_LEARNED = 400, 0.05
# On few rows, that rise and that fall are at most these shares.
MOST_RISE, MOST_FALL = 10, 0.3
# Nor does it end while the mean absolute error gains this margin in an octave. Past a true minimum
# of real data it gained under 1%.
STILL_LEARNING = 0.03
# A walk is too slow for that. It goes at least as far as least squares needs, on the same
# residuals, to come within this margin of its best error plus this share of its first.
SCOUT_MARGIN, SCOUT_SHARE = 0.1, 0.03
# A plateau hides few directions, so a short and rough run on a few targets finds its end.
SCOUT_PRODUCTS, SCOUT_TOLERANCE, SCOUT_TARGETS = 80, 0.1, 3
# A path that ended was cut short if its last span of 4 gained this margin, and its error is still
# over this share of the first, by whether it is of classes, whose error falls slowly to the end.
FALLING_SPAN, STILL_FALLING, STILL_LARGE = 3.9, 0.05, {False: 1e-3, True: 0.5}
# A model whose training error is this share of its held-out error is far from interpolating.
ROOM_TO_FALL = 0.5
# A curve has turned once it is this margin above its lowest, and is flat within the second. Both
# are just above what the grid's spacing loses.
RISE, FLAT = 0.003, 0.002
# A plateau can end in a second descent, so it must last a long span. A short one will do once the
# training error is this share of its start, since nothing is then left to fit.
FLAT_SPAN, INTERPOLATING_SPAN, INTERPOLATING = 250, 15, 0.01
# A method whose error falls to this share within an octave may still overtake the leader.
STEEP = 0.8
# A gain of under this margin is not worth more products: a choosable row may be off by as much.
POSSIBLE_GAIN = 0.006
# Errors within this margin differ only by rounding.
TIE = 1e-9
# The steps of GD in which momentum's first waves die down, for constant and for growing momentum.
FIRST_WAVES, FIRST_ACCELERATED_WAVES = 64, 1000
# Near df = n, GCV's ratio is 0 / 0, and the probes' noise decides it.
HIGHEST_FREEDOM = 0.95
# A search has no natural end on noise-free data. Real data take under 400 products, and a search
# for gamma about ten fits.
SEARCH_PRODUCTS, GAMMA_SEARCH_PRODUCTS = 5000, 50_000

# -- Lanczos

# Up to this iteration the recursion takes no more products than Lanczos, and stores no basis.
FEW_ITERATIONS = 32
# Products before the first look: for a search, enough to see past an early plateau.
FIRST_SEARCH_PRODUCTS, FIRST_GIVEN_PRODUCTS = 24, 8
# m products resolve m^2 steps of GD on any spectrum, and about this many times that on a kernel's.
RESOLVED_STEPS = 8
# A spectrum that lets this few products resolve this many steps of GD falls so fast that the rest
# of the path is cheap too, and is followed to its end. Real data resolve a tenth of that or less.
CHEAP_PRODUCTS, CHEAP_STEPS = 150, 1e7
# At that rate, in steps for each squared product, a spectrum is steep however far it has been seen.
STEEP_STEPS = CHEAP_STEPS / CHEAP_PRODUCTS**2
# Unless the model interpolates: its training MSE must be this share of its squared held-out MAE.
CHEAP_ROOM = 0.1
# Products between looks, as a share of those so far: while the error is still falling, and near
# the end, where any spare product is wasted.
GROWTH_WHILE_FALLING, GROWTH_NEAR_END = 0.25, 0.08
# The same for the kept model, by how many times its limit the error still is.
GROWTH_BY_EXCESS = ((1000, 0.3), (3, 0.15), (0, 0.07))
# A look took as long as 40 products of 500 rows, or 10 of 2,000. Products between looks are this
# over the rows, within the bounds.
ROWS_IN_A_LOOK, PRODUCTS_IN_A_LOOK = 20_000, (4, 48)
# Rows replayed beyond the last visible one, which is a span of 8. With few targets, the spare
# columns cost less than coming back for them.
LOOK_AHEAD_ROWS, SPARE_COLUMNS = 6, 16
# A block of b columns needs about 1 / sqrt(b) of the products, so the best total is about as many
# columns as the entries cost. Reorthogonalisation grows with b, and outweighs the gain past the
# most columns, or on fewer rows than these.
COLUMNS_PER_ENTRY_COST, MOST_COLUMNS, MOST_KEPT_COLUMNS, ROWS_FOR_WIDE_BLOCKS = 1.4, 48, 16, 8000
# Targets in one block. They speed each other up, but the small matrix grows with the block.
BLOCK_TARGETS = 32
# Sign vectors that estimate the degrees of freedom, to about sqrt(df / 8).
PROBES = 16
# A solver may take this share of the free memory without being asked to.
MEMORY_SHARE = 0.5
# Bytes for each entry of the small matrix: a little over two rotations of 24 bytes.
RITZ_BYTES = 56

# -- Landmarks and corrections

# A row is no landmark once all but this share of K_ii is explained, by whether K is float32. Its
# column of the factor is then still a hundred times its rounding.
EXPLAINED = {True: 1e-5, False: 1e-12}
# The first landmarks cost as much as this many products, which is little for an easy fit, and a
# hard one adds more. Past the most, their decompositions would take minutes.
FIRST_LANDMARKS_COST, LEAST_LANDMARKS, MOST_LANDMARKS = 3, 64, 8000
# The landmarks grow by one of these factors. Less would not repay reducing their moments again.
LANDMARKS_GROWTHS = 1.5, 2, 2.5, 3
# Far more products than Lanczos usually takes are not believed until they have been spent.
MOST_FORESEEN = 100
# The kept model's limit asks this many times more than the search's.
LATER_EXCESS = 3
# The columns of a product, for all the folds. Up to here they cost about as much as the entries.
CORRECTION_COLUMNS = 12
# Ridge's residuals at neighbouring alphas soon become parallel. So a second direction for a target
# must add this share of the first one's length. Other filters' estimates rely on all of theirs.
LEAST_NEED_SHARE = 0.2
# Products between looks at the path: this share of those so far, and at least this many.
CORRECTIONS_GROWTH, LEAST_CORRECTIONS = 0.5, 3
# The span past the lowest row that corrections first serve, at this share of the judge's limits.
# The landmarks' bias raises a row's error to first order, by under 1% at this share on real data.
FIRST_AIMED_SPAN, FIRST_AIMED_SHARE = 3, 0.4
# Under this ratio of the training RMSE to the held-out one, those limits fall with it, so that the
# error stays under half of the training RMSE. At the least share of them, it moves a row by 1%.
ROOMY_RATIO, LEAST_ROOM = 0.125, 0.1
# While the judge is not content, the span doubles and the share falls by this, down to the least,
# at which every row of the span may be chosen.
AIMED_SHARE_STEP, LEAST_AIMED_SHARE = 0.8, 0.25
# The limit past the lowest row, where VISIBLE would leave a flat curve in doubt. A row within the
# second share of its limit is left alone.
AIMED_TREND, WORTH_AIMING = 0.4, 0.3
# The rows that are evaluated reach this span further than they must, so that it is seldom raised.
REACH_STEP = 8
# A path that is cheap is followed to its end while it has taken fewer products than this.
CHEAP_CORRECTIONS = 20
# Steps at each shift of a spectrum's basis: the first leave ridge an error of about 1e-4. More are
# taken while that error is over this share of a limit.
FIRST_DEPTH, MOST_DEPTH, BASIS_SHARE = 6, 60, 0.5
# A quick search finds the top eigenvalue to this share, a fiftieth of the step's margin.
TOP_ERROR = 1e-4
# Lanczos takes over where the remainder is this share of the top eigenvalue, which makes it quick,
# and where a fold has this many corrections, whose own work then outweighs the products.
MOST_REMAINDER, MOST_CORRECTIONS = 0.25, 600
# The exponential's own error is smooth, so the remainder may be this many roundings below zero.
OWN_DEFECT = 30
# The errors along a path are differences of squares, which cannot show a tighter tolerance.
LEAST_SEARCH_TOLERANCE = 1e-5
# The vectors of n that a product takes for each column, and the m x m matrices for each fold.
PRODUCT_VECTORS, LANDMARK_SQUARES = 8, 3
# A sample of this many rows shows a model's rounding to about 5%. A given model may have this many
# times the rounding that the exact coefficients would meet.
CONFIRMED_ROWS, CONFIRMED_ROUNDING = 1024, 4
# In float32, rows this many of the kernel's widths from their median move by 1e-5 of a width. The
# median is of a sample. Past the last size, or under its reciprocal, squares leave float32.
SINGLE_WIDTHS, CENTRE_ROWS, SINGLE_SIZE = 200, 1000, 1e12

# Lanczos in float32 takes this share of the time. A fit of fewer seconds is not worth the risk of
# having to start again.
MIXED_SHARE, LEAST_MIXED_SECONDS = 0.6, 3

# -- Large sketches

# From this many centres, the folds' decompositions take longer than 50 products with the sketch,
# if those have few columns and features.
LARGE_SKETCH, LARGE_SKETCH_COLUMNS, LARGE_SKETCH_FEATURES = 2500, 24, 64
# With more rows for each centre, the landmarks would outgrow the m x m matrices that they replace.
ROWS_PER_CENTRE, SKETCH_SQUARES = 12, 16

# -- The recursion

# Products between reports to the progress bar.
WALK_STRIDE = 16
# It holds this many vectors for each fold and target. Fewer bytes are not worth asking about.
WALK_VECTORS, UNCHECKED_BYTES = 14, 1e8
# CG ends within n products but for rounding, which can stall it.
CG_PRODUCTS_PER_ROW = 100

# -- Newton's method

# Each alpha costs products, and the losses' curves are flat, so they are an octave apart. The first
# is this many steps of GD.
NEWTON_RATIO, FIRST_NEWTON_STEPS = 2, 0.25
# A search's error, as a share of the training residuals. It moves the loss by about its square.
NEWTON_TOLERANCE = 0.04
# A fit holds this many vectors, most of them for a step's directions.
NEWTON_VECTORS = 50
# The landmarks' moments may take about this share of the products' time. They grow by at least
# this factor.
NEWTON_FACTOR_SHARE, NEWTON_GROWTH = 0.25, 1.3
# For one alpha, where max_products sets no limit.
MOST_NEWTON_PRODUCTS = 3000

# -- Spectra that are known whole

# On two cores, dense fits of 200 to 900 rows were 1.6 to 3 times faster with BLAS on one thread.
ONE_THREAD_ROWS = 1000
# The steps of GD to which accelerated methods are first replayed, by whether they are alone. Among
# others, GD and ridge show whether there is more to find.
FIRST_LOOK_STEPS = {False: 1e5, True: 1e8}
# The whole grid is evaluated if a candidate's predictions take fewer multiply-adds than this, which
# is 0.1 s for all of them. Scoring a prediction takes as long as SCORE_COST of them.
FINE_WORK, SCORE_COST = 1e7, 150
# Otherwise the first rows are this many apart: a span of 4, in which no curve turns twice. Past
# this many times the reciprocal of the least eigenvalue, models differ by under 1%, and rows are
# fewer.
COARSE_STRIDE, CONVERGED, CONVERGED_STRIDE = 4, 100, 16
# An eigenvalue of the features' moments below this share of the largest is their rounding.
NULL_EIGENVALUE = 1e-15
# The steps of GD up to which coefficients in the null space of K leave 8 digits in the predictions.
UNFITTED_STEPS = 1e8
# The matrices that a dense solver holds beside K: its own, the eigenvectors and LAPACK's work.
DENSE_SQUARES, CHOLESKY_SQUARES = 4, 2
# Predictions that are scored together: 32 MB, which the allocator reuses.
MOST_PREDICTIONS = 2**22

# -- The cost model, from bench/solvers.py on two AVX2 cores. A factor of 2 in any of these moves
# the switch between two solvers only where they take about as long.

# Operations a second in a matrix product, and the fixed cost of a product for each fold.
FLOPS, CALL_SECONDS = 6e10, 4e-5
# Reading K costs as much as this many columns, and a sparse entry as much as this many dense ones.
ENTRY_COLUMNS, SPARSE_COST = 6, 8
# For a basis of s vectors: reorthogonalisation over n s^2, and the looks at the path over s^2 for
# each target, by whether it is a search.
BASIS_FLOPS, LOOK_FLOPS = 6, {True: 4000, False: 2000}
# The products that real data take with one target, by whether the tolerance is tight.
TYPICAL_PRODUCTS = {True: 110, False: 70}
# For an m x m matrix, over m^3 and over m^2, with the copies that build it.
EIGEN_FLOPS, CHOLESKY_FLOPS = (5, 10_000), (0.4, 2000)
# Computing an entry of narrow rows costs as much as this many columns.
FREE_ENTRY_COLUMNS = 12
# For m landmarks: the factor and its moments over n m^2, and a fold's band over m^3 and over m^2.
LANDMARK_FLOPS, REDUCTION_FLOPS = 3, (2.5, 1000)
# For each column of a correction: the passes over the factor over n m, the folds' vectors over n,
# the band's solves over m, and the seconds of the small problems. The last three are for the
# typical number of vectors in each fold.
FACTOR_PASS_FLOPS, VECTOR_FLOPS, BAND_FLOPS, STEP_SECONDS = 10, 6000, 1e5, 5e-4
TYPICAL_VECTORS = 30
# The products that real data take after landmarks.
TYPICAL_CORRECTIONS = 12
# The candidates that a coarse-to-fine search evaluates.
TYPICAL_CANDIDATES = 100

# -- Limits

# Each fold is a model of its own. Ridge has a closed form for leaving out each row, which takes
# over from this many rows: on fewer, every method is affordable.
MOST_FOLDS, MOST_REFITTED_ROWS = 1000, 100
# A given iteration that the recursion would take days to reach, on a few thousand rows.
MOST_WALKED_ITERATIONS = 10**8

# -- gamma

# The error changes slowly with gamma, so strides are long. Seven reach 2,187 times the start.
GAMMA_STRIDE, MOST_GAMMA_STRIDES = 3.0, 7
# A further stride must gain as much as the grid loses. One that loses this margin is no plateau.
WORTHWHILE, CLEARLY_WORSE = FLAT, 0.2
# The parabola's vertex is worth a fit if it is this many strides from the best point.
LEAST_VERTEX_SHIFT = 0.1
# A width whose leading method is this margin behind an earlier width will not be kept: the best
# method beats the others by under 4% of the RMSE.
BEATEN = 0.08
