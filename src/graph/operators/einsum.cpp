#include <algorithm>
#include <cctype>
#include <map>

#include "base/text.h"
#include "graph/operators/families.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"
#include "graph/operators/strides.h"

namespace tapetum::operators {
namespace {

/// One for each axis: its letter, or under an ellipsis -1 for the last, -2 for the one before...
using Labels = Ints;

constexpr std::string_view kEllipsis = "...";

bool contains(const Labels& labels, int64_t label) {
  return std::find(labels.begin(), labels.end(), label) != labels.end();
}

Labels parse_term(std::string_view term, int64_t hidden_axes) {
  Labels labels;
  const size_t ellipsis = term.find(kEllipsis);
  for (size_t i = 0; i < term.size(); ++i) {
    if (i == ellipsis) {
      for (int64_t label = -hidden_axes; label < 0; ++label) labels.push_back(label);
      i += kEllipsis.size() - 1;
    } else if (std::isalpha(static_cast<unsigned char>(term[i])) != 0) {
      labels.push_back(term[i]);
    } else {
      fail<ModelError>("the term {} must be letters with at most one ellipsis", quote(term));
    }
  }
  return labels;
}

struct Equation {
  explicit Equation(const ShapeArguments& in) {
    std::string text = in.attributes.get<std::string>("equation");
    std::erase(text, ' ');
    const size_t arrow = text.find("->");
    read_inputs(text.substr(0, arrow), in.inputs);
    if (arrow == std::string::npos) {
      for (const auto& [label, count] : uses) {
        if (label < 0 || count == 1) output.push_back(label);
      }
    } else {
      const int64_t lowest = sizes.empty() ? 0 : std::min<int64_t>(sizes.begin()->first, 0);
      output = parse_term(text.substr(arrow + 2), -lowest);
    }
    for (const int64_t label : output) {
      if (sizes.contains(label) && std::count(output.begin(), output.end(), label) == 1) continue;
      fail<ModelError>("the result of {} repeats a letter or has a new one", quote(text));
    }
  }

  void read_inputs(std::string_view terms, std::span<const TensorInfo> operands) {
    unify(std::count(terms.begin(), terms.end(), ',') + 1, std::ssize(operands),
          "the numbers of terms and of operands");
    for (const TensorInfo& operand : operands) {
      if (!operand) fail<ModelError>("an operand is missing");
      const std::string_view term = terms.substr(0, terms.find(','));
      terms.remove_prefix(std::min(term.size() + 1, terms.size()));
      const int64_t letters = std::ssize(term) - std::ssize(kEllipsis);
      const Labels& labels = inputs.emplace_back(parse_term(term, operand.rank() - letters));
      expect_rank(operand, labels.size(), "the operand of " + quote(term));
      for (int axis = 0; axis < operand.rank(); ++axis) {
        Dim& size = sizes.try_emplace(labels[axis], 1).first->second;
        size = broadcast({&size, 1}, {&operand.shape[axis], 1})[0];
        ++uses[labels[axis]];
      }
    }
  }

  Dims shape_of(const Labels& labels) const {
    Dims shape;
    for (const int64_t label : labels) shape.push_back(sizes.at(label));
    return shape;
  }

  int64_t count_of(const Labels& labels) const { return product(shape_of(labels)).number(); }

  /// Whether the output, or an input after that one, has the label.
  bool outlives(int64_t label, size_t input) const {
    const auto has = [&](const Labels& labels) { return contains(labels, label); };
    return has(output) || std::any_of(inputs.begin() + input + 1, inputs.end(), has);
  }

  std::vector<Labels> inputs;
  Labels output;
  std::map<int64_t, Dim> sizes;
  std::map<int64_t, int> uses;
};

Infos einsum_rule(const ShapeArguments& in) {
  expect_numeric(in[0], "the operands");
  for (const TensorInfo& operand : in.inputs) {
    expect_dtype(operand, in[0].dtype, "every operand, like the first,");
  }
  const Equation equation(in);
  return {{in[0].dtype, equation.shape_of(equation.output)}};
}

struct Term {
  Tensor tensor;
  Labels labels;
};

Labels joined(std::initializer_list<Labels> groups) {
  Labels all;
  for (const Labels& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

/// Copies a term so that it has one axis for each group of labels. Takes diagonals and broadcasts.
Tensor arrange(const Term& term, std::initializer_list<Labels> groups, const Equation& equation) {
  const Labels labels = joined(groups);
  const Ints own = broadcast_strides(term.tensor.shape(), term.tensor.rank());
  Ints strides(labels.size());
  for (size_t axis = 0; axis < own.size(); ++axis) {
    strides[std::find(labels.begin(), labels.end(), term.labels[axis]) - labels.begin()] +=
        own[axis];
  }
  Shape shape;
  for (const Labels& group : groups) shape.push_back(equation.count_of(group));
  Tensor result(term.tensor.dtype(), shape);
  copy_strided(term.tensor, to_shape(equation.shape_of(labels)).value(), strides, 0, result);
  return result;
}

/// Multiplies in one more input, as a batch of matrix products.
Term contract(const Term& left, const Term& right, size_t input, const Equation& equation) {
  Labels batch;
  Labels rows;
  Labels depth;
  Labels columns;
  for (const auto& entry : equation.sizes) {
    const int64_t label = entry.first;
    const bool in_left = contains(left.labels, label);
    const bool in_right = contains(right.labels, label);
    if (!in_left && !in_right) continue;
    Labels& kept = in_left == in_right ? batch : (in_left ? rows : columns);
    (equation.outlives(label, input) ? kept : depth).push_back(label);
  }
  const Tensor result = compute("MatMul", {arrange(left, {batch, rows, depth}, equation),
                                           arrange(right, {batch, depth, columns}, equation)});
  const Labels labels = joined({batch, rows, columns});
  return {result.reshaped(to_shape(equation.shape_of(labels)).value()), labels};
}

void einsum(const DataArguments& in, Outputs out) {
  const Infos infos = infos_of(in.inputs);
  const Equation equation({infos, in.attributes, in.output_count});
  Term result{in[0], equation.inputs[0]};
  if (in.inputs.size() == 1) {
    result = contract(result, {Tensor::scalar(1).cast(in[0].dtype()), {}}, 0, equation);
  }
  for (size_t i = 1; i < in.inputs.size(); ++i) {
    result = contract(result, {in[i], equation.inputs[i]}, i, equation);
  }
  store(arrange(result, {equation.output}, equation), out[0]);
}

}  // namespace

Family einsum_family() { return {{"Einsum", 1, einsum_rule, without_halves<einsum>}}; }

}  // namespace tapetum::operators
