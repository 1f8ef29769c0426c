#include "toolchain/modules.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"

namespace tapetum {
namespace {

/// A network and one of its parts; a numbered list may lie one deeper.
constexpr size_t kDepth = 2;

struct Place {
  std::string module;
  /// Empty outside a numbered list.
  std::string repeat;
};

/// The words of a name, without the operator that ends a path.
std::vector<std::string> scopes_of(std::string_view name) {
  if (name.find_first_of("/.") == std::string_view::npos) return {};
  name = name.substr(0, name.rfind('/'));
  std::vector<std::string> words;
  for (size_t start = 0; start < name.size();) {
    const size_t end = std::min(name.find_first_of("/.", start), name.size());
    if (end > start) words.emplace_back(name.substr(start, end - start));
    start = end + 1;
  }
  return words;
}

Place place_of(std::string_view name) {
  const std::vector<std::string> words = scopes_of(name);
  for (size_t i = 1; i < std::min(words.size(), kDepth + 2); ++i) {
    if (std::isdigit(static_cast<unsigned char>(words[i].front())) == 0) continue;
    // PyTorch names a module's second call "3_1".
    return {join(std::span(words).first(i), "."), words[i].substr(0, words[i].find('_'))};
  }
  return {join(std::span(words).first(std::min(words.size(), kDepth)), ".")};
}

}  // namespace

Json map_to_modules(std::span<const OnnxNode> nodes) {
  struct Module {
    size_t order;
    size_t operators = 0;
    std::set<std::string> repeats;
  };
  std::map<std::string, Module> modules;
  size_t mapped = 0;
  for (const OnnxNode& node : nodes) {
    const Place place = place_of(node.name);
    if (place.module.empty()) continue;
    Module& module = modules.try_emplace(place.module, Module{modules.size()}).first->second;
    ++module.operators;
    if (!place.repeat.empty()) module.repeats.insert(place.repeat);
    ++mapped;
  }
  Json list = Json::array();
  for (const auto& [name, module] : modules) {
    list[module.order] = {{"name", name},
                          {"repeats", std::max<size_t>(module.repeats.size(), 1)},
                          {"operators", module.operators}};
  }
  return {{"mapped", mapped}, {"unmapped", nodes.size() - mapped}, {"modules", list}};
}

}  // namespace tapetum
