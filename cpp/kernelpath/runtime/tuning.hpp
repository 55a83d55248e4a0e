// The constants that were tuned for speed, with their reasons. A plain block size stays beside its
// loop. Times are from bench/harness on two Ice Lake cores, unless another processor is named.
#pragma once

#include <chrono>

#include "kernelpath/runtime/simd.hpp"

namespace kernelpath::tuning {

// Rows whose entries are in registers together: 4 x 4 of 32 registers, or 2 x 4 of 16.
inline constexpr int kRegisterRows = kRegisterCount / 8;

// Right-hand sides in registers together. Each takes two packs.
inline constexpr int kRegisterColumns = kRegisterCount == 32 ? 3 : 1;

// Vectors across the right-hand sides take 0.8 of the time of vectors along the panel, if there
// are at least two of them (one is bound by loads) and little of the last is padding.
inline constexpr Index kFewestVectorsByRow = 2;
inline constexpr double kMostPaddingByRow = 1.2;

// Rows of a tile. 64 keep the tile (16 KB) and its row sums in L1. Wide data is bound by reading
// the points, so it uses each panel for more rows; so does a cache, to leave memory to its tiles.
inline constexpr Index kStripHeight = 64;
inline constexpr Index kWideStripHeight = 256;
inline constexpr Index kWideFeatures = 96;

// Features in one sweep over a tile: that slice of a panel (32 KB) stays in L1.
inline constexpr Index kFeatureChunk = 128;

// Right-hand sides that share one evaluation of the entries; more would push their sums out of L2.
// Stored entries are cheap to read again, and their strips are taller: on Zen 5, 64 columns at a
// time ran a fifth faster than 152.
inline constexpr Index kColumnBatch = 192;
inline constexpr Index kStoredColumnBatch = 80;

// How a product with few columns reads a cache. Several streams get a third more bandwidth than one
// on Ice Lake, and a tenth less on Zen 5.
inline bool reads_in_order() {
#if defined(__x86_64__)
  return __builtin_cpu_is("amd");
#else
  return false;
#endif
}

// Panels summed in the operator's precision before the sums move to float64.
inline constexpr Index kPanelsPerFlush = 64;

// Rows of a one-pass block: the serial triangle is 256 / n of the work, with one barrier a block.
inline constexpr Index kSweepBlock = 256;

// In C += A B, up to this many rows of A read B where it lies, as this many streams, which the
// processor still follows. B is fetched this far ahead.
inline constexpr Index kUnpackedRows = 12, kUnpackedDepth = 24, kFetchedBytes = 512;

// More rows of A share a copy of a strip of B (24 KB, in L1), and stay in L2 themselves.
inline constexpr Index kPackedRows = 192, kPackedDepth = 96;

// In C += A B', six rows of B stay in L1 (24 KB), and these rows of A in L2.
inline constexpr Index kInnerRows = 48, kInnerDepth = 512;

// Rows of the landmarks' factor in one task: whole tiles, and with 192 new columns still in L2.
inline constexpr Index kLandmarkBlock = 192;

// Entries of the narrow side of a tall product that stay in L2 while the other goes past.
inline constexpr Index kTallEntries = 16384;

// A wider band is found in fewer passes over the matrix, but its solves take longer. The matrix is
// updated this many rows at a time.
inline Index band_width(Index size) { return size < 2000 ? 16 : size < 4000 ? 24 : 48; }
inline constexpr Index kReducedRows = 48;

// Derivatives that are written together (16 KB, in L1 with their points), and the rows of a
// gradient that share those points.
inline constexpr Index kGradientEntries = 2048, kGradientRows = 16;

// Sampled rows of SGD that share one product with the current model.
inline constexpr Index kSampledRows = 1024;

// Columns of a Lanczos block from which matrix products beat one vector at a time.
inline constexpr Index kGemmColumns = 8;

// Scalar operations that repay waking one more thread (about 50 microseconds of work).
inline constexpr double kWorkPerThread = 2e6;

// How long a waiting thread spins before it sleeps. With no spin, a fit of 3,000 rows on two idle
// cores takes about a quarter longer. A long one takes the processor from threads that have work.
inline constexpr std::chrono::microseconds kSpin{100};

// How often a sleeping caller looks for a preempted helper: well within a time slice of 3 ms.
inline constexpr std::chrono::milliseconds kStallCheck{1};

}  // namespace kernelpath::tuning
