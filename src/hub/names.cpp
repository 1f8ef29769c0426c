#include "hub/names.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "hub/url.h"

namespace tapetum {
namespace {

struct Pin {
  std::string_view id;
  std::string_view commit;
};

constexpr std::array<Pin, 6> kPins = {{
    {"AutowareFoundation/ptv3", "v4.0"},  // A tag: later ones have other inputs.
    {"changh95/bevformer-small-weights", "0e6d9d9c7b8aca95820b264491e19a72d10f0608"},
    {"facebook/sam3", "3c879f39826c281e95690f02c7821c4de09afae7"},
    {"facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5"},
    {"facebook/sam-vit-base", "70c1a07f894ebb5b307fd9eaaee97b9dfc16068f"},
    {"Xenova/slimsam-77-uniform", "5850ab45f587c112167512ffef949107115e26a0"},
}};

constexpr size_t kNowhere = std::string_view::npos;

bool is_hex(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == kNowhere;
}

bool is_id_part(std::string_view part) {
  constexpr size_t kLongest = 96;
  const auto is_word = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
  };
  return !part.empty() && part.size() <= kLongest && is_word(part.front()) &&
         is_word(part.back()) &&
         std::ranges::all_of(part, [&](char c) { return is_word(c) || c == '-' || c == '.'; });
}

/// Removes and returns what comes before the next slash.
std::string_view take_segment(std::string_view& path) {
  const std::string_view segment = path.substr(0, path.find('/'));
  path.remove_prefix(std::min(segment.size() + 1, path.size()));
  return segment;
}

}  // namespace

bool is_hub_id(std::string_view text) {
  // "--" stands for the slash in the cache's folder names.
  if (text.find("--") != kNowhere || text.find("..") != kNowhere || text.ends_with(".git")) {
    return false;
  }
  const std::string_view owner = take_segment(text);
  return is_id_part(owner) && is_id_part(text);
}

bool is_sha1(std::string_view text) { return text.size() == 40 && is_hex(text); }

bool is_sha256(std::string_view text) { return text.size() == 64 && is_hex(text); }

std::string_view plural_of(RepositoryKind kind) {
  return kind == RepositoryKind::kModel ? "models" : "datasets";
}

bool is_weights_name(std::string_view name) {
  const std::string lower = to_lower(name);
  return lower.ends_with(".safetensors") || lower.ends_with(".pt") || lower.ends_with(".pth");
}

std::optional<std::string_view> pinned_commit(std::string_view id) {
  for (const Pin& pin : kPins) {
    if (to_lower(pin.id) == to_lower(id)) return pin.commit;  // The hub ignores case.
  }
  return std::nullopt;
}

std::optional<HubPage> parse_hub_page(std::string_view address, RepositoryKind kind) {
  address = address.substr(0, address.find_first_of("?#"));
  for (const std::string_view prefix : {"https://", "http://", "www."}) {
    if (to_lower(address).starts_with(prefix)) address.remove_prefix(prefix.size());
  }
  const std::string host = to_lower(take_segment(address));
  if (host != "huggingface.co" && host != "hf.co") return std::nullopt;
  if (kind != RepositoryKind::kModel && take_segment(address) != plural_of(kind)) {
    return std::nullopt;
  }

  const std::string_view owner = take_segment(address);
  std::string_view name = take_segment(address);
  if (name.ends_with(".git")) name.remove_suffix(4);
  HubPage page{.id = std::string(owner) + "/" + std::string(name)};
  if (!is_hub_id(page.id) || owner == "datasets" || owner == "spaces") return std::nullopt;

  const std::string_view view = take_segment(address);
  if (view == "tree" || view == "blob" || view == "resolve" || view == "commit") {
    page.revision = percent_decode(take_segment(address));
  }
  return page;
}

}  // namespace tapetum
