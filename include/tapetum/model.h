#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "tapetum/export.h"

namespace tapetum::v1 {

/// The library's version, such as "0.1.0".
TAPETUM_API std::string_view version();

/// Makes the calls that were given it, or a copy of it, throw Cancelled.
class TAPETUM_API Cancellation {
 public:
  Cancellation();

  /// May be called from any thread, or from a signal handler.
  void request() const;

 private:
  friend Access;

  std::shared_ptr<void> flag_;
};

struct LoadOptions {
  /// The hub's branch, tag or commit.
  std::string revision;
  /// A folder that holds the model. It takes the place of the model's id, and of the hub.
  std::filesystem::path weights_dir;
  /// An ONNX file for each role, such as "image-encoder", in place of the model's own networks.
  std::map<std::string, std::string> graphs;
  /// Uses only what has been downloaded.
  bool offline = false;
  /// "auto", "fp32", "bf16", "int8" or "fp16".
  std::string precision = "auto";
  /// "cpu", "gpu" or "npu". Empty means TAPETUM_DEVICE, or else the provider's, or else "cpu".
  std::string device;
  /// The execution provider. Empty picks the device's own.
  std::string ep;
  /// 0 means one for each available CPU.
  int threads = 0;
  /// Whether from_pretrained() ends with warmup().
  bool warmup = true;
  /// The library never prints. These are called while loading, on the caller's thread.
  std::function<void(std::string_view file, uint64_t done, uint64_t total)> on_progress;
  std::function<void(const std::string& message)> on_warning;
  Cancellation cancellation;
  /// For a model that has several forms, such as PTv3's "seg". Empty means the usual one.
  std::string variant;
  /// For the back end or provider, such as {"device_id", "1"}.
  std::map<std::string, std::string> device_options;
};

/// What every model offers. Copies share the model, and any number of threads may use it at once.
class TAPETUM_API Model {
 public:
  /// Makes the first call as quick as the second. Does nothing the second time.
  void warmup(const Cancellation& cancellation = {}) const;
  /// A JSON object: the model, its weights, its precision and where it runs.
  std::string info() const;

  /// Frees the model, as destroying its last copy would. Calls that are running finish, and later
  /// ones throw ClosedError. Does nothing the second time.
  void close();
  bool closed() const;

 protected:
  Model() = default;

 private:
  friend Access;
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace tapetum::v1
