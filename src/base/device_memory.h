#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "base/storage.h"

namespace tapetum {

/// A tensor's elements where a back end left them, so that its next run need not upload them. They
/// never change, and are copied to the host when something first reads them there.
class DeviceMemory : public Storage {
 public:
  /// `size` bytes, the same at every call. Any number of threads may ask at once.
  std::byte* on_host(size_t size) const;
  bool was_downloaded() const { return downloaded_; }

 private:
  /// Writes the elements, dense and row-major, in the tensor's type. May throw InferenceError.
  virtual void download(std::span<std::byte> to) const = 0;

  mutable std::mutex mutex_;
  mutable std::optional<Buffer> copy_;
  mutable std::atomic<bool> downloaded_ = false;
};

}  // namespace tapetum
