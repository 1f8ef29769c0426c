#include "formats/onnx/upgrade.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "graph/builder.h"

namespace tapetum::onnx {
namespace {

constexpr auto kSuccessors = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"Scatter", "ScatterElements"}, {"Upsample", "Resize"}});

/// An attribute that became an input in the opset `since`.
struct Moved {
  std::string_view op;
  std::string_view attribute;
  size_t input;
  int64_t since;
};

constexpr auto kMoved = std::to_array<Moved>({
    {"Clip", "min", 1, 11},
    {"Clip", "max", 2, 11},
    {"Pad", "pads", 1, 11},
    {"Pad", "value", 2, 11},
    {"Reshape", "shape", 1, 5},
    {"Slice", "starts", 1, 10},
    {"Slice", "ends", 2, 10},
    {"Slice", "axes", 3, 10},
    {"Split", "split", 1, 13},
    {"Squeeze", "axes", 1, 13},
    {"TopK", "k", 1, 10},
    {"Unsqueeze", "axes", 1, 13},
    {"Upsample", "scales", 1, 9},
});

Value& input_of(Call& call, size_t index) {
  if (call.inputs.size() <= index) call.inputs.resize(index + 1);
  return call.inputs[index];
}

void remove_attribute(Call& call, std::string_view name) {
  Attributes rest;
  for (const auto& [key, value] : call.attributes.entries()) {
    if (key != name) rest = rest.with(key, value);
  }
  call.attributes = std::move(rest);
}

/// A lone float takes the type of the data that it bounds or pads.
Tensor as_tensor(const Attributes& attributes, std::string_view name, DType data_type) {
  const Attribute& value = attributes.entries().find(name)->second;
  if (const auto* number = std::get_if<float>(&value)) {
    return Tensor::scalar(*number).cast(data_type);
  }
  if (const auto* number = std::get_if<int64_t>(&value)) return Tensor::vector(Ints{*number});
  if (const auto* numbers = std::get_if<std::vector<float>>(&value)) {
    return Tensor::vector(*numbers);
  }
  return Tensor::vector(attributes.get<Ints>(name));
}

void move_to_input(Call& call, std::string_view attribute, size_t input) {
  if (!call.attributes.has(attribute)) return;
  const Tensor tensor = as_tensor(call.attributes, attribute, input_of(call, 0).dtype());
  input_of(call, input) = Value::constant(tensor);
  remove_attribute(call, attribute);
}

void set_attribute(Call& call, const std::string& name, Attribute value) {
  call.attributes = call.attributes.with(name, std::move(value));
}

/// Upsample, and Resize as it was in opset 10.
void upgrade_resize(Call& call) {
  const Value scales = input_of(call, 1);
  const auto enlarges = [&] {
    const std::vector<float> factors = scales.tensor().to_vector<float>();
    return std::all_of(factors.begin(), factors.end(), [](float factor) { return factor >= 1; });
  };
  const bool is_nearest = call.attributes.get<std::string>("mode", "nearest") == "nearest";
  if (call.op == "Resize" && is_nearest && !(scales.tensor() && enlarges())) {
    throw ModelError(
        "opset 10 does not say which neighbour a Resize that may shrink takes; export the model "
        "with opset 11 or later");
  }
  call.inputs = {call.inputs[0], {}, scales};
  set_attribute(call, "coordinate_transformation_mode", "asymmetric");
  set_attribute(call, "nearest_mode", "floor");
}

/// Its scale and bias had one number for each group, and now have one for each channel.
void upgrade_group_norm(Call& call) {
  if (!input_of(call, 0) || !input_of(call, 1) || !input_of(call, 2)) return;
  const Value groups = op::ints({call.attributes.get<int64_t>("num_groups")});
  const Value repeats = op::div(op::shape_of(call.inputs[0], 1, 2), groups);
  for (const size_t input : {1, 2}) {
    call.inputs[input] =
        op::reshape(op::expand(op::unsqueeze(call.inputs[input], 1), repeats), {-1});
  }
}

void upgrade(Call& call, int64_t opset) {
  const auto is_before = [&](std::string_view op, int64_t since) {
    return call.op == op && opset < since;
  };
  if (opset < 7 && call.attributes.has("broadcast") && call.attributes.has("axis")) {
    fail<ModelError>(
        "{} broadcasts along an axis, as it did before opset 7; export the model again", call.op);
  }
  for (const Moved& moved : kMoved) {
    if (is_before(moved.op, moved.since)) move_to_input(call, moved.attribute, moved.input);
  }
  if (call.op.starts_with("Reduce") && opset < 18) move_to_input(call, "axes", 1);
  if (call.op == "Upsample" || is_before("Resize", 11)) upgrade_resize(call);
  if (is_before("GroupNormalization", 21)) upgrade_group_norm(call);
  if (is_before("Dropout", 12)) remove_attribute(call, "ratio");
  if (is_before("Split", 18) && !input_of(call, 1)) {
    set_attribute(call, "num_outputs", int64_t{call.output_count});
  }
  if (is_before("RoiAlign", 16)) {
    set_attribute(call, "coordinate_transformation_mode", "output_half_pixel");
  }
  if (is_before("GridSample", 20)) {
    const auto mode = call.attributes.get<std::string>("mode", "bilinear");
    set_attribute(call, "mode", mode.starts_with("bi") ? mode.substr(2) : mode);
  }
}

std::vector<Value> build(Call call) {
  const Operator* op = find_operator(successor_of(call.op));
  if (op == nullptr) fail<ModelError>("there is no operator {}", quote(call.op));
  const Value first = make_node({op, std::move(call.attributes), call.output_count, call.name},
                                std::move(call.inputs));
  std::vector<Value> outputs(call.output_count);
  for (int i = 0; i < call.output_count; ++i) outputs[i] = first.sibling(i);
  return outputs;
}

/// Before opset 13, Softmax and its kin took every axis from `axis` on as one.
std::vector<Value> build_over_last_axes(Call call) {
  const Value x = input_of(call, 0);
  const int64_t axis = call.attributes.get<int64_t>("axis", 1);
  set_attribute(call, "axis", int64_t{-1});
  if (!x || axis == -1 || (x.info().has_rank && normalise_axis(axis, x.rank()) == x.rank() - 1)) {
    return build(std::move(call));
  }
  const Value flat_shape = op::concat({op::shape_of(x, 0, axis), op::ints({-1})}, 0);
  call.inputs[0] = make_node("Reshape", {x, flat_shape});
  return {make_node("Reshape", {build(std::move(call)).at(0), make_node("Shape", {x})})};
}

}  // namespace

std::vector<Value> build_upgraded(Call call, int64_t opset) {
  upgrade(call, opset);
  const bool is_softmax = call.op == "Softmax" || call.op == "LogSoftmax" || call.op == "Hardmax";
  return is_softmax && opset < 13 ? build_over_last_axes(std::move(call)) : build(std::move(call));
}

std::string_view successor_of(std::string_view op) {
  for (const auto& [retired, successor] : kSuccessors) {
    if (retired == op) return successor;
  }
  return op;
}

std::vector<std::string> retired_operators() {
  std::vector<std::string> names;
  names.reserve(kSuccessors.size());
  for (const auto& pair : kSuccessors) names.emplace_back(pair.first);
  return names;
}

}  // namespace tapetum::onnx
