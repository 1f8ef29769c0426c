#pragma once

#include <cstdint>

#include "backends/cpu/isa.h"

/// Winograd's F(4x4, 3x3): a tile of 4 by 4 results takes 36 products in place of 144.
namespace tapetum::cpu::winograd {

inline constexpr int kTile = 4;
inline constexpr int kPatch = 6;
inline constexpr int kTerms = kPatch * kPatch;

/// The polynomials are evaluated at 0, at plus and minus these two, and at infinity. They are exact
/// in binary, and lose less to rounding than the usual 1 and 2.
inline constexpr float kNear = 0.625F;
inline constexpr float kFar = 1.5F;

struct Results {
  /// Row by row. Null for a pixel outside the image.
  float* pixels[kTile * kTile];
  /// Added before the activation. Null without one.
  const float* residuals[kTile * kTile];
};

/// Each term is a vector of channels padded to whole SIMD vectors; they lie `stride` floats apart.
struct Routines {
  /// `patch` points to each of 6 by 6 pixels.
  void (*to_terms)(const float* const* patch, int64_t channels, float* terms, int64_t stride);
  /// `bias` is padded as the terms are.
  void (*to_pixels)(const float* terms, int64_t stride, int64_t channels, const float* bias,
                    bool rectify, const Results& results);
};

const Routines& routines_for(Isa isa);

}  // namespace tapetum::cpu::winograd
