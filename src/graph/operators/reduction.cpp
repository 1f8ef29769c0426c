#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "graph/operators/elementwise.h"
#include "graph/operators/families.h"

namespace tapetum::operators {
namespace {

/// The axes to reduce, sorted. `list` is the optional input that names them.
Ints reduced_axes(const Tensor& list, const Attributes& attributes, int rank) {
  if (!list || list.count() == 0) {
    return flag_attribute(attributes, "noop_with_empty_axes") ? Ints() : every_axis(rank);
  }
  Ints axes = normalise_axes(list.to_vector<int64_t>(), rank);
  std::sort(axes.begin(), axes.end());
  return axes;
}

Dims reduced_shape(Dims shape, const Ints& sorted_axes, const Attributes& attributes) {
  const bool keeps = flag_attribute(attributes, "keepdims", true);
  for (size_t i = sorted_axes.size(); i-- > 0;) {
    shape[sorted_axes[i]] = 1;
    if (!keeps) shape.erase(shape.begin() + sorted_axes[i]);
  }
  return shape;
}

Infos reduce_rule(const ShapeArguments& in) {
  const int rank = in[0].rank();
  const int64_t count = in[1] ? list_length(in[1], "the axes") : 0;
  expect_rank_at_least(in[0], count, "the input");
  if (count > 0 && !in[1].constant) {
    const bool keeps = flag_attribute(in.attributes, "keepdims", true);
    return {{in[0].dtype, unknown_dims(keeps ? rank : rank - count)}};
  }
  const Ints axes = reduced_axes(in[1].constant, in.attributes, rank);
  return {{in[0].dtype, reduced_shape(in[0].shape, axes, in.attributes)}};
}

/// Also reduces a list of sizes to one.
template <class Function>
Infos reduce_sizes_rule(const ShapeArguments& in) {
  Infos outputs = reduce_rule(in);
  if (!in[0].elements || product(outputs[0].shape) != 1) return outputs;
  std::optional<Dim> total = in[0].elements->front();
  for (const Dim& size : std::span(*in[0].elements).subspan(1)) {
    total = Function::of_sizes(*total, size);
    if (!total) return outputs;
  }
  return {with_elements(outputs[0], Dims{*total})};
}

/// Fills `output` by applying `function` to each group of elements that differ only along `axes`.
template <class T, class Result = T, class Function>
void reduce_groups(const Tensor& input, const Ints& axes, Tensor& output, Function function) {
  if (output.count() == 0) return;
  Ints order = every_axis(input.rank());
  std::stable_partition(order.begin(), order.end(), [&](int64_t axis) {
    return std::find(axes.begin(), axes.end(), axis) == axes.end();
  });
  const Tensor groups = transposed(input, order);
  const size_t length = input.count() / output.count();
  Tensor result(kDTypeOf<Result>, output.shape());
  for (int64_t i = 0; i < output.count(); ++i) {
    result.mutable_data<Result>()[i] = function(groups.values<T>().subspan(i * length, length));
  }
  store(result, output);
}

/// Computes in double, or for integers in 64 bits.
template <class Function>
void reduce(const DataArguments& in, Outputs out) {
  const Ints axes = reduced_axes(in[1], in.attributes, in[0].rank());
  if (is_floating(in[0].dtype())) {
    reduce_groups<double>(in[0].cast(DType::kFloat64), axes, out[0], Function());
  } else {
    reduce_groups<int64_t>(in[0].cast(DType::kInt64), axes, out[0], Function());
  }
}

template <class Function>
Operator reduction(std::string_view name, Function /*function*/, ShapeRule rule = reduce_rule) {
  return {name, 1, rule, reduce<Function>};
}

template <class T, class Term>
T sum_of(std::span<const T> group, Term term) {
  T sum = 0;
  for (const T x : group) sum = Plus()(sum, term(x));
  return sum;
}

constexpr auto kSum = [](auto group) { return sum_of(group, std::identity()); };
constexpr auto kSumOfSquares = [](auto group) {
  return sum_of(group, [](auto x) { return Times()(x, x); });
};
constexpr auto kSumOfMagnitudes = [](auto group) {
  return sum_of(group, [](auto x) { return magnitude(x); });
};
constexpr auto kProduct = []<class T>(std::span<const T> group) {
  T result = 1;
  for (const T x : group) result = Times()(result, x);
  return result;
};

/// Computes in double whatever the type.
template <class Function>
Operator real_reduction(std::string_view name, Function /*function*/) {
  return {name, 1, reduce_rule, [](const DataArguments& in, Outputs out) {
            reduce_groups<double>(in[0].cast(DType::kFloat64),
                                  reduced_axes(in[1], in.attributes, in[0].rank()), out[0],
                                  Function());
          }};
}

using Reals = std::span<const double>;

double log_sum_exp(Reals group) {
  double largest = -std::numeric_limits<double>::infinity();
  for (const double x : group) largest = Larger()(largest, x);
  if (!std::isfinite(largest)) return largest;
  // Leaving out the largest's own term of one keeps a tiny rest from being rounded away.
  const double ties = std::count(group.begin(), group.end(), largest) - 1;
  const double rest =
      sum_of(group, [&](double x) { return x < largest ? std::exp(x - largest) : 0; });
  return largest + std::log1p(ties + rest);
}

/// The extreme of nothing is the opposite extreme of the type.
template <class Choose>
void reduce_to_extreme(const DataArguments& in, Outputs out) {
  const Ints axes = reduced_axes(in[1], in.attributes, in[0].rank());
  const auto reduce_as = [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    const T top = Limits::has_infinity ? Limits::infinity() : Limits::max();
    const T bottom = Limits::has_infinity ? static_cast<T>(0 - top) : Limits::lowest();
    reduce_groups<T>(in[0], axes, out[0], [&](std::span<const T> group) {
      T extreme = std::is_same_v<Choose, Larger> ? bottom : top;
      for (const T x : group) extreme = Choose()(extreme, x);
      return extreme;
    });
  };
  in[0].dtype() == DType::kBool ? reduce_as(false) : visit_number(in[0].dtype(), reduce_as);
}

Infos arg_rule(const ShapeArguments& in) {
  expect_numeric(in[0], "the input");
  flag_attribute(in.attributes, "select_last_index");
  const int axis = axis_attribute(in.attributes, in[0].rank(), 0);
  expect_at_least(in[0].dim(axis), 1, "the size of the axis");
  return {{DType::kInt64, reduced_shape(in[0].shape, {axis}, in.attributes)}};
}

/// NaN beats every number, as in NumPy.
template <class Beats>
void find_extreme(const DataArguments& in, Outputs out) {
  const bool last = flag_attribute(in.attributes, "select_last_index");
  const auto beats = [](auto a, auto b) {
    return Beats()(a, b) || (std::isnan(a) && !std::isnan(b));
  };
  const Ints axes{axis_attribute(in.attributes, in[0].rank(), 0)};
  visit_number(in[0].dtype(), [&]<class T>(T) {
    reduce_groups<T, int64_t>(in[0], axes, out[0], [&](std::span<const T> group) {
      int64_t best = 0;
      for (int64_t i = 1; i < std::ssize(group); ++i) {
        if (last ? !beats(group[best], group[i]) : beats(group[i], group[best])) best = i;
      }
      return best;
    });
  });
}

Infos cumsum_rule(const ShapeArguments& in) {
  expect_indices(in[1], "the axis");
  expect_single(in[1], "the axis");
  if (in[1].constant) normalise_axis(single<int64_t>(in[1].constant), in[0].rank());
  return numeric_rule(in);
}

void cumsum(const DataArguments& in, Outputs out) {
  if (out[0].count() == 0) return;
  const AroundAxis sizes(in[0].shape(), single<int64_t>(in[1]));
  const bool exclusive = flag_attribute(in.attributes, "exclusive");
  const bool reverse = flag_attribute(in.attributes, "reverse");
  visit_number(in[0].dtype(), [&]<class T>(T) {
    const T* x = in[0].data<T>();
    T* y = out[0].mutable_data<T>();
    for (int64_t lane = 0; lane < sizes.outer * sizes.inner; ++lane) {
      std::conditional_t<std::is_integral_v<T>, T, double> sum = 0;
      for (int64_t i = 0; i < sizes.length; ++i) {
        const int64_t at = sizes.offset(lane, reverse ? sizes.length - 1 - i : i);
        const auto before = std::exchange(sum, Plus()(sum, static_cast<decltype(sum)>(x[at])));
        y[at] = static_cast<T>(exclusive ? before : sum);
      }
    }
  });
}

}  // namespace

Family reduction_family() {
  return {
      {"ArgMax", 1, arg_rule, without_halves<find_extreme<std::greater<>>>},
      {"ArgMin", 1, arg_rule, without_halves<find_extreme<std::less<>>>},
      {"CumSum", 2, cumsum_rule, without_halves<cumsum>},
      {"ReduceMax", 1, reduce_sizes_rule<Larger>, without_halves<reduce_to_extreme<Larger>>},
      {"ReduceMin", 1, reduce_sizes_rule<Smaller>, without_halves<reduce_to_extreme<Smaller>>},
      reduction("ReduceL1", kSumOfMagnitudes),
      reduction("ReduceProd", kProduct, reduce_sizes_rule<Times>),
      reduction("ReduceSum", kSum, reduce_sizes_rule<Plus>),
      reduction("ReduceSumSquare", kSumOfSquares),
      real_reduction("ReduceL2", [](Reals group) { return std::sqrt(kSumOfSquares(group)); }),
      real_reduction("ReduceLogSum", [](Reals group) { return std::log(kSum(group)); }),
      real_reduction("ReduceLogSumExp", [](Reals group) { return log_sum_exp(group); }),
      real_reduction("ReduceMean", [](Reals group) { return kSum(group) / group.size(); }),
  };
}

}  // namespace tapetum::operators
