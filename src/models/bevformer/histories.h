#pragma once

#include <list>

#include "models/bevformer/frame.h"

namespace tapetum::bevformer {

struct StreamLimits {
  /// A longer pause, or jump back, starts a fresh history.
  double max_gap_s = 2;
  int64_t max_streams = 4;

  /// BEVFORMER_MAX_GAP_S and BEVFORMER_MAX_STREAMS, or the defaults. Throws InputError.
  static StreamLimits from_environment();
  /// Throws InputError if one is out of range.
  void check() const;
};

/// A stream's last frame.
struct History {
  StreamStep step;
  Tensor bev;
};

/// The histories of the streams that were used last. For one thread at a time.
class Histories {
 public:
  explicit Histories(const StreamLimits& limits) : limits_(limits) {}

  /// What the step continues; null if it starts afresh. Throws InputError if it is earlier than
  /// that, but not by enough to be a replay.
  const History* before(const StreamStep& step) const;
  void remember(History history);

 private:
  StreamLimits limits_;
  /// The latest first.
  std::list<History> kept_;
};

}  // namespace tapetum::bevformer
