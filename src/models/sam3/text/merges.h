#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

namespace tapetum::sam3 {

/// Two tokens that become one, as CLIP's files spell them.
using Merge = std::pair<std::string, std::string>;

/// The first `count` merges of a merges.txt, a tokenizer.json or CLIP's own .txt.gz, told apart by
/// their contents. Throws ModelError if there are fewer or the file is something else.
std::vector<Merge> read_merges(const std::filesystem::path& path, size_t count);

}  // namespace tapetum::sam3
