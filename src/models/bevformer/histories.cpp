#include "models/bevformer/histories.h"

#include <algorithm>
#include <cmath>

#include "base/environment.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/number_text.h"
#include "base/text.h"

namespace tapetum::bevformer {
namespace {

template <class Number>
void read_variable(const char* name, Number& number) {
  const auto value = environment(name);
  if (!value) return;
  const auto given = parse_exactly<Number>(trim(*value));
  if (!given) {
    fail<InputError>("{} must be a {}number, not {}", name,
                     std::is_integral_v<Number> ? "whole " : "", quote(*value));
  }
  number = *given;
}

}  // namespace

StreamLimits StreamLimits::from_environment() {
  StreamLimits limits;
  read_variable("BEVFORMER_MAX_GAP_S", limits.max_gap_s);
  read_variable("BEVFORMER_MAX_STREAMS", limits.max_streams);
  return limits;
}

void StreamLimits::check() const {
  if (!(max_gap_s > 0 && std::isfinite(max_gap_s))) {
    fail<InputError>("max_gap_s (BEVFORMER_MAX_GAP_S) must be finite and above 0, not {}",
                     max_gap_s);
  }
  if (max_streams < 1 || max_streams > kMostStreams) {
    fail<InputError>("max_streams (BEVFORMER_MAX_STREAMS) must be from 1 to {}, not {}",
                     kMostStreams, max_streams);
  }
}

const History* Histories::before(const StreamStep& step) const {
  const auto last = std::ranges::find_if(
      kept_, [&](const History& history) { return history.step.id == step.id; });
  if (last == kept_.end() || step.reset) return nullptr;
  const std::optional<double> then = last->step.timestamp_s;
  const double gap = step.timestamp_s && then ? *step.timestamp_s - *then : 0;
  if (std::abs(gap) > limits_.max_gap_s) return nullptr;
  if (gap < 0) {
    fail<InputError>(
        "stream.timestamp_s runs backwards: this frame is {:.3g} s before the last of stream {}; "
        "send frames in order, or set stream.reset",
        -gap, quote(step.id));
  }
  return &*last;
}

void Histories::remember(History history) {
  kept_.push_front(std::move(history));
  const History& latest = kept_.front();
  kept_.remove_if(
      [&](const History& other) { return &other != &latest && other.step.id == latest.step.id; });
  if (std::ssize(kept_) > limits_.max_streams) kept_.pop_back();
}

}  // namespace tapetum::bevformer
