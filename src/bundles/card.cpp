#include "bundles/card.h"

#include <array>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "bundles/bundle.h"

namespace tapetum::bundles {
namespace {

struct Section {
  const char* key;
  const char* heading;
};

constexpr auto kSections = std::to_array<Section>({
    {"quickstart", "Quick start"},
    {"usage", "Usage"},
    {"status", "Status"},
    {"architecture", "Architecture"},
    {"intended_use", "Intended use"},
    {"out_of_scope_use", "Out of scope"},
    {"performance", "Performance"},
    {"limitations", "Limitations"},
    {"risks", "Risks"},
    {"licensing", "Licensing"},
    {"related", "Related"},
});

/// JSON's values are YAML's too, and keep any text from becoming a key.
std::string front_matter(const Bundle& bundle, const Field& card) {
  const Json tags = {"tapetum", "tenstorrent", bundle.root["arch"].text()};
  std::string text = "---\ntags: " + dump_json(tags) + '\n';
  const auto add = [&](const char* key, const Field& value) {
    if (value) text += fmt::format("{}: {}\n", key, dump_json(value.json()));
  };
  add("license", card["license"]["id"]);
  add("license_name", card["license"]["name"]);
  add("license_link", card["license"]["link"]);
  add("pipeline_tag", card["pipeline_tag"]);
  add("base_model", card["base_model"]);
  return text + "---\n";
}

std::string table_cell(std::string_view text) {
  std::string cell;
  for (const char letter : trim(text)) {
    if (letter == '|') cell += '\\';
    cell += letter == '\n' ? ' ' : letter;
  }
  return cell;
}

std::string serving_section(const Bundle& bundle) {
  std::string text = fmt::format(
      "\n## Serving\n\n    tapetum serve {}\n\nThe weights are not in this bundle. They come from "
      "`{}` at commit `{}`.\n\n| `--profile` | Hardware | |\n|---|---|---|\n",
      bundle.repo, bundle.weights, bundle.weights_revision);
  for (const Profile& profile : bundle.profiles) {
    const auto device = profile.environment.find("TAPETUM_DEVICE");
    const bool on_card = device == profile.environment.end() || device->second == "tenstorrent";
    text += fmt::format("| `{}`{} | {} | {} |\n", profile.name,
                        &profile == &bundle.profiles.front() ? " (the default)" : "",
                        table_cell(on_card ? profile.hardware : device->second),
                        table_cell(profile.description));
  }
  return text;
}

}  // namespace

void check_card(const Field& card) {
  std::vector<std::string> texts = {"description", "pipeline_tag"};
  for (const Section& section : kSections) texts.emplace_back(section.key);
  std::vector<std::string> known = texts;
  known.insert(known.end(), {"license", "base_model"});
  card.allow_only(known);
  for (const std::string& key : texts) {
    if (card[key]) card[key].text();
  }
  for (const Field& model : card["base_model"].items()) model.line();
  const Field license = card["license"];
  if (!license) return;
  license.allow_only({"id", "name", "link"});
  if (license["id"].line() == "other" || license["name"]) license["name"].line();
  if (license["link"]) license["link"].line();
}

std::string write_card(const Bundle& bundle) {
  const Field card = bundle.root["container"]["card"];
  std::string text = front_matter(bundle, card) + "\n# " + bundle.name + '\n';
  if (card["description"]) text += fmt::format("\n{}\n", trim(card["description"].text()));
  text += serving_section(bundle);
  for (const auto& [key, heading] : kSections) {
    if (card[key]) text += fmt::format("\n## {}\n\n{}\n", heading, trim(card[key].text()));
  }
  return text;
}

}  // namespace tapetum::bundles
