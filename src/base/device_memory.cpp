#include "base/device_memory.h"

namespace tapetum {

std::byte* DeviceMemory::on_host(size_t size) const {
  if (downloaded_) return copy_->data();
  const std::lock_guard lock(mutex_);
  if (!downloaded_) {
    download({copy_.emplace(size).data(), size});
    downloaded_ = true;
  }
  return copy_->data();
}

}  // namespace tapetum
