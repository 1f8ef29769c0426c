#pragma once

#include <vector>

#include "graph/operator.h"

namespace tapetum::operators {

std::vector<Operator> every_family();

}  // namespace tapetum::operators
