#include "toolchain/datasets/splits.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/error.h"
#include "base/text.h"

namespace tapetum {
namespace {

/// The hub's words for its three usual splits. Any other word stands for itself.
std::string usual_split(const std::string& word) {
  if (word == "training") return "train";
  if (word == "val" || word == "valid" || word == "dev") return "validation";
  return word == "testing" || word == "eval" || word == "evaluation" ? "test" : word;
}

/// The split that a file's or a folder's name gives; empty if none.
std::string split_named_by(const std::string& name) {
  constexpr size_t kShardDigits = 5;
  const size_t of = name.find("-of-");
  if (of != std::string::npos && of > kShardDigits + 1 && name[of - kShardDigits - 1] == '-') {
    return name.substr(0, of - kShardDigits - 1);
  }
  std::string word;
  for (const char c : name + '.') {
    if (std::isalpha(static_cast<unsigned char>(c)) != 0) {
      word += c;
      continue;
    }
    std::string split = usual_split(std::exchange(word, ""));
    if (split == "train" || split == "validation" || split == "test") return split;
  }
  return "";
}

using FilesBySplit = std::map<std::string, std::vector<std::string>>;

/// A subset is the folder in which its splits are named.
std::map<std::string, FilesBySplit> sort_into_subsets(const std::vector<std::string>& files) {
  std::map<std::string, FilesBySplit> subsets;
  for (const std::string& file : files) {
    if (!file.ends_with(".parquet")) continue;
    std::filesystem::path rest = file;
    std::string split;
    for (; !rest.empty() && split.empty(); rest = rest.parent_path()) {
      split = split_named_by(rest.filename());
    }
    subsets[rest][split].push_back(file);
  }
  // Files of no split count only where no file has one.
  if (subsets.size() > 1 || (subsets.size() == 1 && subsets.begin()->second.size() > 1)) {
    subsets[""].erase("");
    if (subsets[""].empty()) subsets.erase("");
  }
  return subsets;
}

template <class Map>
std::string quoted_keys(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map)
    keys.push_back(quote(entry.first.empty() ? "default" : entry.first));
  return join(keys);
}

const FilesBySplit& choose_subset(const std::map<std::string, FilesBySplit>& subsets,
                                  const DatasetLocation& location) {
  const std::string wanted = location.subset.empty() ? "default" : location.subset;
  if (subsets.size() == 1 && wanted == "default") return subsets.begin()->second;
  for (const auto& [folder, splits] : subsets) {
    const bool is_default = wanted == "default" && (folder.empty() || folder == "data");
    if (is_default || folder == wanted || folder == "data/" + wanted) return splits;
  }
  fail<InputError>("{} has no subset {}; give --dataset-name one of {}", quote(location.path),
                   quote(wanted), quoted_keys(subsets));
}

}  // namespace

Split choose_split(const std::vector<std::string>& files, const DatasetLocation& location) {
  const auto subsets = sort_into_subsets(files);
  if (subsets.empty()) {
    fail<InputError>(
        "{} has no Parquet files; for the hub's own conversion, try --dataset-revision "
        "refs/convert/parquet",
        quote(location.path));
  }
  const FilesBySplit& splits = choose_subset(subsets, location);
  const auto& [first, first_files] = *splits.begin();
  if (splits.size() == 1 && (location.split.empty() || first.empty())) return {first, first_files};
  const std::string wanted = location.split.empty() ? "validation" : location.split;
  auto found = splits.find(wanted);
  if (found == splits.end()) {
    found = std::ranges::find_if(
        splits, [&](const auto& split) { return usual_split(split.first) == usual_split(wanted); });
  }
  if (found == splits.end()) {
    fail<InputError>("{} has no split {}; give --split one of {}", quote(location.path),
                     quote(wanted), quoted_keys(splits));
  }
  return {found->first, found->second};
}

}  // namespace tapetum
