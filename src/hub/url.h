#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tapetum {

/// Leaves unreserved characters and those in `keep` as they are.
std::string percent_encode(std::string_view text, std::string_view keep = "");
std::string percent_decode(std::string_view text);

/// As in "https://huggingface.co:443". Nothing unless `url` is a valid http or https address.
std::optional<std::string> origin_of(const std::string& url);
/// Where `reference`, which may be relative, leads from `base`. Empty if nowhere.
std::string resolve_url(const std::string& base, const std::string& reference);

}  // namespace tapetum
