#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "hub/repository.h"

namespace tapetum {

/// "org/name", by the hub's rules.
bool is_hub_id(std::string_view text);
/// Forty hexadecimal digits in lower case: a commit, or the hash of a file kept in git.
bool is_sha1(std::string_view text);
/// Sixty-four of them: the hash of a large file.
bool is_sha256(std::string_view text);

/// "models" or "datasets", as in the hub's addresses and the cache's folders.
std::string_view plural_of(RepositoryKind kind);

/// The commit of a model that Tapetum is tested with, which is used unless another is asked for.
std::optional<std::string_view> pinned_commit(std::string_view id);

struct HubPage {
  std::string id;
  /// Empty unless the address names one.
  std::string revision;
};

/// Reads an address such as https://huggingface.co/org/name/tree/main, as copied from a browser.
std::optional<HubPage> parse_hub_page(std::string_view address, RepositoryKind kind);

/// Whether the name ends as a safetensors or PyTorch file's does.
bool is_weights_name(std::string_view name);

}  // namespace tapetum
