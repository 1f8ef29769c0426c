#pragma once

#include <atomic>
#include <map>
#include <string>

#include "base/json.h"
#include "base/stopwatch.h"
#include "models/common/model.h"

/// What the C++ API and the Python package have in common, so that each only converts types.
namespace tapetum {

/// The arguments of `from_pretrained`.
struct LoadRequest {
  std::string model_id;
  std::string revision;
  std::string weights_dir;
  std::map<std::string, std::string> graphs;
  bool offline = false;
  std::string precision = "auto";
  std::string device;
  std::string ep;
  int threads = 0;
  Observer observer;
  /// As in SessionOptions.
  std::map<std::string, std::string> device_options;
  std::shared_ptr<void> opened_device;
  std::string variant;
};

/// Takes the weights from `weights_dir`, else from the folder in `variable`, else from `model_id`.
/// `variable` may be null. Throws InputError for a bad option, and ModelError for a missing folder.
ModelOptions resolve_request(const LoadRequest& request, const char* variable);

/// A loaded model. Any number of threads may use it at once.
class ReadyModel {
 public:
  ReadyModel() = default;
  ReadyModel(const ReadyModel&) = delete;
  ReadyModel& operator=(const ReadyModel&) = delete;
  virtual ~ReadyModel() = default;

  /// Makes the first call as quick as the second. Does nothing once it has succeeded.
  void warm_up(const Cancellation* cancellation);
  Json info() const;

 protected:
  /// Ends every constructor. `facts` are the model's own part of info().
  void introduce(const ModelOptions& options, const ModelIdentity& identity,
                 const std::filesystem::path& weights, const Json& facts);

 private:
  virtual void rehearse(const Cancellation* cancellation) const = 0;

  Stopwatch loading_;
  std::shared_ptr<const Json> facts_;
  /// Negative while it is cold.
  std::atomic<double> warmup_ms_ = -1;
};

}  // namespace tapetum
