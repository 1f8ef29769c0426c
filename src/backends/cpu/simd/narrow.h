#pragma once

#include <cstdint>

#include "backends/cpu/format.h"

namespace tapetum::cpu {

/// int8 vectors are rotated in blocks of this many elements, and padded to whole blocks.
inline constexpr int64_t kRotationBlock = 32;
inline constexpr int64_t kDeepestInt8 = 8192;
/// After its elements, an int8 vector has a word for its scale and one where its sums start.
inline constexpr int64_t kInt8Trailer = 2;

/// How many words a vector of `depth` elements takes.
int64_t words_of(Format format, int64_t depth);

/// Converts the vectors that a product multiplies: rows of the left matrix, columns of the right.
///
/// For int8, both sides are first turned by the same orthogonal matrix, a Hadamard transform with
/// scrambled signs. That leaves every product as it was, and spreads a transformer's few huge
/// channels over many, so that one scale for each vector is enough and no calibration is needed.
struct NarrowRoutines {
  void (*left)(const float* in, int64_t depth, float* words);
  void (*right)(const float* in, int64_t depth, float* words);
};

/// Not for Format::kFp32.
const NarrowRoutines& narrow_routines(Isa isa, Format format);

/// The instruction set whose routines serve the format: AVX-512 without VNNI leaves int8 to AVX2.
Isa isa_for(Isa isa, Format format);

}  // namespace tapetum::cpu
