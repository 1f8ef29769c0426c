#include "base/version.h"

namespace tapetum {

std::string_view version() { return TAPETUM_VERSION; }

}  // namespace tapetum
