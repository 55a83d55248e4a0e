// An inverted index of a strip of rows: from a feature to the rows in which it is not zero.
// Features are hashed into buckets, so its size follows the non-zeros and not the width.
#pragma once

#include <bit>
#include <numeric>
#include <vector>

#include "kernelpath/gram/sparse_points.hpp"

namespace kernelpath {

class InvertedIndex {
 public:
  // A counting sort of the strip's non-zeros by bucket.
  template <class T>
  void build(const SparsePoints<T>& X, Range rows) {
    const Range all{X.row(rows.begin).begin, X.row(rows.end - 1).end};
    const auto buckets = std::bit_ceil(std::uint64_t(4 * std::min(all.size(), X.cols()) + 2));
    shift_ = 64 - std::countr_zero(buckets);
    starts_.assign(buckets + 1, 0);
    for (Index p = all.begin; p < all.end; ++p) ++starts_[bucket(X.feature(p))];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    postings_.resize(all.size());
    for (Index i = rows.begin; i < rows.end; ++i) {
      for (Index p = X.row(i).begin; p < X.row(i).end; ++p) {
        postings_[--starts_[bucket(X.feature(p))]] = {X.feature(p), i - rows.begin, X.value(p)};
      }
    }
  }

  // Calls use(row within the strip, value).
  template <class Use>
  void for_each(Index feature, Use use) const {
    const std::uint64_t b = bucket(feature);
    for (Index p = starts_[b], end = starts_[b + 1]; p < end; ++p) {
      if (postings_[p].feature == feature) use(postings_[p].row, postings_[p].value);
    }
  }

 private:
  struct Posting {
    Index feature, row;
    double value;
  };

  // Fibonacci hashing: 2^64 / the golden ratio spreads consecutive features evenly.
  std::uint64_t bucket(Index feature) const {
    return std::uint64_t(feature) * 0x9E3779B97F4A7C15 >> shift_;
  }

  int shift_ = 63;
  std::vector<Index> starts_;
  std::vector<Posting> postings_;
};

}  // namespace kernelpath
