#pragma once

#include "formats/tensor_file.h"
#include "fuzz/target.h"

namespace tapetum::fuzz {

/// One of each width and kind.
inline NamedTensors sample_tensors() {
  const Tensor numbers = Tensor::from<float>({2, 3}, {0, 1, -2, 3.5F, 4, 5});
  return {{"a.weight", numbers},
          {"half", numbers.cast(DType::kFloat16)},
          {"flags", numbers.cast(DType::kBool)},
          {"step", Tensor::scalar(int64_t{7})},
          {"empty", Tensor(DType::kUInt8, {0, 4})}};
}

inline void touch_all(const TensorFile& file) {
  for (const StoredTensor& stored : file.contents()) {
    accepts<ModelError>([&] {
      const Tensor tensor = file.tensor(stored.name);
      expect(tensor.shape() == stored.shape && tensor.byte_size() == stored.byte_size,
             "a tensor is as its file lists it");
      touch(tensor);
    });
  }
}

}  // namespace tapetum::fuzz
