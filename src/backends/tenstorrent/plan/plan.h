#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "backends/tenstorrent/plan/argument.h"
#include "graph/graph.h"

namespace tapetum::tenstorrent {

/// The executor refuses any other. docs/tenstorrent.md describes the notation.
inline constexpr int kPlanVersion = 1;

struct Call {
  /// In the module `ttnn`, as in "transformer.scaled_dot_product_attention".
  std::string function;
  std::vector<Argument> arguments;
  Keywords keywords;
  /// The slot for the first tensor that it returns.
  int result;
  /// The graph's node, for messages.
  std::string node;
  /// The slots that nothing reads afterwards.
  std::vector<int> frees;

  std::vector<int> operands() const;
};

/// A weight, or a table that never changes.
struct Constant {
  /// Equal keys mean equal contents, for as long as a copy of `make` lives.
  std::string key;
  std::function<Tensor()> make;
  /// TT-NN takes a convolution's weights from the host, and arranges them itself.
  bool on_host = false;
};

/// Where a run gets one of its inputs. What falls short of the slot's size is padded with zeros.
struct Feed {
  std::vector<Value> reads;
  /// Values of which it needs the true shape alone.
  std::vector<Value> measures;
  /// Runs on the host, at true sizes, on `reads` and then `measures`. Without it, the input is the
  /// one value that is read.
  std::function<Tensor(std::span<const Tensor>)> make;
};

struct Output {
  int slot;
  Value value;
  /// Stays on the card, instead of being read back.
  bool resident;
};

/// TT-NN calls on tensors of fixed shapes, each in a numbered slot. Nothing between the first call
/// and the last involves the host, so they can be captured as a trace.
struct Plan {
  std::vector<Form> slots;
  std::vector<std::pair<int, Feed>> inputs;
  std::vector<std::pair<int, Constant>> constants;
  std::vector<Call> calls;
  std::vector<Output> outputs;
};

std::string to_json(const Plan& plan);

}  // namespace tapetum::tenstorrent
