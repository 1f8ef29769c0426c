#include "base/error.h"

#include <system_error>

namespace tapetum {

std::string system_reason(int code) { return std::generic_category().message(code); }

}  // namespace tapetum
