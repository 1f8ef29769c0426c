#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/observer.h"
#include "formats/npz.h"
#include "runtime/session.h"

namespace tapetum {

/// What to feed a graph that has no task to say.
struct InputOptions {
  /// A .npz file with an array for each input. Empty means made-up numbers.
  std::string input_data;
  /// For made-up numbers: the first axis, where the graph leaves it free.
  std::optional<int> batch_size;
  /// For made-up numbers: a JSON file of sizes by name, as in {"sequence_length": 128}.
  std::string shape_config;

  bool any() const { return !input_data.empty() || batch_size || !shape_config.empty(); }
};

/// Puts the arrays in the ports' order. The one array of a .npy file suits a lone port.
/// Throws InputError, naming `file`, if any is missing or left over.
std::vector<Tensor> match_inputs(std::vector<NamedTensor> arrays, const std::vector<Port>& ports,
                                 const std::string& file);

/// Sets of inputs for a graph.
class InputSource {
 public:
  /// Throws InputError for options or arrays that do not suit the ports.
  InputSource(std::vector<Port> ports, const InputOptions& options, const Observer& observer);

  /// How many sets the file holds: one, or its first axis if the graph fixes that at 1. Nothing
  /// for made-up numbers, of which there is no end.
  std::optional<int64_t> count() const;
  /// Made-up floats lie from -1 to 1 and integers are 0 or 1, the same for each seed and index.
  std::vector<Tensor> sample(int64_t index, int seed) const;

 private:
  std::vector<Port> ports_;
  std::vector<Tensor> arrays_;
  bool by_rows_ = false;
  std::vector<Shape> shapes_;
};

}  // namespace tapetum
