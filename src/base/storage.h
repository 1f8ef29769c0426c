#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace tapetum {

/// Keeps a range of memory alive: a heap buffer or a mapped file.
class Storage {
 public:
  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  /// Says that `range` will not be read soon. Its contents stay valid.
  virtual void release_pages(std::span<const std::byte> /*range*/) const {}
};

/// Uninitialised memory, aligned to a cache line. Large buffers go straight back to the system.
class Buffer final : public Storage {
 public:
  static constexpr size_t kAlignment = 64;

  /// Throws std::bad_alloc when the system refuses.
  explicit Buffer(size_t size);
  ~Buffer() override;

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  std::byte* data_ = nullptr;
  size_t size_;
  void* mapping_ = nullptr;
  size_t mapping_size_ = 0;
};

}  // namespace tapetum
