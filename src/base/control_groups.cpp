#include "base/control_groups.h"

#include <fstream>
#include <string>

namespace tapetum {

namespace fs = std::filesystem;

std::vector<fs::path> control_groups(const fs::path& membership, const fs::path& root) {
  std::vector<fs::path> folders;
  std::ifstream lines(membership);
  // Each line is "number:controllers:path"; the unified hierarchy names no controllers.
  for (std::string line; std::getline(lines, line);) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const fs::path hierarchy = root / line.substr(first + 1, second - first - 1);
    for (fs::path group = fs::path(line.substr(second + 1)).relative_path();;
         group = group.parent_path()) {
      folders.push_back(hierarchy / group);
      if (group.empty()) break;
    }
  }
  return folders;
}

}  // namespace tapetum
