#pragma once

#include <array>
#include <map>

#include "backends/tenstorrent/rules/site.h"

namespace tapetum::tenstorrent {

/// For each operator, what lowers it. The result may have any shape with the right elements.
using Rules = std::map<std::string_view, std::function<Array(Site&)>>;

void add_attention_rules(Rules& rules);
void add_deformable_rules(Rules& rules);
void add_elementwise_rules(Rules& rules);
void add_image_rules(Rules& rules);
void add_indexing_rules(Rules& rules);
void add_movement_rules(Rules& rules);
void add_product_rules(Rules& rules);
void add_reduction_rules(Rules& rules);
void add_sparse_rules(Rules& rules);

inline constexpr std::array kRuleFamilies = {
    add_attention_rules, add_deformable_rules, add_elementwise_rules,
    add_image_rules,     add_indexing_rules,   add_movement_rules,
    add_product_rules,   add_reduction_rules,  add_sparse_rules,
};

}  // namespace tapetum::tenstorrent
