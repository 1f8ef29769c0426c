#include "graph/unknown_rank.h"

#include <algorithm>

#include "graph/operators/rules.h"

namespace tapetum {
namespace {

using operators::Infos;

constexpr int kHighestRankTried = 8;
constexpr int kMostAttempts = 5000;

bool lacks_rank(const TensorInfo& info) { return !info.has_rank; }

bool is_list_of_unknown_length(const TensorInfo& info) {
  return info.dtype == DType::kInt64 && info.rank() == 1 && !info.shape[0].is_number();
}

/// Tensors of each rank, and then lists of each length.
std::vector<Dims> stand_in_shapes() {
  std::vector<Dims> shapes;
  for (int rank = 0; rank <= kHighestRankTried; ++rank) {
    shapes.push_back(operators::unknown_dims(rank));
  }
  for (int length = 1; length <= kHighestRankTried; ++length) shapes.push_back({length});
  return shapes;
}

/// Types do not depend on shapes, so any shapes that the rule accepts will reveal them.
Infos types_of_outputs(const Operator& op, const ShapeArguments& in) {
  const std::vector<Dims> shapes = stand_in_shapes();
  for (size_t attempt = 0; attempt < kMostAttempts; ++attempt) {
    // First one shape for all, and then every combination, as the digits of `choice`.
    const bool is_uniform = attempt < shapes.size();
    size_t choice = is_uniform ? attempt : attempt - shapes.size();
    Infos inputs(in.inputs.begin(), in.inputs.end());
    for (TensorInfo& input : inputs) {
      if (!lacks_rank(input) && !is_list_of_unknown_length(input)) continue;
      input = {input.dtype, shapes[choice % shapes.size()]};
      if (!is_uniform) choice /= shapes.size();
    }
    try {
      Infos outputs = op.shape_rule({inputs, in.attributes, in.output_count});
      for (TensorInfo& output : outputs) output = TensorInfo::of_unknown_rank(output.dtype);
      return outputs;
    } catch (const ModelError&) {
      if (!is_uniform && choice > 0) break;
    }
  }
  throw ModelError("its inputs' types or its attributes do not suit it at any rank");
}

/// A Reshape by a list of fixed length restores the rank, so that what follows it is fast again.
TensorInfo reshaped(DType dtype, const TensorInfo& list) {
  Dims shape = operators::unknown_dims(list.dim(0).number());
  const Dims sizes = operators::elements_of(list).value_or(Dims());
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis].is_number() && sizes[axis].number() > 0) shape[axis] = sizes[axis];
  }
  return {dtype, shape};
}

bool is_short_list(const TensorInfo& info) {
  return info.dtype == DType::kInt64 && info.rank() == 1 && info.shape[0].is_number() &&
         info.shape[0].number() <= kSmallTensor;
}

}  // namespace

std::vector<TensorInfo> apply_rule_at_any_rank(const Operator& op,
                                               const ShapeArguments& arguments) {
  if (std::none_of(arguments.inputs.begin(), arguments.inputs.end(), lacks_rank)) {
    try {
      return op.shape_rule(arguments);
    } catch (const UnknownLength&) {
      return types_of_outputs(op, arguments);
    }
  }
  if (op.name == "Shape") return {{DType::kInt64, {Dim::unknown()}}};
  if (op.name == "Reshape" && is_short_list(arguments[1])) {
    return {reshaped(arguments[0].dtype, arguments[1])};
  }
  return types_of_outputs(op, arguments);
}

bool has_known_ranks(const Node& node) {
  return std::none_of(node.outputs.begin(), node.outputs.end(), lacks_rank) &&
         std::none_of(node.inputs.begin(), node.inputs.end(),
                      [](const Value& input) { return lacks_rank(input.info()); });
}

}  // namespace tapetum
