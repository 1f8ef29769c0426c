#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "base/environment.h"
#include "base/tensor.h"

namespace tapetum::test {

/// The seeds for a property test: the first `usual`, unless TAPETUM_SEEDS is COUNT or FIRST-LAST.
inline std::vector<uint32_t> seeds(uint32_t usual) {
  const std::string given = environment("TAPETUM_SEEDS").value_or(std::to_string(usual));
  const size_t dash = given.find('-');
  const uint32_t first = dash == std::string::npos ? 1 : std::stoul(given);
  const uint32_t last = std::stoul(given.substr(dash + 1));
  std::vector<uint32_t> all(std::max(last, first) - first + 1);
  std::iota(all.begin(), all.end(), first);
  return all;
}

/// Random choices that follow from a seed alone.
class Dice {
 public:
  explicit Dice(uint32_t seed) : generator_(seed) {}

  /// Both ends included.
  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(generator_() % (most - least + 1));
  }

  bool one_in(int64_t count) { return between(1, count) == 1; }

  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return pick(std::vector<T>(choices));
  }

  std::vector<int64_t> permutation(int64_t count) {
    std::vector<int64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (int64_t i = 1; i < count; ++i) std::swap(order[i], order[between(0, i)]);
    return order;
  }

  std::string bytes(size_t count) {
    std::string text(count, '\0');
    for (char& byte : text) byte = static_cast<char>(generator_());
    return text;
  }

  Tensor floats(const Shape& shape, float least = -1, float most = 1) {
    constexpr int64_t kSteps = 1 << 24;
    Tensor tensor(DType::kFloat32, shape);
    std::generate_n(tensor.mutable_data<float>(), tensor.count(), [&] {
      return least + (most - least) * static_cast<float>(between(0, kSteps)) / kSteps;
    });
    return tensor;
  }

  Tensor integers(const Shape& shape, int64_t least, int64_t most) {
    Tensor tensor(DType::kInt64, shape);
    std::generate_n(tensor.mutable_data<int64_t>(), tensor.count(),
                    [&] { return between(least, most); });
    return tensor;
  }

 private:
  std::mt19937_64 generator_;
};

}  // namespace tapetum::test
