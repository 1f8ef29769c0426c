#pragma once

#include "fuzz/target.h"
#include "media/clouds/cloud_files.h"

namespace tapetum::fuzz {

inline std::vector<CloudColumn> sample_columns() {
  const Tensor numbers = Tensor::vector<float>({1, -2.5F, 30});
  return {{"x", numbers},
          {"y", numbers.cast(DType::kFloat64)},
          {"z", numbers.cast(DType::kInt16)},
          {"intensity", numbers.cast(DType::kUInt8)}};
}

}  // namespace tapetum::fuzz
