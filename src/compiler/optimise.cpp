#include "compiler/optimise.h"

#include <vector>

#include "compiler/rules/rules.h"

namespace tapetum {

Graph optimise(Graph graph) {
  // Each stage adds rules to those before. They wait because they need what the earlier ones find,
  // or because they would scatter the patterns that the earlier ones look for.
  const std::vector<std::vector<Rule>> stages = {
      {rules::spell_sizes, rules::simplify_movement, rules::delay_broadcasts, rules::form_linear,
       rules::narrow_linear, rules::form_layer_norm, rules::form_gelu, rules::form_windows,
       rules::use_channels_last, rules::form_sparse_conv, rules::index_by_rows,
       rules::drop_softmax_shift},
      {rules::fold_batch_norm, rules::form_attention},
      {rules::merge_linears, rules::sink_transposes, rules::absorb_windows},
      {rules::join_transposes},
  };
  std::vector<Rule> rules;
  for (const std::vector<Rule>& stage : stages) {
    rules.insert(rules.end(), stage.begin(), stage.end());
    graph = rewrite(std::move(graph), rules);
  }
  return graph;
}

}  // namespace tapetum
