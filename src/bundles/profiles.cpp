#include "bundles/profiles.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace tapetum::bundles {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr size_t kLongestSlug = 96;

struct Mesh {
  std::string_view name;
  int rows;
  int columns;
};

constexpr auto kMeshes = std::to_array<Mesh>({
    {"N150", 1, 1},
    {"P100", 1, 1},
    {"P150", 1, 1},
    {"P150x2", 1, 2},
    {"N300", 1, 2},
    {"P300", 1, 2},
    {"N150x4", 1, 4},
    {"P150x4", 1, 4},
    {"P300x2", 1, 4},
    {"QB2", 2, 2},
    {"P150x8", 1, 8},
    {"T3K", 1, 8},
    {"TG", 4, 8},
    {"BH-Galaxy", 4, 8},
});

/// 0 unless it is a small whole number.
int small_count(std::string_view text) {
  text = trim(text);
  const bool is_small =
      !text.empty() && text.size() <= 4 && text.find_first_not_of(kDigits) == std::string::npos;
  return is_small ? std::stoi(std::string(text)) : 0;
}

Mesh read_mesh(const Field& field) {
  const std::string text = field.line();
  std::vector<std::string> names;
  for (const Mesh& mesh : kMeshes) {
    if (mesh.name == text) return mesh;
    names.emplace_back(mesh.name);
  }
  const size_t comma = text.find(',');
  if (text.starts_with('(') && text.ends_with(')') && comma != std::string::npos) {
    const Mesh mesh = {"", small_count(text.substr(1, comma - 1)),
                       small_count(text.substr(comma + 1, text.size() - comma - 2))};
    if (mesh.rows > 0 && mesh.columns > 0) return mesh;
  }
  field.refuse(
      fmt::format("must be \"(rows, columns)\" or one of {}; not {}", join(names), quote(text)));
}

/// A board, an optional revision letter, and an optional number of boards: p150, p150a, n300x4.
int read_chips(const Field& field) {
  const std::string text = to_lower(trim(field.line()));
  const std::string board = text.substr(0, 4);
  const bool dual = board == "p300" || board == "n300";
  const bool single = board == "p100" || board == "p150" || board == "n150" || board == "e150";
  std::string_view rest = std::string_view(text).substr(board.size());
  if (!rest.empty() && rest[0] >= 'a' && rest[0] < 'x') rest.remove_prefix(1);
  const int boards = rest.empty() ? 1 : rest[0] == 'x' ? small_count(rest.substr(1)) : 0;
  if ((dual || single) && boards > 0) return boards * (dual ? 2 : 1);
  field.refuse(fmt::format(
      "must be p100, p150, n150, e150, p300 or n300, with xN for several; not {}", quote(text)));
}

void check_variable_name(const std::string& name, const Field& field) {
  const auto fits = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (name.empty() || kDigits.find(name[0]) != std::string::npos ||
      !std::all_of(name.begin(), name.end(), fits)) {
    field.refuse("must name a variable, in letters, digits and underscores");
  }
}

void add_variables(const Field& env, Variables& variables) {
  for (const std::string& name : env.keys()) {
    check_variable_name(name, env[name]);
    variables[name] = env[name].text().empty() ? "" : env[name].line();
  }
}

/// Each is a word, or a flag and its value.
std::vector<std::string> read_args(const Field& args) {
  std::vector<std::string> words;
  for (const Field& entry : args.items()) {
    for (const Field& word : entry.is_list() ? entry.items() : std::vector{entry}) {
      words.push_back(word.json().is_number() ? dump_json(word.json()) : word.line());
    }
  }
  return words;
}

/// `own` may be `serve` itself, for the one profile of a manifest that lists none.
Profile merged(std::string name, const Field& owner, const Field& own) {
  const Field serve = owner["serve"];
  const auto setting = [&](const std::string& key) {
    const bool inherits = !own[key] || (own[key].is_list() && own[key].json().empty());
    return inherits && serve[key] ? serve[key] : own[key];
  };
  Profile profile{.name = std::move(name),
                  .description = own["description"] ? own["description"].text() : "",
                  .hardware = setting("hardware").line(),
                  .chips = read_chips(setting("hardware")),
                  .args = read_args(setting("args"))};
  if (setting("port")) profile.port = setting("port").integer(1, 65535);

  const Field mesh_device = setting("mesh_device");
  const Mesh mesh = read_mesh(mesh_device);
  if (mesh.rows * mesh.columns != profile.chips) {
    mesh_device.refuse(fmt::format("is a {}x{} mesh, but profile {} has {} chip(s) in its {}",
                                   mesh.rows, mesh.columns, profile.name, profile.chips,
                                   profile.hardware));
  }
  const Field named = owner["runtime"]["mesh_shape_env"];
  const std::string shape_variable = named ? named.text() : "FLUX2_MESH_SHAPE";
  check_variable_name(shape_variable, named);
  profile.environment = {{"MESH_DEVICE", mesh_device.text()},
                         {shape_variable, fmt::format("{}x{}", mesh.rows, mesh.columns)}};
  add_variables(serve["env"], profile.environment);
  add_variables(own["env"], profile.environment);
  return profile;
}

}  // namespace

std::vector<Profile> read_profiles(const Field& owner) {
  std::vector<Profile> profiles;
  std::vector<std::string> names;
  for (const Field& own : owner["serve_profiles"].items()) {
    const std::string name = read_slug(own["name"]);
    if (std::count(names.begin(), names.end(), name) > 0) own["name"].refuse("is already in use");
    names.push_back(name);
    profiles.push_back(merged(name, owner, own));
  }
  if (profiles.empty())
    profiles.push_back(merged(names.emplace_back("default"), owner, owner["serve"]));

  const Field chosen = owner["default_profile"];
  if (!chosen && names.size() == 1) return profiles;
  if (!chosen) owner["serve_profiles"].refuse("has several entries, so default_profile is needed");
  const auto first = profiles.begin() +
                     (std::find(names.begin(), names.end(), chosen.one_of(names)) - names.begin());
  std::rotate(profiles.begin(), first, first + 1);
  return profiles;
}

void refuse_unknown_serve_keys(const Field& owner) {
  // Those from max_num_seqs on are vLLM's, which the schema allows of any kind.
  std::vector<std::string> known = {"hardware",
                                    "mesh_device",
                                    "port",
                                    "env",
                                    "args",
                                    "max_num_seqs",
                                    "block_size",
                                    "max_model_len",
                                    "server_timeout",
                                    "capabilities",
                                    "additional_config"};
  owner["serve"].allow_only(known);
  known.insert(known.begin(), {"name", "description"});
  for (const Field& profile : owner["serve_profiles"].items()) profile.allow_only(known);
}

std::string read_slug(const Field& field) {
  std::string text = field.line();
  const bool fits =
      text.size() <= kLongestSlug && text.find_first_of("._-") != 0 &&
      text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") == std::string::npos;
  if (fits) return text;
  field.refuse(
      fmt::format("must be at most {} lower-case letters, digits and, after the first, "
                  "any of ._-; not {}",
                  kLongestSlug, quote(text)));
}

}  // namespace tapetum::bundles
