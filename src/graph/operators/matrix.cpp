#include "graph/operators/matrix.h"

#include <algorithm>
#include <utility>

#include "graph/operators/families.h"
#include "graph/operators/fused.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"
#include "graph/operators/strides.h"

namespace tapetum::operators {
namespace {

/// The axes before a matrix's two. A vector has none.
template <class T>
std::span<const T> batch_of(const std::vector<T>& shape) {
  return {shape.data(), std::max<size_t>(shape.size(), 2) - 2};
}

Infos matmul_rule(const ShapeArguments& in) {
  const TensorInfo& left = in[0];
  const TensorInfo& right = in[1];
  expect_numeric(left, "the operands");
  expect_dtype(right, left.dtype, "the second operand, like the first,");
  expect_rank_at_least(left, 1, "each operand");
  expect_rank_at_least(right, 1, "each operand");
  unify(left.dim(-1), right.dim(right.rank() == 1 ? 0 : -2), "the inner sizes");
  Dims shape = broadcast(batch_of(left.shape), batch_of(right.shape));
  if (left.rank() > 1) shape.push_back(left.dim(-2));
  if (right.rank() > 1) shape.push_back(right.dim(-1));
  return {{left.dtype, shape}};
}

struct ProductSizes {
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

template <class T>
void multiply_matrices(const T* left, const T* right, ProductSizes sizes, T* result) {
  // Integers wrap round, as NumPy's do.
  using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;
  std::vector<Sum> sums(sizes.columns);
  for (int64_t row = 0; row < sizes.rows; ++row) {
    std::fill(sums.begin(), sums.end(), 0);
    for (int64_t k = 0; k < sizes.depth; ++k) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 holds numbers, whose sign must extend.
      const auto factor = static_cast<Sum>(*left++);
      const T* terms = right + k * sizes.columns;
      for (int64_t i = 0; i < sizes.columns; ++i) sums[i] += factor * static_cast<Sum>(terms[i]);
    }
    for (const Sum sum : sums) *result++ = static_cast<T>(sum);
  }
}

/// Calls `multiply(sizes, left offset, right offset, output offset)` for each product of a batch.
template <class Multiply>
void for_each_product(const Tensor& left, const Tensor& right, const Tensor& output,
                      Multiply multiply) {
  if (output.count() == 0) return;
  const ProductSizes sizes{left.rank() > 1 ? left.dim(-2) : 1, left.dim(-1),
                           right.rank() > 1 ? right.dim(-1) : 1};
  const size_t rank = std::max(batch_of(left.shape()).size(), batch_of(right.shape()).size());
  RowWalk batch(std::span(output.shape()).first(rank),
                {broadcast_strides(batch_of(left.shape()), rank),
                 broadcast_strides(batch_of(right.shape()), rank)});
  for (; batch; batch.next()) {
    for (int64_t i = 0; i < batch.length(); ++i) {
      multiply(sizes, (batch.offset(0) + i * batch.step(0)) * sizes.rows * sizes.depth,
               (batch.offset(1) + i * batch.step(1)) * sizes.depth * sizes.columns,
               (batch.position() + i) * sizes.rows * sizes.columns);
    }
  }
}

void matmul(const DataArguments& in, Outputs out) {
  for_each_product(in[0], in[1], out[0], [&](ProductSizes sizes, int64_t a, int64_t b, int64_t c) {
    visit_number(in[0].dtype(), [&]<class T>(T) {
      multiply_matrices(in[0].data<T>() + a, in[1].data<T>() + b, sizes,
                        out[0].mutable_data<T>() + c);
    });
  });
}

/// In this form compilers use the instruction that multiplies and adds pairs of words.
int32_t dot_words(const int16_t* left, const int16_t* right, int64_t count) {
  uint32_t sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += static_cast<uint32_t>(left[i] * right[i]);
  return static_cast<int32_t>(sum);
}

/// Swaps the last two of a shape's sizes or axes, if there are two.
template <class T>
std::vector<T> swapped(std::vector<T> items) {
  if (items.size() > 1) std::swap(items.end()[-2], items.back());
  return items;
}

Tensor swapped(const Tensor& matrices) {
  return transposed(matrices, swapped(every_axis(matrices.rank())));
}

Infos gemm_rule(const ShapeArguments& in) {
  expect_rank(in[1], 2, "the second operand");
  expect_dtype(in[2], in[0].dtype, "the addend, like the operands,");
  const auto matrix = [&](int input, std::string_view flag) {
    const Dims& shape = in[input].shape;
    return TensorInfo(in[input].dtype,
                      flag_attribute(in.attributes, flag) ? swapped(shape) : shape);
  };
  Infos outputs = matmul_rule({Infos{matrix(0, "transA"), matrix(1, "transB")}, in.attributes, 1});
  expect_broadcasts_to(in[2], outputs[0].shape, "the addend");
  return outputs;
}

void gemm(const DataArguments& in, Outputs out) {
  const auto matrix = [&](int input, std::string_view flag) {
    return flag_attribute(in.attributes, flag) ? swapped(in[input]) : in[input];
  };
  const auto scaled = [&](const Tensor& tensor, std::string_view name) {
    const double factor = in.attributes.get<float>(name, 1);
    if (factor == 1) return tensor;
    return compute("Mul", {tensor.cast(DType::kFloat64), Tensor::scalar(factor)})
        .cast(tensor.dtype());
  };
  const Tensor result =
      scaled(compute("MatMul", {matrix(0, "transA"), matrix(1, "transB")}), "alpha");
  const bool adds = in[2] && in.attributes.get<float>("beta", 1) != 0;
  store(adds ? compute("Add", {result, scaled(in[2], "beta")}) : result, out[0]);
}

Infos linear_rule(const ShapeArguments& in) {
  expect_all_float32(in);
  expect_rank_at_least(in[0], 1, "the input");
  expect_rank(in[1], 2, "the weight");
  unify(in[0].dim(-1), in[1].dim(1), "the widths of the input and the weight");
  expect_shape(in[2], {in[1].dim(0)}, "the bias");
  Dims shape = in[0].shape;
  shape.back() = in[1].dim(0);
  return {{DType::kFloat32, shape}};
}

void linear(const DataArguments& in, Outputs out) {
  const AroundAxis sizes(out[0].shape(), -1);
  const int64_t depth = in[0].dim(-1);
  const float* weight = in[1].data<float>();
  const float* bias = in[2] ? in[2].data<float>() : nullptr;
  float* result = out[0].mutable_data<float>();
  for (int64_t row = 0; row < sizes.outer; ++row) {
    const float* x = in[0].data<float>() + row * depth;
    for (int64_t i = 0; i < sizes.length; ++i) {
      const double start = bias != nullptr ? bias[i] : 0;
      *result++ = static_cast<float>(start + dot(x, weight + i * depth, depth));
    }
  }
}

}  // namespace

void multiply_words(const Tensor& left, const Tensor& right, Tensor& output) {
  const Tensor columns = swapped(right);
  for_each_product(left, right, output, [&](ProductSizes sizes, int64_t a, int64_t b, int64_t c) {
    const int16_t* first_column = columns.data<int16_t>() + b;
    int32_t* result = output.mutable_data<int32_t>() + c;
    for (int64_t row = 0; row < sizes.rows; ++row) {
      const int16_t* x = left.data<int16_t>() + a + row * sizes.depth;
      for (int64_t i = 0; i < sizes.columns; ++i) {
        *result++ = dot_words(x, first_column + i * sizes.depth, sizes.depth);
      }
    }
  });
}

Family matrix_family() {
  return {
      {"Gemm", 2, gemm_rule, without_halves<gemm>},
      {"MatMul", 2, matmul_rule, without_halves<matmul>},
      {fused::kLinear, 2, linear_rule, linear},
  };
}

}  // namespace tapetum::operators
