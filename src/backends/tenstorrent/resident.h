#pragma once

#include "backends/tenstorrent/card.h"
#include "base/device_memory.h"

namespace tapetum::tenstorrent {

/// An output that stayed on the card, with any padding after its true elements.
class Resident final : public DeviceMemory {
 public:
  Resident(std::shared_ptr<Card> card, Card::Handle handle, Form form, DType dtype)
      : card_(std::move(card)), handle_(std::move(handle)), form_(std::move(form)), dtype_(dtype) {}

  /// Null unless the tensor is on that card.
  static const Resident* of(const Tensor& tensor, const Card& card) {
    const auto* resident = dynamic_cast<const Resident*>(tensor.device_memory());
    return resident != nullptr && resident->card_.get() == &card ? resident : nullptr;
  }

  const Card::Handle& handle() const { return handle_; }
  const Form& form() const { return form_; }

 private:
  void download(std::span<std::byte> to) const override {
    const Tensor all = card_->read(handle_).cast(dtype_);
    std::copy_n(all.bytes(), to.size(), to.data());
  }

  std::shared_ptr<Card> card_;
  Card::Handle handle_;
  Form form_;
  DType dtype_;
};

}  // namespace tapetum::tenstorrent
