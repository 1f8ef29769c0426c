#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/cancellation.h"
#include "base/json.h"
#include "base/tensor.h"
#include "models/common/service_cache.h"

/// A loaded model as a server sees it. The server knows no task: it learns the requests, the
/// tensors and the stages of the work from here.
namespace tapetum {

/// The request refers to something that is no longer kept, and should send it again.
class NotKept : public InputError {
 public:
  NotKept(std::string code, const std::string& message)
      : InputError(message), code_(std::move(code)) {}

  /// Such as "image_not_cached".
  const std::string& code() const { return code_; }

 private:
  std::string code_;
};

/// The request is past one of the operator's limits.
class InputTooLarge : public InputError {
 public:
  using InputError::InputError;
};

/// How a stage may be scheduled.
enum class Pace {
  /// Takes milliseconds and someone is waiting, as for a click. Never queues behind the others.
  kInteractive,
  /// Parsing a large request.
  kIntake,
  /// Waiting for another server.
  kFetch,
  /// Slow work around a network, such as decoding a photo. Overlaps another call's network.
  kBulk,
  /// A network that fills the machine, so only one such stage runs at a time.
  kExclusive,
};

struct Stage {
  /// A literal, for logs and metrics.
  std::string_view name;
  Pace pace;
  std::function<void(const Cancellation* cancellation)> run;
};

/// Numbers, or a list of strings.
using Array = std::variant<Tensor, std::vector<std::string>>;
using Arrays = std::map<std::string, Array>;

struct ArraySpec {
  /// A file is a string that JSON must carry as base64.
  enum class Kind { kNumbers, kText, kFiles };

  std::string name;
  /// -1 is any size. Strings have one axis.
  Shape shape;
  Kind kind = Kind::kNumbers;
  DType dtype = DType::kFloat32;
};

/// A request that has been checked. Its stages run in order, on any threads, and then it has an
/// answer in the form that it was asked in.
struct Call {
  std::vector<Stage> stages;
  std::function<Json()> reply;
  std::function<Array(const std::string& name)> output;
};

/// One kind of JSON request, such as "predict".
struct ServiceOperation {
  std::string name;
  std::string summary;
  /// JSON Schemas. A string whose `contentEncoding` is base64 is a file, and may also arrive as a
  /// binary value.
  Json request;
  Json reply;
};

struct ServiceOptions {
  /// Shared by all of a server's models.
  std::shared_ptr<ServiceCache> cache;
  int64_t most_pixels = 0;
};

/// Any number of threads may use one at once, and it outlives its calls.
class Service {
 public:
  virtual ~Service() = default;

  /// An object that starts with `model`, `revision`, `precision` and `task`.
  virtual Json info() const = 0;
  /// Does whatever would make the first call slower than the rest.
  virtual void warm_up(const Cancellation* cancellation) = 0;

  /// The first is "predict".
  virtual const std::vector<ServiceOperation>& operations() const = 0;
  /// Only reads and checks the request, which is quick. Throws InputError, naming the field.
  virtual Call begin(const ServiceOperation& operation, Json request) = 0;

  /// "predict" on arrays. Any input may be absent.
  virtual std::vector<ArraySpec> inputs() const = 0;
  virtual std::vector<ArraySpec> outputs() const = 0;
  /// The inputs fit their specs, and `parameters` is an object.
  virtual Call begin(Arrays inputs, Json parameters) = 0;

  /// Where it runs. Whoever loads it says so.
  std::string device = "cpu";
  std::string provider = "cpu";
};

}  // namespace tapetum
