#include "graph/operator.h"

#include <algorithm>

#include "base/text.h"
#include "graph/branches.h"
#include "graph/evaluate.h"
#include "graph/operators/families.h"
#include "graph/operators/references.h"
#include "graph/unknown_rank.h"

namespace tapetum {
namespace {

std::vector<TensorInfo> apply_shape_rule(const Operation& operation,
                                         std::span<const TensorInfo> inputs) {
  try {
    const ShapeArguments arguments{inputs, operation.attributes, operation.output_count};
    for (int i = 0; i < operation.op->required_inputs; ++i) {
      if (!arguments[i]) fail<ModelError>("input {} is missing", i);
    }
    std::vector<TensorInfo> outputs = operation.branches
                                          ? operation.branches->outputs()
                                          : apply_rule_at_any_rank(*operation.op, arguments);
    if (outputs.size() != static_cast<size_t>(operation.output_count)) {
      fail<ModelError>("it has {} outputs, not {}", outputs.size(), operation.output_count);
    }
    for (const TensorInfo& output : outputs) {
      if (const auto shape = to_shape(output.shape)) element_count(*shape);
    }
    return outputs;
  } catch (const Error& error) {
    std::vector<std::string> given;
    for (const TensorInfo& input : inputs) given.push_back(describe(input));
    fail<ModelError>("{}: {} (inputs: {})", operation.label(), error.what(), join(given));
  }
}

/// Reports bad contents, such as an index out of range, as `Kind`.
template <class Kind>
std::vector<Tensor> run_reference(const Operation& operation, std::span<const Tensor> inputs,
                                  std::span<const TensorInfo> infos) {
  std::vector<Tensor> outputs;
  for (const TensorInfo& info : infos) {
    outputs.emplace_back(info.dtype, to_shape(info.shape).value());
  }
  // Beside a side of 0 the others may be vast, and a reference would size its own work by them.
  const auto is_empty = [](const Tensor& output) { return element_count(output.shape()) == 0; };
  if (std::all_of(outputs.begin(), outputs.end(), is_empty)) return outputs;
  try {
    operation.op->reference({inputs, operation.attributes, operation.output_count}, outputs);
  } catch (const Error& error) {
    fail<Kind>("{}: {}", operation.label(), error.what());
  }
  return outputs;
}

bool is_small(const TensorInfo& info) {
  const Dim count = product(info.shape);
  return count.is_number() && count.number() <= kSmallTensor;
}

}  // namespace

std::span<const Operator> all_operators() {
  static const std::vector<Operator> operators = [] {
    std::vector<Operator> all = operators::every_family();
    std::sort(all.begin(), all.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
    return all;
  }();
  return operators;
}

const Operator* find_operator(std::string_view name) {
  const auto all = all_operators();
  const auto found = std::partition_point(all.begin(), all.end(),
                                          [&](const Operator& op) { return op.name < name; });
  return found != all.end() && found->name == name ? &*found : nullptr;
}

std::vector<TensorInfo> Operation::infer(std::span<const TensorInfo> inputs) const {
  std::vector<TensorInfo> outputs = apply_shape_rule(*this, inputs);
  const auto known = [](const TensorInfo& input) { return !input || input.constant; };
  if (!branches && std::all_of(inputs.begin(), inputs.end(), known) &&
      std::all_of(outputs.begin(), outputs.end(), is_small)) {
    std::vector<Tensor> constants;
    for (const TensorInfo& input : inputs) constants.push_back(input.constant);
    std::vector<Tensor> results = run_reference<ModelError>(*this, constants, outputs);
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i].constant = std::move(results[i]);
  }
  return outputs;
}

std::vector<Tensor> Operation::evaluate(std::span<const Tensor> inputs) const {
  if (branches) {
    const Graph& taken = holds(inputs[0]) ? branches->if_true : branches->if_false;
    return tapetum::evaluate(taken, inputs.subspan(1));
  }
  const std::vector<TensorInfo> infos = operators::infos_of(inputs);
  return run_reference<InferenceError>(*this, inputs, apply_shape_rule(*this, infos));
}

std::string Operation::label() const {
  return std::string(op->name) + (name.empty() ? "" : " " + quote(name));
}

}  // namespace tapetum
