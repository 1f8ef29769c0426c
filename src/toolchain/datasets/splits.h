#pragma once

#include <string>
#include <vector>

#include "toolchain/datasets/dataset.h"

namespace tapetum {

struct Split {
  /// Empty if the files are not divided.
  std::string name;
  std::vector<std::string> files;
};

/// The Parquet files that `location` means among a repository's `files`, going by their names as
/// the hub does: data/train-00000-of-00002.parquet, SUBSET/train/0000.parquet, test.parquet.
/// Throws InputError, listing the choices, if there are none or several.
Split choose_split(const std::vector<std::string>& files, const DatasetLocation& location);

}  // namespace tapetum
