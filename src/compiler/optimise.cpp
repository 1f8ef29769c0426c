#include "compiler/optimise.h"

#include <array>

#include "compiler/rules/rules.h"

namespace tapetum {

Graph optimise(Graph graph) {
  static constexpr std::array kRules = {
      rules::simplify_movement, rules::form_linear,     rules::narrow_linear,  rules::merge_linears,
      rules::use_channels_last, rules::sink_transposes, rules::absorb_windows,
  };
  return rewrite(std::move(graph), kRules);
}

}  // namespace tapetum
