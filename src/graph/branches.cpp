#include "graph/branches.h"

namespace tapetum {
namespace {

constexpr Operator kIf{"If", 1, nullptr, nullptr};

TensorInfo either(const TensorInfo& one, const TensorInfo& other) {
  if (one.dtype != other.dtype) {
    fail<ModelError>("one branch gives {} where the other gives {}", describe(one),
                     describe(other));
  }
  if (!one.has_rank || !other.has_rank || one.rank() != other.rank()) {
    return TensorInfo::of_unknown_rank(one.dtype);
  }
  Dims shape = one.shape;
  for (int axis = 0; axis < one.rank(); ++axis) {
    if (shape[axis] != other.shape[axis]) shape[axis] = Dim::unknown();
  }
  return {one.dtype, shape};
}

void check_condition(const TensorInfo& condition) {
  if (condition.dtype != DType::kBool || provably_differ(product(condition.shape), 1)) {
    fail<ModelError>("the condition of an If must be one bool, not {}", describe(condition));
  }
}

}  // namespace

std::vector<TensorInfo> Branches::outputs() const {
  if (if_true.outputs.size() != if_false.outputs.size()) {
    fail<ModelError>("one branch has {} outputs and the other {}", if_true.outputs.size(),
                     if_false.outputs.size());
  }
  std::vector<TensorInfo> infos;
  infos.reserve(if_true.outputs.size());
  for (size_t i = 0; i < if_true.outputs.size(); ++i) {
    infos.push_back(either(if_true.outputs[i].value.info(), if_false.outputs[i].value.info()));
  }
  return infos;
}

std::vector<Value> make_if(const Value& condition, Branches branches, std::vector<Value> inputs,
                           std::string name) {
  check_condition(condition.info());
  const auto count = static_cast<int>(branches.if_true.outputs.size());
  if (count == 0 || branches.if_true.inputs.size() != inputs.size() ||
      branches.if_false.inputs.size() != inputs.size()) {
    throw ModelError("each branch of an If must have an output, and take the node's inputs");
  }
  inputs.insert(inputs.begin(), condition);
  const Value first =
      make_node({&kIf, {}, count, std::move(name), std::make_shared<Branches>(std::move(branches))},
                std::move(inputs));
  std::vector<Value> outputs(count);
  for (int i = 0; i < count; ++i) outputs[i] = first.sibling(i);
  return outputs;
}

bool holds(const Tensor& condition) {
  check_condition(TensorInfo::like(condition));
  return *condition.data<bool>();
}

}  // namespace tapetum
