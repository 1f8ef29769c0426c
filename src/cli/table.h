#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tapetum::cli {

using Row = std::vector<std::string>;

/// Lines up the rows' cells. `alignment` has a '<' or '>' for each column; those past its end
/// are aligned left.
std::string format_table(const std::vector<Row>& rows, std::string_view alignment = "",
                         std::string_view indent = "");

}  // namespace tapetum::cli
