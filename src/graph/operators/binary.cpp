#include <cmath>

#include "graph/operators/elementwise.h"
#include "graph/operators/families.h"

namespace tapetum::operators {
namespace {

/// Whether an integer divisor is -1, over which the lowest integer would trap. Refuses zero.
template <class T>
bool is_minus_one(T divisor) {
  if (divisor == 0) fail<InferenceError>("an integer is divided by zero");
  return std::is_signed_v<T> && divisor == T(-1);
}

/// Integers round towards zero.
struct Divide {
  template <class T>
  T operator()(T left, T right) const {
    if (std::is_integral_v<T> && is_minus_one(right)) return Minus()(T{0}, left);
    return static_cast<T>(left / right);
  }

  static std::optional<Dim> of_sizes(const Dim& left, const Dim& right) {
    if (left.is_number() && right.is_number()) return Divide()(left.number(), right.number());
    if (left.is_nonnegative() && right.is_nonnegative()) return floor_div(left, right);
    return std::nullopt;
  }
};

/// Has the sign of the dividend, as in C.
struct Remainder {
  template <class T>
  T operator()(T left, T right) const {
    if constexpr (std::is_integral_v<T>) {
      return is_minus_one(right) ? T{0} : static_cast<T>(left % right);
    } else {
      return std::fmod(left, right);
    }
  }

  static std::optional<Dim> of_sizes(const Dim& left, const Dim& right) {
    if (left.is_nonnegative() && right.is_nonnegative()) return floor_mod(left, right);
    return std::nullopt;
  }
};

/// Has the sign of the divisor, as in Python.
struct Modulo {
  template <class T>
  T operator()(T left, T right) const {
    const T rest = Remainder()(left, right);
    if (rest == 0) return static_cast<T>(std::copysign(0, right));
    return (rest > 0) == (right > 0) ? rest : Plus()(rest, right);
  }

  static std::optional<Dim> of_sizes(const Dim& left, const Dim& right) {
    return right.is_nonnegative() ? std::optional(floor_mod(left, right)) : std::nullopt;
  }
};

TensorInfo combined(const TensorInfo& left, const TensorInfo& right, SizeFunction of_sizes) {
  expect_numeric(left, "the operands");
  const Dims shape = paired_shape(left, right);
  return with_elements({left.dtype, shape}, combine_elements(left, right, of_sizes));
}

template <class Function>
Infos arithmetic_rule(const ShapeArguments& in) {
  return {combined(in[0], in[1], Function::of_sizes)};
}

template <class Function>
Operator arithmetic(std::string_view name) {
  return {name, 2, arithmetic_rule<Function>, without_halves<map_number_pairs<Function>>};
}

Infos mod_rule(const ShapeArguments& in) {
  return flag_attribute(in.attributes, "fmod") ? arithmetic_rule<Remainder>(in)
                                               : arithmetic_rule<Modulo>(in);
}

void mod(const DataArguments& in, Outputs out) {
  flag_attribute(in.attributes, "fmod") ? map_number_pairs<Remainder>(in, out)
                                        : map_number_pairs<Modulo>(in, out);
}

Infos pow_rule(const ShapeArguments& in) {
  for (const int i : {0, 1}) expect_numeric(in[i], "the operands");
  return {{in[0].dtype, broadcast(in[0].shape, in[1].shape)}};
}

int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  int64_t result = 1;
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1) {
    if ((bits & 1) != 0) result = Times()(result, base);
    base = Times()(base, base);
  }
  return result;
}

template <class T, class Function>
void power_as(const DataArguments& in, Outputs out, Function function) {
  const Tensor operands[] = {in[0].cast(kDTypeOf<T>), in[1].cast(kDTypeOf<T>)};
  Tensor result(kDTypeOf<T>, out[0].shape());
  map_pairs<T>({operands, in.attributes, 1}, result, function);
  store(result, out[0]);
}

void power(const DataArguments& in, Outputs out) {
  const auto real = [](auto x, auto y) { return y == 2 ? x * x : std::pow(x, y); };
  if (in[0].dtype() == DType::kFloat32) return power_as<float>(in, out, real);
  if (is_floating(in[0].dtype()) || is_floating(in[1].dtype())) {
    return power_as<double>(in, out, real);
  }
  power_as<int64_t>(in, out, integer_power);
}

/// For any number of operands, taken two at a time.
template <class Function>
Infos folding_rule(const ShapeArguments& in) {
  expect_numeric(in[0], "the operands");
  TensorInfo result = in[0];
  for (const TensorInfo& operand : in.inputs.subspan(1)) {
    if (!operand) fail<ModelError>("an operand is missing");
    result = combined(result, operand, Function::of_sizes);
  }
  return {with_elements({result.dtype, result.shape}, result.elements)};
}

/// Combines each element of `total` with its match in `operand`, if that is present.
template <class Function>
void fold_in(const Tensor& operand, Tensor& total) {
  if (!operand) return;
  const Tensor pair[] = {total, operand};
  map_number_pairs<Function>({pair, {}, 1}, {&total, 1});
}

template <class Function>
void fold(const DataArguments& in, Outputs out) {
  copy_strided(in[0], out[0].shape(), broadcast_strides(in[0].shape(), out[0].rank()), 0, out[0]);
  for (const Tensor& operand : in.inputs.subspan(1)) fold_in<Function>(operand, out[0]);
}

template <class Function>
Operator folding(std::string_view name) {
  return {name, 1, folding_rule<Function>, without_halves<fold<Function>>};
}

Infos mean_rule(const ShapeArguments& in) {
  expect_floating(in[0], "the operands");
  return folding_rule<Plus>(in);
}

void mean(const DataArguments& in, Outputs out) {
  fold<Plus>(in, out);
  fold_in<Divide>(Tensor::scalar<int64_t>(std::ssize(in.inputs)).cast(out[0].dtype()), out[0]);
}

Infos clip_rule(const ShapeArguments& in) {
  expect_numeric(in[0], "the input");
  for (const int i : {1, 2}) expect_single(in[i], "each bound");
  TensorInfo result = in[0];
  if (in[1]) result = combined(result, in[1], Larger::of_sizes);
  if (in[2]) result = combined(result, in[2], Smaller::of_sizes);
  return {with_elements({in[0].dtype, in[0].shape}, result.elements)};
}

void clip(const DataArguments& in, Outputs out) {
  store(in[0], out[0]);
  if (in[1]) fold_in<Larger>(in[1].reshaped({}), out[0]);
  if (in[2]) fold_in<Smaller>(in[2].reshaped({}), out[0]);
}

}  // namespace

Family binary_family() {
  return {
      arithmetic<Plus>("Add"),
      arithmetic<Minus>("Sub"),
      arithmetic<Times>("Mul"),
      arithmetic<Divide>("Div"),
      folding<Larger>("Max"),
      folding<Smaller>("Min"),
      folding<Plus>("Sum"),
      {"Clip", 1, clip_rule, without_halves<clip>},
      {"Mean", 1, mean_rule, without_halves<mean>},
      {"Mod", 2, mod_rule, without_halves<mod>},
      {"Pow", 2, pow_rule, without_halves<power>},
  };
}

}  // namespace tapetum::operators
