#include "compiler/sizes.h"

#include <algorithm>

#include "compiler/patterns.h"
#include "graph/builder.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"

namespace tapetum {
namespace {

/// Each size is its number of terms and then the terms. Each term is its coefficient, its number of
/// factors, and then an input and an axis for each factor.
Dims read_sizes(std::span<const TensorInfo> inputs, const Attributes& attributes) {
  const auto& code = attributes.get<Ints>("sizes");
  Dims sizes;
  for (auto next = code.begin(); next != code.end();) {
    Dim& sum = sizes.emplace_back(0);
    for (int64_t terms = *next++; terms > 0; --terms) {
      Dim term = *next++;
      for (int64_t factors = *next++; factors > 0; --factors, next += 2) {
        term = term * inputs[next[0]].dim(next[1]);
      }
      sum = sum + term;
    }
  }
  return sizes;
}

operators::Infos reshape_rule(const ShapeArguments& in) {
  Dims shape = read_sizes(in.inputs, in.attributes);
  operators::unify(product(shape), product(in[0].shape), "the element counts before and after");
  return {{in[0].dtype, std::move(shape)}};
}

void copy(const DataArguments& in, std::span<Tensor> out) { operators::store(in[0], out[0]); }

operators::Infos sizes_rule(const ShapeArguments& in) {
  return {operators::with_elements({DType::kInt64, to_dims(in.attributes.get<Ints>("shape"))},
                                   read_sizes(in.inputs, in.attributes))};
}

void list_sizes(const DataArguments& in, std::span<Tensor> out) {
  const Dims sizes = read_sizes(operators::infos_of(in.inputs), in.attributes);
  operators::store(Tensor::vector(to_shape(sizes).value()), out[0]);
}

constexpr Operator kReshapeOperator{kSymbolicReshape, 1, reshape_rule, copy};
constexpr Operator kSizesOperator{kSizes, 1, sizes_rule, list_sizes};

/// A Reshape by a constant; absent if `shape` has too many symbols to be written as one.
Value reshape_by_constant(const Value& x, const Dims& shape) {
  Ints spelled;
  int kept = 0;
  int inferred = 0;
  for (const Dim& dim : shape) {
    const auto axis = static_cast<int>(spelled.size());
    if (dim == 0) return {};
    if (dim.is_number()) {
      spelled.push_back(dim.number());
    } else if (axis < x.rank() && x.dim(axis) == dim) {
      spelled.push_back(0);
      ++kept;
    } else {
      spelled.push_back(-1);
      ++inferred;
    }
  }
  // A kept size may turn out to be zero, and then no other could be inferred.
  if (inferred > 1 || (inferred == 1 && kept > 0)) return {};
  const Value reshaped = op::reshape(x, spelled);
  return reshaped.shape() == shape ? reshaped : Value();
}

/// The position of `value` in `values`, where it is appended if it is new.
int64_t place_in(std::vector<Value>& values, const Value& value) {
  const auto place = std::find(values.begin(), values.end(), value) - values.begin();
  if (place == std::ssize(values)) values.push_back(value);
  return place;
}

}  // namespace

bool reads_only_shape(const Value& reader, size_t input) {
  return reader.is("Shape") || reader.is(kSizes) || (input > 0 && reader.is(kSymbolicReshape));
}

void Sizes::witness(const Value& value) {
  if (!value.info().has_rank) return;
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (value.dim(axis).is_number()) continue;
    const Dim::Terms terms = value.dim(axis).all_terms();
    const auto& [symbols, coefficient] = *terms.begin();
    if (terms.size() == 1 && symbols.size() == 1 && coefficient == 1) {
      witnesses_.try_emplace(symbols[0], Witness{value, axis});
    }
  }
}

std::optional<Ints> Sizes::spell(const Dims& sizes, std::vector<Value>& inputs) const {
  const Dims at_hand = inputs.empty() ? Dims() : inputs[0].shape();
  Ints code;
  for (const Dim& size : sizes) {
    if (const auto same = std::find(at_hand.begin(), at_hand.end(), size); same != at_hand.end()) {
      code.insert(code.end(), {1, 1, 1, 0, same - at_hand.begin()});
      continue;
    }
    const Dim::Terms terms = size.all_terms();
    code.push_back(std::ssize(terms));
    for (const auto& [symbols, coefficient] : terms) {
      code.insert(code.end(), {coefficient, std::ssize(symbols)});
      for (const std::string& symbol : symbols) {
        const auto found = witnesses_.find(symbol);
        if (found == witnesses_.end()) return std::nullopt;
        code.insert(code.end(), {place_in(inputs, found->second.value), found->second.axis});
      }
    }
  }
  return code;
}

Value Sizes::tensor(const Dims& sizes, const Shape& shape) const {
  if (const auto numbers = to_shape(sizes)) return Value::constant(Tensor::from(shape, *numbers));
  std::vector<Value> inputs;
  const auto code = spell(sizes, inputs);
  if (!code) return {};
  return make_node({&kSizesOperator, {{"sizes", *code}, {"shape", shape}}}, std::move(inputs));
}

Value Sizes::reshape(Value x, const Dims& shape) const {
  if (!x || x.shape() == shape) return x;
  x = before_reshaping(x);
  if (x.shape() == shape) return x;
  if (Value plain = reshape_by_constant(x, shape)) return plain;
  std::vector<Value> inputs = {x};
  const auto code = spell(shape, inputs);
  return code ? make_node({&kReshapeOperator, {{"sizes", *code}}}, std::move(inputs)) : Value();
}

Value Sizes::expand(const Value& x, const Dims& shape) const {
  if (!x || x.shape() == shape) return x;
  const Value sizes = tensor(shape, {std::ssize(shape)});
  return sizes ? op::expand(x, sizes) : sizes;
}

}  // namespace tapetum
