#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "backends/cpu/indexing/indexing.h"
#include "compiler/patterns.h"

namespace tapetum::cpu {
namespace {

/// Keeps candidates that beat the K-th best so far, and prunes them whenever their list fills, so
/// most elements cost one comparison.
class TopKKernel final : public Kernel {
 public:
  TopKKernel(const Value& node, const Lowering& lowering)
      : name_(node_name(node)),
        largest_(node.attributes().get<int64_t>("largest", 1) != 0),
        input_(read(lowering, node.operand(0))),
        values_(write(lowering, node.sibling(0))),
        indices_(write(lowering, node.sibling(1))) {}

  Launch plan(const Sizes& sizes) const override {
    const int64_t length = sizes[input_].back();
    const int64_t kept = sizes[values_].back();
    const int64_t lanes = element_count(sizes[values_]) / kept;
    const int64_t room = std::min(length, 2 * kept + 64) + 1;
    const auto run = [this, length, kept, lanes, room](const Frame& frame) {
      frame.workers.for_each(lanes, [&](int64_t lane, int seat) {
        const float* const row = frame.at<float>(input_) + lane * length;
        Candidate* const best = reinterpret_cast<Candidate*>(frame.workspace) + seat * room;
        select(row, length, kept, {best, best + room});
        for (int64_t i = 0; i < kept; ++i) {
          frame.at<int64_t>(indices_)[lane * kept + i] = best[i].index;
          frame.at<float>(values_)[lane * kept + i] = row[best[i].index];
        }
      });
    };
    return {run,
            sizes.threads * room * sizeof(Candidate),
            {{"TopK", name_, size_label(Shape{lanes, length, kept})}}};
  }

 private:
  struct Candidate {
    /// The best is the lowest.
    int64_t rank;
    int64_t index;

    bool operator<(const Candidate& other) const {
      return rank != other.rank ? rank < other.rank : index < other.index;
    }
  };

  /// As the reference orders them: NaN above every number, and the two zeros equal.
  int64_t rank_of(float x) const {
    const int64_t size = std::bit_cast<int32_t>(std::abs(x));
    const int64_t key = std::isnan(x) ? std::numeric_limits<int32_t>::max() : x < 0 ? -size : size;
    return largest_ ? -key : key;
  }

  void select(const float* row, int64_t length, int64_t kept, std::span<Candidate> best) const {
    auto end = best.begin();
    bool has_bar = false;
    float bar = 0;
    for (int64_t i = 0; i < length; ++i) {
      if (has_bar && (largest_ ? row[i] <= bar : row[i] >= bar)) continue;
      *end++ = {rank_of(row[i]), i};
      if (end != best.end()) continue;
      std::nth_element(best.begin(), best.begin() + kept - 1, end);
      end = best.begin() + kept;
      has_bar = true;
      bar = row[end[-1].index];
    }
    std::partial_sort(best.begin(), best.begin() + kept, end);
  }

  std::string name_;
  bool largest_;
  Slot input_;
  Slot values_;
  Slot indices_;
};

}  // namespace

std::unique_ptr<Kernel> lower_top_k(const Value& value, const Lowering& lowering) {
  if (!value.is("TopK") || value.dtype() != DType::kFloat32 || !spans_last_axis(value))
    return nullptr;
  return std::make_unique<TopKKernel>(value, lowering);
}

}  // namespace tapetum::cpu
