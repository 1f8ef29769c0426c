#include "backends/tenstorrent/flops.h"

#include <algorithm>
#include <map>

#include "graph/operators/deformable.h"
#include "graph/operators/fused.h"
#include "graph/operators/sparse.h"

namespace tapetum::tenstorrent {
namespace {

struct Sized {
  const Value& value;
  std::vector<Shape> inputs;
  double results;

  /// The elements of an input for each index of its first axis.
  double slice_of(int input) const {
    return static_cast<double>(element_count(std::span(inputs[input]).subspan(1)));
  }
};

double by_weight(const Sized& node) { return node.results * node.slice_of(1); }

double by_inner_size(const Sized& node) {
  return node.results * static_cast<double>(node.inputs[0].back());
}

double of_attention(const Sized& node) {
  const Attributes& attributes = node.value.attributes();
  const auto key_width = static_cast<double>(node.inputs[fused::kKey].back());
  const auto value_width = static_cast<double>(node.inputs[fused::kValue].back());
  const double keys = attributes.has("key_window")
                          ? static_cast<double>(element_count(attributes.get<Ints>("key_window")))
                          : node.slice_of(fused::kKey) / key_width;
  return node.results / value_width * keys * (key_width + value_width);
}

/// Four corners for each point, of one view: how many a query has depends on the data.
double of_deformable_attention(const Sized& node) {
  const auto heads = static_cast<double>(node.value.attributes().get<int64_t>("heads"));
  return node.results * 4 * node.slice_of(fused::kLogits) / heads;
}

double of_gemm(const Sized& node) {
  const bool transposed = node.value.attributes().get<int64_t>("transA", 0) != 0;
  return node.results * static_cast<double>(node.inputs[0][transposed ? 0 : 1]);
}

double of_transposed_convolution(const Sized& node) {
  return static_cast<double>(element_count(node.inputs[0])) * node.slice_of(1);
}

/// Every letter of the equation counts once.
double of_einsum(const Sized& node) {
  const std::string& equation = node.value.attributes().get<std::string>("equation");
  if (equation.find('.') != std::string::npos) return node.results;
  std::map<char, int64_t> sizes;
  size_t input = 0;
  size_t axis = 0;
  for (const char letter : equation.substr(0, equation.find('-'))) {
    if (letter == ',') {
      ++input;
      axis = 0;
    } else if (letter != ' ') {
      sizes[letter] = std::max(sizes[letter], node.inputs[input][axis++]);
    }
  }
  double all = 1;
  for (const auto& [letter, size] : sizes) all *= static_cast<double>(size);
  return all;
}

/// Each gives the number of multiplications.
const std::map<std::string_view, double (*)(const Sized&)>& product_costs() {
  static const std::map<std::string_view, double (*)(const Sized&)> costs = {
      {"Conv", by_weight},
      {"ConvTranspose", of_transposed_convolution},
      {"DeformConv", by_weight},
      {"Einsum", of_einsum},
      {"Gemm", of_gemm},
      {"MatMul", by_inner_size},
      {"MatMulInteger", by_inner_size},
      {fused::kAttention, of_attention},
      {fused::kConv, by_weight},
      {fused::kDeformConv, by_weight},
      {fused::kDeformableAttention, of_deformable_attention},
      {fused::kLinear, by_inner_size},
      {sparse::kConv, by_weight},
      {sparse::kImplicitGemm, by_weight},
  };
  return costs;
}

}  // namespace

bool is_product(const Value& value) {
  return product_costs().contains(value.node().operation.op->name);
}

double flops_of(const Value& value, const Sizing& sizing) {
  const std::optional<Shape> result = sizing.shape(value);
  if (!is_product(value) || !result || element_count(*result) == 0) return 0;
  Sized node{value, {}, static_cast<double>(element_count(*result))};
  for (const Value& input : value.node().inputs) {
    const std::optional<Shape> shape = input ? sizing.shape(input) : Shape();
    if (!shape) return 0;
    node.inputs.push_back(*shape);
  }
  return 2 * product_costs().at(value.node().operation.op->name)(node);
}

}  // namespace tapetum::tenstorrent
