"""Every constant of the deviations and the adaptive intervals, with its reason."""

# -- What a fit keeps

# Held-out rows, and numbers in their misses. A coverage is then known to 0.3%.
MOST_WITNESSES, MOST_MISSES = 16_384, 2**20
# Rows of X_val, which an exact model would not keep otherwise: 2 MB of them, within these counts.
SAMPLE_NUMBERS, SAMPLE_ROWS = 2**18, (512, 8192)

# -- The posterior

# Up to this many rows, one Cholesky factor (32 MB) takes no longer than landmarks would.
EXACT_ROWS = 2000
# The least noise, as a share of the mean k(x, x), that stays above the rounding of each method.
LEAST_NOISE_EXACT, LEAST_NOISE_LOCAL = 1e-12, 1e-9
# A model that has fitted nothing has no ridge. This one is as good as infinite.
MOST_NOISE = 1e12
# Neighbours cost their square for each landmark. Twice as many saved half of the landmarks.
NEIGHBOURS = 32
# The landmarks grow until using half of the neighbours moves the deviation by under this share, at
# all but a twentieth of the probes. The error itself was 1.5 to 4.5 times that move.
FIRST_LANDMARKS, PROBES, MOST_MOVE = 128, 128, 0.035
# The factor is held three times. So they stop at a third of the rows, or at this many numbers in it
# (1.6 GB in all).
MOST_FACTOR = 2**26
# Numbers in the points or kernel values that are gathered for one batch of new rows (16 MB).
BATCH_NUMBERS = 2**21
# Targets with their own ridge each need a posterior. More than these are not kept between calls.
MOST_KEPT_POSTERIORS = 4

# -- Scaling it

# Held-out rows that set the deviation's scale. Drawn by their squared misses, they give it to 2%.
SCALING_ROWS = 512
# The noise near a row is judged on this many held-out rows, and on this many more of average noise.
# Half or twice as many moved the interval score by under 1%.
NOISE_NEIGHBOURS, AVERAGE_ROWS = 64, 2
# The local noise is used only if it raises the misses' log likelihood by more than chance would.
LEAST_GAIN = 2
# Widths that differ by under this factor, on standardised features, find much the same neighbours.
UNEVEN = 4
# Real errors grow with novelty faster or slower than the process says. So the held-out rows are cut
# by their deviation into at most this many bands of at least these rows, and each band's widths are
# stretched to the same coverage at this level. Intervals at all levels are then nested.
BANDS, BAND_ROWS, LEVEL = 5, 200, 0.9
# In the local noise, a miss counts as at most this many times the quantile at that level.
OUTLIER = 3
# A band whose misses are all but 0 gets this share of the widest's stretch.
LEAST_STRETCH = 0.05
