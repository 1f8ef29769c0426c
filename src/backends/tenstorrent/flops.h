#pragma once

#include "backends/tenstorrent/rules/sizing.h"

namespace tapetum::tenstorrent {

/// Whether the node is a matrix product of some kind: what the card is for.
bool is_product(const Value& value);

/// Its multiplications and additions; 0 for other nodes, and where a size depends on the data.
double flops_of(const Value& value, const Sizing& sizing);

}  // namespace tapetum::tenstorrent
