#pragma once

#include <unordered_set>

#include "backends/tenstorrent/plan/emitter.h"
#include "backends/tenstorrent/rules/sizing.h"
#include "base/function_ref.h"

namespace tapetum::tenstorrent {

/// Thrown by a rule to leave its node to the CPU. The message is the reason.
class Declined : public Error {
 public:
  using Error::Error;
};

/// One value being lowered: all that a rule may know and do.
///
/// An axis whose size is a symbol has its bucket's capacity on the card, and ends in rows of
/// padding. Only a tensor's outermost axis may be such, so its true elements come first. A rule
/// that mixes elements along an axis must either require that it is whole, or go through a table
/// that the host makes at true sizes.
class Site {
 public:
  Site(Value lowered, const Sizing& sizing, Emitter& emitter,
       FunctionRef<Array(const Value&)> array_of)
      : value(std::move(lowered)), out(emitter), sizing_(sizing), array_of_(array_of) {}

  /// The shape on the card.
  Shape shape(const Value& of) const;
  Shape shape() const { return shape(value); }
  /// Absent where the value is.
  Array array(const Value& of);
  Array operand(size_t index) { return array(value.operand(index)); }
  /// Declines unless the operand is a constant or absent.
  const Tensor& constant(size_t index) const;
  void require_whole(const Value& of, int64_t axis) const;

  /// Something that the host makes for each run; see Feed.
  Array table(Shape shape, const std::string& recipe, Feed feed);

  /// The values whose contents the rule has asked for.
  const std::vector<Value>& reads() const { return reads_; }
  /// Those of them that a table needs on the host.
  const std::vector<Value>& host_reads() const { return host_reads_; }

  const Value value;
  Emitter& out;

 private:
  const Sizing& sizing_;
  FunctionRef<Array(const Value&)> array_of_;
  std::vector<Value> reads_;
  std::vector<Value> host_reads_;
};

/// Floats, and booleans as 0 and 1. Integers are exact only on the host.
bool suits_the_card(const Value& value);

/// The calls that compute `site.value`. Throws Declined.
Array lower(Site& site);

}  // namespace tapetum::tenstorrent
