#include <cmath>

#include "graph/operators/elementwise.h"
#include "graph/operators/families.h"
#include "graph/operators/symbols.h"

namespace tapetum::operators {
namespace {

Tensor fill_value(const Attributes& attributes) {
  return attributes.get<Tensor>("value", Tensor::scalar(0.0F));
}

Infos constant_of_shape_rule(const ShapeArguments& in) {
  const TensorInfo value = TensorInfo::like(fill_value(in.attributes));
  expect_single(value, "the value");
  return {{value.dtype, listed_sizes(in[0], list_length(in[0], "the shape"), "each size")}};
}

void constant_of_shape(const DataArguments& in, Outputs out) {
  fill(fill_value(in.attributes), out[0]);
}

enum RangeInput { kStart, kLimit, kDelta };

Dim real_range_length(const ShapeArguments& in) {
  if (!in[kStart].constant || !in[kLimit].constant || !in[kDelta].constant) return Dim::unknown();
  const auto number = [&](int input) { return single<double>(in[input].constant); };
  const double length = std::ceil((number(kLimit) - number(kStart)) / number(kDelta));
  if (!std::isfinite(length)) fail<ModelError>("the range has no end");
  return single<int64_t>(Tensor::scalar(std::max(length, 0.0)));
}

Dim integer_range_length(const ShapeArguments& in) {
  const auto start = elements_of(in[kStart]);
  const auto limit = elements_of(in[kLimit]);
  if (!start || !limit || !in[kDelta].constant) return Dim::unknown();
  const auto delta = single<int64_t>(in[kDelta].constant);
  if (delta == 0) fail<ModelError>("the range has no end");
  const Dim sign = delta < 0 ? -1 : 1;
  return divide_up(max((limit->front() - start->front()) * sign, 0), (sign * delta).number());
}

Infos range_rule(const ShapeArguments& in) {
  const DType dtype = in[kStart].dtype;
  expect_numeric(in[kStart], "the start");
  for (const int i : {kStart, kLimit, kDelta}) {
    expect_dtype(in[i], dtype, "the limit and the step, like the start,");
    expect_single(in[i], "each of the start, the limit and the step");
  }
  return {{dtype, {is_floating(dtype) ? real_range_length(in) : integer_range_length(in)}}};
}

void range(const DataArguments& in, Outputs out) {
  visit_number(out[0].dtype(), [&]<class T>(T) {
    const T start = single<T>(in[kStart]);
    const T delta = single<T>(in[kDelta]);
    T* result = out[0].mutable_data<T>();
    for (int64_t i = 0; i < out[0].count(); ++i) {
      result[i] = Plus()(start, Times()(static_cast<T>(i), delta));
    }
  });
}

Infos one_hot_rule(const ShapeArguments& in) {
  expect_numeric(in[0], "the indices");
  expect_single(in[1], "the depth");
  expect_shape(in[2], {2}, "the values");
  Dims shape = in[0].shape;
  shape.insert(shape.begin() + axis_attribute(in.attributes, in[0].rank() + 1, -1),
               listed_sizes(in[1], 1, "the depth")[0]);
  return {{in[2].dtype, shape}};
}

void one_hot(const DataArguments& in, Outputs out) {
  fill(in[2].rows(0, 1), out[0]);
  const AroundAxis sizes(out[0].shape(), in.attributes.get<int64_t>("axis", -1));
  const Ints indices = in[0].to_vector<int64_t>();
  const size_t size = size_of(out[0].dtype());
  for (int64_t lane = 0; lane < std::ssize(indices); ++lane) {
    if (indices[lane] < -sizes.length || indices[lane] >= sizes.length) continue;
    const int64_t at = sizes.offset(lane, resolve_index(indices[lane], sizes.length));
    std::copy_n(in[2].bytes() + size, size, out[0].mutable_bytes() + at * size);
  }
}

/// Zeroes the elements of each matrix whose column less their row fails `keeps`.
template <class Keeps>
void keep_diagonals(Tensor& matrices, Keeps keeps) {
  const int64_t rows = matrices.dim(-2);
  const int64_t columns = matrices.dim(-1);
  const size_t size = size_of(matrices.dtype());
  for (int64_t i = 0; i < matrices.count(); ++i) {
    if (keeps(i % columns - i / columns % rows)) continue;
    std::fill_n(matrices.mutable_bytes() + i * size, size, std::byte{0});
  }
}

Infos trilu_rule(const ShapeArguments& in) {
  expect_rank_at_least(in[0], 2, "the input");
  expect_dtype(in[1], DType::kInt64, "the diagonal");
  expect_single(in[1], "the diagonal");
  return {{in[0].dtype, in[0].shape}};
}

void trilu(const DataArguments& in, Outputs out) {
  const bool upper = flag_attribute(in.attributes, "upper", true);
  const int64_t edge = in[1] ? single<int64_t>(in[1]) : 0;
  store(in[0], out[0]);
  keep_diagonals(out[0],
                 [&](int64_t diagonal) { return upper ? diagonal >= edge : diagonal <= edge; });
}

Infos eye_like_rule(const ShapeArguments& in) {
  expect_rank(in[0], 2, "the input");
  return {{dtype_attribute(in.attributes, "dtype", in[0].dtype), in[0].shape}};
}

void eye_like(const DataArguments& in, Outputs out) {
  const int64_t chosen = in.attributes.get<int64_t>("k", 0);
  fill(Tensor::scalar(1), out[0]);
  keep_diagonals(out[0], [&](int64_t diagonal) { return diagonal == chosen; });
}

}  // namespace

Family generation_family() {
  return {
      {"ConstantOfShape", 1, constant_of_shape_rule, constant_of_shape},
      {"EyeLike", 1, eye_like_rule, eye_like},
      moving<one_hot_rule, one_hot, 2>("OneHot", 3),
      {"Range", 3, range_rule, without_halves<range>},
      {"Trilu", 1, trilu_rule, trilu},
  };
}

}  // namespace tapetum::operators
