#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "graph/operators/references.h"
#include "graph/operators/rules.h"

namespace tapetum::operators {

// Exported graphs compute their shapes with ordinary operators. These follow symbols through them.

using ShapeRule = Infos (*)(const ShapeArguments&);
/// What an operator makes of two sizes, where that can be proved.
using SizeFunction = std::optional<Dim> (*)(const Dim&, const Dim&);

/// Applies `function` to broadcast pairs of elements, if some are symbols and all are known.
std::optional<Dims> combine_elements(const TensorInfo& left, const TensorInfo& right,
                                     SizeFunction function);

std::optional<Dim> smaller_size(const Dim& left, const Dim& right);
std::optional<Dim> larger_size(const Dim& left, const Dim& right);

/// Adds the elements of `outputs`, by running `reference` on stand-ins for the symbols. It must do
/// nothing but move elements of the inputs listed in `data`, or of every input if none is listed.
Infos move_elements(const ShapeArguments& in, Infos outputs, Reference reference,
                    const std::vector<int>& data);

template <ShapeRule kRule, Reference kReference, int... kData>
Operator moving(std::string_view name, int required_inputs) {
  const ShapeRule rule = [](const ShapeArguments& in) {
    return move_elements(in, kRule(in), kReference, {kData...});
  };
  return {name, required_inputs, rule, kReference};
}

}  // namespace tapetum::operators
