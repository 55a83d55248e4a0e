// A symmetric K, for the methods that read it at a few chosen rows.
#pragma once

#include <memory>

#include "kernelpath/gram/operator.hpp"

namespace kernelpath {

// Rows may repeat. Only the thread that called into the core may ask for them.
class Submatrices {
 public:
  using Indices = Eigen::VectorX<Index>;
  using SharedGram = std::shared_ptr<const Gram>;

  virtual ~Submatrices() = default;
  virtual Index size() const = 0;
  virtual SharedGram among(const Indices& some) const = 0;  // K[some, some]
  virtual SharedGram rows(const Indices& some) const = 0;   // K[some, :]
};

}  // namespace kernelpath
