#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

/// Python's random numbers, so that a seed picks the same samples and clicks as it does in winml.
namespace tapetum {

/// CPython's `random.Random(seed)`.
class PythonRandom {
 public:
  explicit PythonRandom(uint32_t seed);

  /// `randrange(count)`, for a count above 0.
  uint32_t below(uint32_t count);

 private:
  std::mt19937 engine_;
};

/// NumPy's `default_rng(seed).permutation(count)`, by which Hugging Face's data sets shuffle.
std::vector<size_t> numpy_permutation(uint32_t seed, uint32_t count);

}  // namespace tapetum
