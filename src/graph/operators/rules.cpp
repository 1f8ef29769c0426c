#include "graph/operators/rules.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "graph/unknown_rank.h"

namespace tapetum::operators {

void expect_dtype(const TensorInfo& input, DType dtype, std::string_view what) {
  expect_dtype(input, std::initializer_list<DType>{dtype}, what);
}

void expect_dtype(const TensorInfo& input, std::initializer_list<DType> allowed,
                  std::string_view what) {
  if (!input || std::find(allowed.begin(), allowed.end(), input.dtype) != allowed.end()) return;
  std::vector<std::string> names;
  for (const DType dtype : allowed) names.emplace_back(name_of(dtype));
  fail<ModelError>("{} must be {}, not {}", what, join(names, " or "), name_of(input.dtype));
}

void expect_floating(const TensorInfo& input, std::string_view what) {
  if (!input || is_floating(input.dtype)) return;
  fail<ModelError>("{} must be floating-point, not {}", what, name_of(input.dtype));
}

void expect_numeric(const TensorInfo& input, std::string_view what) {
  if (input && input.dtype == DType::kBool) fail<ModelError>("{} must be numbers, not bool", what);
}

void expect_integer(const TensorInfo& input, std::string_view what) {
  if (!input || (!is_floating(input.dtype) && input.dtype != DType::kBool)) return;
  fail<ModelError>("{} must be integers, not {}", what, name_of(input.dtype));
}

void expect_indices(const TensorInfo& input, std::string_view what) {
  expect_dtype(input, {DType::kInt32, DType::kInt64}, what);
}

void expect_single(const TensorInfo& input, std::string_view what) {
  if (!input || !provably_differ(product(input.shape), 1)) return;
  fail<ModelError>("{} must be one number, not {}", what, to_string(input.shape));
}

void expect_all_float32(const ShapeArguments& in) {
  for (const TensorInfo& input : in.inputs) expect_dtype(input, DType::kFloat32, "every input");
}

void expect_rank(const TensorInfo& input, int rank, std::string_view what) {
  if (!input || input.rank() == rank) return;
  fail<ModelError>("{} must have rank {}, not {}", what, rank, input.rank());
}

void expect_rank_at_least(const TensorInfo& input, int rank, std::string_view what) {
  if (!input || input.rank() >= rank) return;
  fail<ModelError>("{} must have rank {} or more, not {}", what, rank, input.rank());
}

void expect_shape(const TensorInfo& input, const Dims& shape, std::string_view what) {
  const auto may_equal = [](const Dim& a, const Dim& b) { return !provably_differ(a, b); };
  if (!input ||
      std::equal(shape.begin(), shape.end(), input.shape.begin(), input.shape.end(), may_equal)) {
    return;
  }
  fail<ModelError>("{} must have the shape {}, not {}", what, to_string(shape),
                   to_string(input.shape));
}

void expect_broadcasts_to(const TensorInfo& input, const Dims& shape, std::string_view what) {
  const auto may_fit = [](const Dim& size, const Dim& target) {
    return !provably_differ(size, 1) || !provably_differ(size, target);
  };
  if (input.shape.size() <= shape.size() &&
      std::equal(input.shape.rbegin(), input.shape.rend(), shape.rbegin(), may_fit)) {
    return;
  }
  fail<ModelError>("{} must broadcast to {}, and {} does not", what, to_string(shape),
                   to_string(input.shape));
}

void expect_at_least(const Dim& size, int64_t least, std::string_view what) {
  if (!size.is_number() || size.number() >= least) return;
  fail<ModelError>("{} must be at least {}, not {}", what, least, size.number());
}

Dim unify(const Dim& left, const Dim& right, std::string_view what) {
  if (provably_differ(left, right)) {
    fail<ModelError>("{} differ: {} and {}", what, left.text(), right.text());
  }
  return right.is_number() ? right : left;
}

Dim divide_exactly(const Dim& size, const Dim& parts, std::string_view what) {
  Dim quotient = floor_div(size, parts);
  if (provably_differ(quotient * parts, size)) {
    fail<ModelError>("{} must be a multiple of {}, not {}", what, parts.text(), size.text());
  }
  return quotient;
}

Dim divide_up(const Dim& size, int64_t divisor) { return floor_div(size + (divisor - 1), divisor); }

Dims broadcast(std::span<const Dim> left, std::span<const Dim> right) {
  const auto longer = left.size() >= right.size() ? left : right;
  const auto shorter = left.size() >= right.size() ? right : left;
  Dims result(longer.begin(), longer.end());
  auto size = result.end() - shorter.size();
  for (const Dim& other : shorter) {
    Dim& merged = *size++;
    if (other == 1 || other == merged) continue;
    if (merged == 1 || (other.is_number() && !merged.is_number())) {
      merged = other;
    } else if (!merged.is_number()) {
      merged = Dim::unknown();  // Either might be 1.
    } else if (other.is_number()) {
      fail<ModelError>("the shapes {} and {} do not broadcast", to_string(left), to_string(right));
    }
  }
  return result;
}

Dims unknown_dims(int64_t count) {
  Dims dims(count);
  std::generate(dims.begin(), dims.end(), Dim::unknown);
  return dims;
}

Ints normalise_axes(Ints axes, int rank) {
  std::vector<bool> seen(rank);
  for (int64_t& axis : axes) {
    axis = normalise_axis(axis, rank);
    if (seen[axis]) fail<ModelError>("the axis {} is named twice", axis);
    seen[axis] = true;
  }
  return axes;
}

Ints every_axis(int64_t rank) {
  Ints axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

int axis_attribute(const Attributes& attributes, int rank, int64_t fallback) {
  return normalise_axis(attributes.get<int64_t>("axis", fallback), rank);
}

DType dtype_attribute(const Attributes& attributes, std::string_view name,
                      std::optional<DType> fallback) {
  if (fallback && attributes.get<int64_t>(name, 0) == 0) return *fallback;
  const int64_t number = attributes.get<int64_t>(name);
  // visit_dtype takes any number that it does not know for float32.
  const DType known =
      visit_dtype(static_cast<DType>(number), []<class T>(T) { return kDTypeOf<T>; });
  if (static_cast<int64_t>(known) != number) {
    fail<ModelError>("the element type numbered {} is not supported", number);
  }
  return known;
}

bool flag_attribute(const Attributes& attributes, std::string_view name, bool fallback) {
  const int64_t value = attributes.get<int64_t>(name, fallback ? 1 : 0);
  if (value != 0 && value != 1) fail<ModelError>("{} must be 0 or 1, not {}", name, value);
  return value == 1;
}

int choice_attribute(const Attributes& attributes, std::string_view name,
                     std::initializer_list<std::string_view> choices) {
  if (!attributes.has(name)) return 0;
  const auto& value = attributes.get<std::string>(name);
  const auto* found = std::find(choices.begin(), choices.end(), value);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  const std::vector<std::string> names(choices.begin(), choices.end());
  fail<ModelError>("{} must be one of {}, not {}", name, join(names), quote(value));
}

Ints sizes_attribute(const Attributes& attributes, std::string_view name, size_t count,
                     int64_t least, std::optional<int64_t> fallback) {
  constexpr int64_t kMost = int64_t{1} << 24;
  if (fallback && !attributes.has(name)) return Ints(count, *fallback);
  const auto& sizes = attributes.get<Ints>(name);
  const auto in_range = [&](int64_t size) { return size >= least && size <= kMost; };
  if (sizes.size() != count || !std::all_of(sizes.begin(), sizes.end(), in_range)) {
    fail<ModelError>("{} must be {} numbers from {} to {}, not {}", name, count, least, kMost,
                     to_string(sizes));
  }
  return sizes;
}

int64_t list_length(const TensorInfo& list, std::string_view what) {
  expect_dtype(list, DType::kInt64, what);
  expect_rank(list, 1, what);
  const Dim& length = list.dim(0);
  if (!length.is_number()) fail<UnknownLength>("the length of {} is not known", what);
  if (length.number() > kSmallTensor) {
    fail<ModelError>("{} must have a length of at most {}, not {}", what, kSmallTensor,
                     length.text());
  }
  return length.number();
}

std::optional<Dims> elements_of(const TensorInfo& input) {
  if (!input.constant) return input.elements;
  return to_dims(input.constant.to_vector<int64_t>());
}

Dims listed_sizes(const TensorInfo& list, int64_t length, std::string_view what) {
  const std::optional<Dims> sizes = elements_of(list);
  if (!sizes) return unknown_dims(length);
  for (const Dim& size : *sizes) expect_at_least(size, 0, what);
  return *sizes;
}

TensorInfo with_elements(TensorInfo output, std::optional<Dims> elements) {
  const std::optional<Shape> shape = to_shape(output.shape);
  if (!elements || !shape || output.dtype != DType::kInt64 || elements->size() > kSmallTensor) {
    return output;
  }
  if (const auto numbers = to_shape(*elements)) {
    output.constant = Tensor::from(*shape, *numbers);
  } else {
    output.elements = std::move(elements);
  }
  return output;
}

}  // namespace tapetum::operators
