#include "backends/cpu/simd/vectors.h"

#include <cmath>
#include <limits>

#include "backends/cpu/simd/targets.h"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/vectors.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/unary-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapetum::cpu::HWY_NAMESPACE {
namespace {

struct UnaryLoop {
  template <Vec (*kFunction)(Vec)>
  static void run(const float* in, float* out, int64_t count) {
    for (int64_t i = 0; i < count; i += kLanes) {
      store(kFunction(load(in + i, count - i)), out + i, count - i);
    }
  }
};

void unary(Unary function, const float* in, float* out, int64_t count) {
  with_unary<UnaryLoop>(function, in, out, count);
}

template <Binary kFunction>
HWY_INLINE Vec combine(Vec left, Vec right) {
  if constexpr (kFunction == Binary::kAdd) return hn::Add(left, right);
  if constexpr (kFunction == Binary::kSub) return hn::Sub(left, right);
  if constexpr (kFunction == Binary::kMul) return hn::Mul(left, right);
  if constexpr (kFunction == Binary::kDiv) return hn::Div(left, right);
  return hn::Max(left, right);
}

template <Binary kFunction>
void binary_loop(Operand left, Operand right, float* out, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vec a = left.repeats ? splat(*left.data) : load(left.data + i, count - i);
    const Vec b = right.repeats ? splat(*right.data) : load(right.data + i, count - i);
    store(combine<kFunction>(a, b), out + i, count - i);
  }
}

void binary(Binary function, Operand left, Operand right, float* out, int64_t count) {
  // clang-format off
  switch (function) {
    case Binary::kAdd: return binary_loop<Binary::kAdd>(left, right, out, count);
    case Binary::kSub: return binary_loop<Binary::kSub>(left, right, out, count);
    case Binary::kMul: return binary_loop<Binary::kMul>(left, right, out, count);
    case Binary::kDiv: return binary_loop<Binary::kDiv>(left, right, out, count);
    case Binary::kMax: return binary_loop<Binary::kMax>(left, right, out, count);
  }
  // clang-format on
}

void weigh(const float* in, float weight, bool accumulate, float* out, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vec before = accumulate ? load(out + i, count - i) : zero();
    store(hn::MulAdd(load(in + i, count - i), splat(weight), before), out + i, count - i);
  }
}

void layer_norm(const float* in, const float* scale, const float* bias, float epsilon, float* out,
                int64_t count) {
  const Vec share = splat(1.0F / static_cast<float>(count));
  Vec sum = zero();
  for (int64_t i = 0; i < count; i += kLanes) sum = hn::Add(sum, load(in + i, count - i));
  const Vec mean = hn::Mul(hn::SumOfLanes(kFloats, sum), share);
  // A second pass: the mean of squares less the squared mean cancels when the mean is large.
  Vec squares = zero();
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vec deviation = keep_first(hn::Sub(load(in + i, count - i), mean), count - i, zero());
    squares = hn::MulAdd(deviation, deviation, squares);
  }
  const Vec variance = hn::MulAdd(hn::SumOfLanes(kFloats, squares), share, splat(epsilon));
  const Vec spread = hn::Div(splat(1), hn::Sqrt(variance));
  for (int64_t i = 0; i < count; i += kLanes) {
    const int64_t left = count - i;
    const Vec normal = hn::Mul(hn::Sub(load(in + i, left), mean), spread);
    store(hn::MulAdd(normal, load(scale + i, left), load(bias + i, left)), out + i, left);
  }
}

void softmax(const float* in, float* out, int64_t count) {
  const Vec lowest = splat(-std::numeric_limits<float>::infinity());
  Vec peak = lowest;
  for (int64_t i = 0; i < count; i += kLanes) {
    peak = hn::Max(peak, keep_first(load(in + i, count - i), count - i, lowest));
  }
  peak = hn::MaxOfLanes(kFloats, peak);
  Vec sum = zero();
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vec weight = keep_first(exp(hn::Sub(load(in + i, count - i), peak)), count - i, zero());
    store(weight, out + i, count - i);
    sum = hn::Add(sum, weight);
  }
  weigh(out, 1 / hn::GetLane(hn::SumOfLanes(kFloats, sum)), false, out, count);
}

void rotate_pairs(const float* in, const float* cosines, const float* sines, int64_t width,
                  float* out, int64_t count) {
  for (int64_t head = 0; head < count; head += width) {
#if HWY_TARGET == HWY_SCALAR
    for (int64_t i = 0; i < width; i += 2) {
      const float first = in[head + i];
      const float second = in[head + i + 1];
      out[head + i] = first * cosines[i] + second * sines[i];
      out[head + i + 1] = second * cosines[i + 1] + first * sines[i + 1];
    }
#else
    for (int64_t i = 0; i < width; i += kLanes) {
      const int64_t left = width - i;
      const Vec x = load(in + head + i, left);
      const Vec turned = hn::Mul(hn::Reverse2(kFloats, x), load(sines + i, left));
      store(hn::MulAdd(x, load(cosines + i, left), turned), out + head + i, left);
    }
#endif
  }
}

void transpose(const float* in, int64_t in_stride, int64_t rows, int64_t columns, float* out,
               int64_t out_stride) {
  for (int64_t row = 0; row < rows; row += kLanes) {
    for (int64_t column = 0; column < columns; column += kLanes) {
      Vec square[kLanes];
      TAPETUM_UNROLL
      for (int i = 0; i < kLanes; ++i) {
        square[i] = load(in + std::min(row + i, rows - 1) * in_stride + column, columns - column);
      }
      transpose_square(square);
      TAPETUM_UNROLL
      for (int i = 0; i < kLanes; ++i) {
        if (column + i < columns)
          store(square[i], out + (column + i) * out_stride + row, rows - row);
      }
    }
  }
}

constexpr VectorRoutines kRoutines = {unary,   binary,       weigh,    layer_norm,
                                      softmax, rotate_pairs, transpose};

}  // namespace
}  // namespace tapetum::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapetum::cpu {

const VectorRoutines& vector_routines(Isa isa) { return TAPETUM_FOR_ISA(isa, kRoutines); }

}  // namespace tapetum::cpu
#endif
