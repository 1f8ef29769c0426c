#pragma once

#include "toolchain/datasets/dataset.h"

/// Data sets as the hub stores them: Parquet files with a column of images and one of masks.
namespace tapetum {

struct ParquetSummary {
  int64_t rows = 0;
  /// The columns that hold pictures, in the file's order.
  std::vector<std::string> picture_columns;
};

/// Debian has no library for Parquet, so the Python package lends pyarrow. Both throw InputError.
struct ParquetReader {
  std::function<ParquetSummary(const std::filesystem::path& file)> summarise;
  /// The picture's encoded bytes.
  std::function<std::string(const std::filesystem::path& file, const std::string& column,
                            int64_t row)>
      picture;
};

/// For the whole process; set it before any data set is opened. An empty one removes it.
void set_parquet_reader(ParquetReader reader);

/// Both throw InputError if there is no reader, and then fetch nothing.
Dataset read_parquet_file(const DatasetLocation& location);
Dataset read_hub_dataset(const DatasetLocation& location, const Observer& observer);

}  // namespace tapetum
