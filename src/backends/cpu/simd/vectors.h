#pragma once

#include <cstdint>

#include "backends/cpu/isa.h"

namespace tapetum::cpu {

enum class Unary { kIdentity, kRelu, kGelu, kRoughGelu, kGeluTanh, kSigmoid };
enum class Binary { kAdd, kSub, kMul, kDiv, kMax };

/// A run of floats, or one float that repeats.
struct Operand {
  const float* data;
  bool repeats = false;
};

/// Routines on runs of floats. An output may be an input too, except for `transpose`.
struct VectorRoutines {
  void (*unary)(Unary function, const float* in, float* out, int64_t count);
  void (*binary)(Binary function, Operand left, Operand right, float* out, int64_t count);
  /// out = weight * in, added to what `out` held if `accumulate`.
  void (*weigh)(const float* in, float weight, bool accumulate, float* out, int64_t count);
  void (*layer_norm)(const float* in, const float* scale, const float* bias, float epsilon,
                     float* out, int64_t count);
  void (*softmax)(const float* in, float* out, int64_t count);
  /// fused::kRotary on one token, whose heads are `width` wide.
  void (*rotate_pairs)(const float* in, const float* cosines, const float* sines, int64_t width,
                       float* out, int64_t count);
  /// out[column * out_stride + row] = in[row * in_stride + column]. Moves bits unchanged.
  void (*transpose)(const float* in, int64_t in_stride, int64_t rows, int64_t columns, float* out,
                    int64_t out_stride);
};

const VectorRoutines& vector_routines(Isa isa);

}  // namespace tapetum::cpu
