#pragma once

#include <functional>
#include <span>
#include <vector>

#include "backends/cpu/format.h"
#include "backends/cpu/slots.h"
#include "backends/cpu/weight_store.h"
#include "compiler/program.h"

namespace tapetum::cpu {

/// What a kernel is built from.
struct Lowering : Target {
  const Slots& slots;
};

/// What a kernel is planned for: the sizes of one run.
struct Sizes {
  std::span<const TensorInfo> infos;
  int threads;

  Shape operator[](Slot slot) const { return to_shape(infos[slot].shape).value(); }
};

/// Where one run keeps its values.
struct Frame {
  std::span<std::byte* const> addresses;
  /// The slot that owns each slot's memory.
  std::span<const Slot> owners;
  /// As much as the launch asked for, aligned to a cache line.
  std::byte* workspace;
  const Workers& workers;
  /// While tracing, a launch with several entries says here how its time divides among them.
  std::span<double> shares;

  template <class T>
  T* at(Slot slot) const {
    return slot == kNoSlot ? nullptr : reinterpret_cast<T*>(addresses[owners[slot]]);
  }
};

/// A kernel, ready to run at certain sizes. Several runs may use it at once.
struct Launch {
  std::function<void(const Frame&)> run;
  size_t workspace_bytes = 0;
  /// What it does, without the times.
  Trace entries;
};

/// Computes one node, or several that were fused.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// Arranges the weights for speed and lets the originals go. Called once, before any plan.
  virtual void pack(WeightStore& /*store*/, const Workers& /*workers*/) {}
  virtual Launch plan(const Sizes& sizes) const = 0;
  /// Whether it only calls the operator's plain reference.
  virtual bool is_reference() const { return false; }

  /// The values whose memory a launch reads, and writes. Weights that it packs are not among them.
  std::vector<Slot> reads;
  std::vector<Slot> writes;

 protected:
  Slot read(const Lowering& lowering, const Value& value) {
    if (value) reads.push_back(lowering.slots[value]);
    return lowering.slots[value];
  }

  Slot write(const Lowering& lowering, const Value& value) {
    return writes.emplace_back(lowering.slots[value]);
  }
};

/// The operator's name without its domain, as in "Linear".
std::string short_name(const Value& value);
/// As in "4096x384".
std::string size_label(std::span<const int64_t> sizes);

}  // namespace tapetum::cpu
