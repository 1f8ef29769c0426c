#include "toolchain/datasets/python_random.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <optional>
#include <utility>

namespace tapetum {
namespace {

/// Matsumoto and Nishimura's seeding from an array, here of one word, as a C++ seed sequence.
struct TwisterSeeding {
  using result_type = uint32_t;
  uint32_t key;

  template <class Iterator>
  void generate(Iterator first, Iterator /*last*/) const {
    constexpr uint32_t kWords = std::mt19937::state_size;
    std::array<uint32_t, kWords> state = {19650218};
    const auto spread = [&](uint32_t i) { return state[i - 1] ^ (state[i - 1] >> 30); };
    for (uint32_t i = 1; i < kWords; ++i) state[i] = 1812433253 * spread(i) + i;
    uint32_t i = 1;
    for (uint32_t round = 0; round < 2 * kWords - 1; ++round) {
      state[i] = round < kWords ? (state[i] ^ (spread(i) * 1664525)) + key
                                : (state[i] ^ (spread(i) * 1566083941)) - i;
      if (++i < kWords) continue;
      state[0] = state.back();
      i = 1;
    }
    state[0] = 0x80000000;
    std::copy(state.begin(), state.end(), first);
  }
};

std::mt19937 python_twister(uint32_t seed) {
  TwisterSeeding seeding{seed};
  return std::mt19937(seeding);
}

/// One of the two hashes of NumPy's SeedSequence. Its multiplier changes with each use.
struct RollingHash {
  uint32_t multiplier;
  uint32_t step;

  uint32_t operator()(uint32_t value) {
    value ^= multiplier;
    multiplier *= step;
    value *= multiplier;
    return value ^ (value >> 16);
  }
};

/// `SeedSequence(seed).generate_state(4, uint64)`.
std::array<uint64_t, 4> expand_seed(uint32_t seed) {
  RollingHash absorb{0x43b0d7e5, 0x931e8875};
  std::array<uint32_t, 4> pool = {seed};
  for (uint32_t& word : pool) word = absorb(word);
  for (const uint32_t& source : pool) {
    for (uint32_t& target : pool) {
      if (&target == &source) continue;
      target = 0xca01f9dd * target - 0x4973f715 * absorb(source);
      target ^= target >> 16;
    }
  }
  RollingHash squeeze{0x8b51f9dd, 0x58f38ded};
  std::array<uint64_t, 4> words{};
  for (size_t i = 0; i < 8; ++i) words[i / 2] |= uint64_t{squeeze(pool[i % 4])} << (i % 2 * 32);
  return words;
}

/// O'Neill's PCG XSL RR 128/64. Like NumPy, it hands out each result in two halves.
class Pcg64 {
 public:
  explicit Pcg64(const std::array<uint64_t, 4>& words)
      : increment_(wide(words[2], words[3]) << 1 | 1),
        state_(increment_ + wide(words[0], words[1])) {
    advance();
  }

  uint32_t next() {
    if (const auto half = std::exchange(upper_half_, std::nullopt)) return *half;
    advance();
    const auto folded = static_cast<uint64_t>(state_ >> 64 ^ state_);
    const uint64_t bits = std::rotr(folded, static_cast<int>(state_ >> 122));
    upper_half_ = static_cast<uint32_t>(bits >> 32);
    return static_cast<uint32_t>(bits);
  }

 private:
  using Wide = __uint128_t;

  static Wide wide(uint64_t high, uint64_t low) { return Wide{high} << 64 | low; }
  void advance() { state_ = state_ * wide(0x2360ed051fc65da4, 0x4385df649fccf645) + increment_; }

  Wide increment_;
  Wide state_;
  std::optional<uint32_t> upper_half_;
};

}  // namespace

PythonRandom::PythonRandom(uint32_t seed) : engine_(python_twister(seed)) {}

uint32_t PythonRandom::below(uint32_t count) {
  for (;;) {
    const auto drawn = static_cast<uint32_t>(engine_()) >> std::countl_zero(count);
    if (drawn < count) return drawn;
  }
}

std::vector<size_t> numpy_permutation(uint32_t seed, uint32_t count) {
  Pcg64 generator(expand_seed(seed));
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (uint32_t left = count; left > 1; --left) {
    const uint32_t mask = UINT32_MAX >> std::countl_zero(left - 1);
    uint32_t drawn = left;
    while (drawn >= left) drawn = generator.next() & mask;
    std::swap(order[left - 1], order[drawn]);
  }
  return order;
}

}  // namespace tapetum
