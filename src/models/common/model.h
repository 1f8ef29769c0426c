#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/observer.h"
#include "runtime/session.h"

namespace tapetum {

struct ModelOptions {
  /// A hub id, a folder or a built artifact. Empty means the task's default model.
  std::string model;
  /// An ONNX file for each role, in place of the model's own networks. `model` then only gives
  /// their processing, and may be empty.
  std::map<std::string, std::string> graphs;
  /// Empty means the pinned revision, or else the main branch.
  std::string revision;
  bool offline = false;
  /// Makes up weights from the configuration alone, to time a model. It then predicts nothing.
  bool random_weights = false;
  SessionOptions session;
  /// Used only while loading.
  Observer observer;
  /// Which of a model's forms to load, where it has several. Empty means the usual one.
  std::string variant;
  /// Whether `auto` may be int8. Its gate judges masks, not scores that are held to a threshold.
  bool allows_int8 = true;
};

/// What every result says about where it came from.
struct ModelIdentity {
  std::string name;
  /// The commit; empty for a folder.
  std::string revision;
  /// Resolved: never kAuto.
  Precision precision = Precision::kFp32;
};

/// One of a model's networks.
struct Component {
  /// Such as "image-encoder".
  std::string role;
  Session session;
  /// Made-up inputs of a typical call's sizes, in the ports' order.
  std::vector<Tensor> sample_inputs;
  /// How many times a typical call runs it.
  int runs_per_call = 1;
};

/// A loaded model, as the tools that serve every task see it.
class Model {
 public:
  virtual ~Model() = default;

  virtual const ModelIdentity& identity() const = 0;
  /// The networks that a typical call runs, in the order that it runs them.
  virtual std::vector<Component> components() const = 0;
};

}  // namespace tapetum
