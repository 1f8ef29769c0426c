#include "graph/operators/families.h"

namespace tapetum::operators {

std::vector<Operator> every_family() { return {}; }

}  // namespace tapetum::operators
