#pragma once

#include <memory>

#include "backends/cpu/buffer_pool.h"
#include "base/tensor.h"

namespace tapetum::ptv3 {

/// Lends one frame's tables to the next, since fresh memory would cost more than filling them.
class TableMemory {
 public:
  /// Without `stages` it keeps nothing.
  explicit TableMemory(int stages = 0)
      : pool_(std::make_shared<cpu::BufferPool>(kTablesOfStage * stages)) {}

  /// Its elements are not set.
  Tensor take(DType dtype, const Shape& shape) const {
    const auto buffer = pool_->take(element_count(shape) * size_of(dtype));
    return Tensor(dtype, shape, buffer->data(), buffer);
  }

 private:
  static constexpr int kTablesOfStage = 7;

  std::shared_ptr<cpu::BufferPool> pool_;
};

}  // namespace tapetum::ptv3
