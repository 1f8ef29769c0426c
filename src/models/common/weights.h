#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "formats/checkpoint.h"
#include "graph/graph.h"

namespace tapetum {

/// A place in a model's tree of weights, such as `weights["blocks"][3]["mlp"]`. Cheap to copy.
class Weights {
 public:
  using Maker = Tensor (*)(std::string_view name, const Shape& shape);

  explicit Weights(Checkpoint checkpoint);
  /// Makes up each tensor from its name and shape, scaled so that activations stay near one. For
  /// tests and timing only. Each is also put in `record`, unless that is null.
  /// `make` is for a model that needs a recipe of its own.
  static Weights generated(NamedTensors* record = nullptr, Maker make = nullptr);

  Weights operator[](std::string_view child) const;
  Weights operator[](int64_t index) const;

  /// As in "blocks.3.mlp".
  const std::string& name() const { return name_; }
  /// Whether there is a tensor of exactly this name.
  bool exists() const;
  /// The stored tensor's first size, for tables whose length the configuration leaves open.
  int64_t rows_or(int64_t usual) const;

  /// The tensor of this name as a float32 constant. Throws ModelError if it is missing or does
  /// not have this shape.
  Value constant(const Shape& shape) const;

 private:
  Weights() = default;

  Tensor stored(const Shape& shape) const;

  /// Null for generated weights.
  std::shared_ptr<const Checkpoint> checkpoint_;
  NamedTensors* record_ = nullptr;
  Maker make_ = nullptr;
  std::string name_;
};

}  // namespace tapetum
