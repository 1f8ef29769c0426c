#pragma once

#include <cstdint>
#include <vector>

namespace tapetum {

/// A triangle filter along one axis, in fixed point: which inputs make each output, and how much.
class ResizeFilter {
 public:
  /// Leaves room in 32 bits for an 8-bit sample, a sign and a carry.
  static constexpr int kFractionBits = 22;

  struct Window {
    int first = 0;
    int count = 0;
    const int32_t* weights = nullptr;
  };

  ResizeFilter(int inputs, int outputs);

  Window window(int64_t output) const {
    return {firsts_[output], starts_[output + 1] - starts_[output], &weights_[starts_[output]]};
  }

 private:
  std::vector<int> firsts_;
  std::vector<int> starts_ = {0};
  std::vector<int32_t> weights_;
};

}  // namespace tapetum
