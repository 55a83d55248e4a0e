"""Every number of the GPU's products that was chosen for speed, with its reason."""

# The threads of a block in a product, which is kThreads in source/sums.cuh.
THREADS = 128

# The shared memory that every card gives a block, less 1 KB for its small arrays.
SHARED_BYTES = 47 * 1024

# The widest point of a fused product: a tile of them, with 16 right-hand sides, fits in there.
MOST_FUSED_BYTES = 224

# The numbers of right-hand sides that are compiled. Others are padded, or take several passes.
FUSED_COLUMNS = (1, 2, 4, 6, 8, 10, 12, 16)
STORED_COLUMNS = (1, 4, 16)

# Past this many right-hand sides, by the size of a number, writing the entries out for cuBLAS costs
# less than computing them again in every pass.
MOST_FUSED_COLUMNS = {4: 96, 8: 32}

# A thread has 255 registers. This many hold its rows and their sums, and the rest a column.
ROW_REGISTERS = 168

# By the size of a number. In float64, more warps hide the latency better than more rows do.
MOST_ROWS = {4: 8, 8: 4}

# Using the symmetry, each lane loads a column of its own, which only this many rows repay.
FEWEST_MIRRORED_ROWS = {4: 4, 8: 2}

# The work in one turn of the fused loop. Float32 gains a tenth by unrolling, and float64 loses.
LOOP_WORK = {4: 3000, 8: 400}

# Blocks of a launch for each multiprocessor. It holds 2, 3, 4, 6 or 8 at once, so every wave
# of blocks is full.
BLOCKS_PER_PROCESSOR = 24

# The blocks of a triangle are of unequal length, so more and shorter ones end more evenly.
BLOCKS_PER_PROCESSOR_IN_TRIANGLE = 72

# The side of a stored tile, which takes 268 MB in float32. cuBLAS adds a whole side in the points'
# precision when it multiplies a tile by V, so those tiles are smaller.
TILE_SIDE, SUMMED_TILE_SIDE = 8192, 4096

# Multiply-adds between two looks for Ctrl-C, by the size of a number. They take about a second on a
# small card, where float64 is 64 times slower, and still dwarf the wait's cost on a large one.
LAUNCH_WORK = {4: 4e12, 8: 2e11}

# Entries of the landmarks' factor that are widened together: 512 MB, which dwarfs the launches.
FACTOR_ENTRIES = 2**26

# An H100's products, as a multiple of two AVX2 cores'. It sets how many landmarks a fit starts
# with.
SPEED = 300.0
