#pragma once

#include <string>

#include "base/json.h"

namespace tapetum::cli {

/// For the report of evaluate().
std::string summarise_evaluation(const Json& report);
/// For the report of compare().
std::string summarise_comparison(const Json& report);

}  // namespace tapetum::cli
