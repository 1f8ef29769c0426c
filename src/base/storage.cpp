#include "base/storage.h"

#include <sys/mman.h>

#include <cstdint>
#include <new>

namespace tapetum {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define TAPETUM_ADDRESS_SANITIZER
#endif
#endif

#if defined(TAPETUM_ADDRESS_SANITIZER) || defined(__SANITIZE_ADDRESS__)
constexpr size_t kMapFrom = SIZE_MAX;  // The sanitizer guards only the heap.
#else
// malloc raises its own threshold as it goes, and then keeps freed weights resident.
constexpr size_t kMapFrom = size_t{1} << 20;
#endif

}  // namespace

Buffer::Buffer(size_t size) : size_(size) {
  if (size < kMapFrom) {
    data_ = static_cast<std::byte*>(::operator new (size, std::align_val_t{kAlignment}));
    return;
  }
  if (size > SIZE_MAX - kHugePage) throw std::bad_alloc();
  mapping_size_ = size + kHugePage;
  mapping_ =
      mmap(nullptr, mapping_size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping_ == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
  const size_t misalignment = reinterpret_cast<uintptr_t>(mapping_) % kHugePage;
  data_ = static_cast<std::byte*>(mapping_) + (kHugePage - misalignment) % kHugePage;
  // Huge pages spare the kernels most page faults and TLB misses.
  madvise(data_, size / kHugePage * kHugePage, MADV_HUGEPAGE);
}

Buffer::~Buffer() {
  if (mapping_ != nullptr) {
    munmap(mapping_, mapping_size_);
  } else {
    ::operator delete (data_, std::align_val_t{kAlignment});
  }
}

}  // namespace tapetum
