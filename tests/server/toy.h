#pragma once

#include <gmock/gmock.h>

#include <future>
#include <mutex>
#include <thread>

#include "models/common/request_fields.h"
#include "models/common/service.h"
#include "server/handler.h"

/// A model of a task that the server has never heard of, whose stages a test can hold.
namespace tapetum::test {

/// Polls, since what it waits for happens on other threads. False after a minute.
inline bool eventually(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 60'000; ++tries) {
    if (holds()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

struct ToyState {
  /// While it is shut, networks wait for it or for their cancellation.
  std::atomic<bool> open = true;
  std::atomic<int> decoded = 0;
  std::atomic<int> started = 0;
  std::atomic<int> finished = 0;
};

/// Answers with the request as it was settled, its files as text.
class ToyService final : public Service {
 public:
  explicit ToyService(ToyState& state) : state_(state) {}

  Json info() const override {
    return {{"model", "org/toy"}, {"revision", nullptr}, {"precision", "fp32"}, {"task", "echo"}};
  }

  void warm_up(const Cancellation* /*cancellation*/) override {}
  const std::vector<ServiceOperation>& operations() const override { return operations_; }

  Call begin(const ServiceOperation& operation, Json request) override {
    settle_fields(request, operation.request);
    for (Json& cloud : request["clouds"]) cloud["data"] = file_bytes(cloud["data"], "data");
    if (request.contains("padding"))
      request["note"] = std::string(request["padding"].get<size_t>(), ' ');
    const auto answer = [request] { return request; };
    if (request["quick"] == true) return {{}, answer};
    const auto network = [this, fails = request["fails"] == true](const Cancellation* stop) {
      ++state_.started;
      EXPECT_TRUE(eventually([&] { return state_.open || stop->requested(); }));
      throw_if_cancelled(stop);
      if (fails) fail<InferenceError>("the toy broke");
      ++state_.finished;
    };
    return {{{"decode", Pace::kBulk, [this](const Cancellation*) { ++state_.decoded; }},
             {"network", Pace::kExclusive, network}},
            answer};
  }

  std::vector<ArraySpec> inputs() const override {
    return {{"xyz", {-1, 3}},
            {"rings", {-1}, ArraySpec::Kind::kNumbers, DType::kUInt8},
            {"files", {-1}, ArraySpec::Kind::kFiles}};
  }

  std::vector<ArraySpec> outputs() const override { return inputs(); }

  Call begin(Arrays arrays, Json parameters) override {
    settle_fields(parameters, {{"properties", Json::object()}});
    return {.output = [arrays](const std::string& name) { return arrays.at(name); }};
  }

 private:
  ToyState& state_;
  std::vector<ServiceOperation> operations_ = {{"predict", "Echoes", Json::parse(R"({"properties": {
    "clouds": {"type": "array", "items": {"properties": {
      "data": {"type": "string", "contentEncoding": "base64"}, "fmt": {"type": "string"}}}},
    "note": {"type": "string"}, "scale": {"type": "number", "minimum": 0, "maximum": 9},
    "quick": {"type": "boolean"}, "fails": {"type": "boolean"}, "padding": {"type": "integer"}}})"),
                                                Json::object()}};
};

/// A handler of two toys, "toy" and "other".
class ToyServer : public testing::Test {
 protected:
  using Headers = decltype(server::Request::headers);

  ~ToyServer() override { toy_.open = true; }

  server::Handler& create() {
    const auto load = [this](const ServiceOptions&) { return std::make_unique<ToyService>(toy_); };
    log_.write = [this](std::string_view line) {
      const std::lock_guard lock(mutex_);
      lines_.emplace_back(line);
    };
    return handler_.emplace(settings_,
                            std::vector<server::NamedModel>{{"toy", load}, {"other", load}}, log_);
  }

  server::Handler& handler() {
    if (!handler_) create().load(nullptr);
    return *handler_;
  }

  std::future<server::Response> submit(server::Request request) {
    const auto promise = std::make_shared<std::promise<server::Response>>();
    handler().handle(std::move(request), [promise](server::Response response) {
      promise->set_value(std::move(response));
    });
    return promise->get_future();
  }

  server::Response get(const std::string& target, const Headers& headers = {}) {
    return submit({"GET", target, headers}).get();
  }

  server::Response post(const std::string& target, const std::string& body,
                        const Headers& headers = {}) {
    return submit({"POST", target, headers, body}).get();
  }

  bool has_metric(const std::string& line) {
    return get("/metrics").body.find(line + "\n") != std::string::npos;
  }

  std::vector<std::string> logged() {
    const std::lock_guard lock(mutex_);
    return lines_;
  }

  ToyState toy_;
  server::Settings settings_ = {.port = 0};
  server::Log log_;

 private:
  std::mutex mutex_;
  std::vector<std::string> lines_;
  std::optional<server::Handler> handler_;
};

/// Passes for this status, and a body that has `words` in it.
inline testing::AssertionResult answered(const server::Response& response, int status,
                                         std::string_view words = "") {
  if (response.status == status && response.body.find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << response.status << " " << response.body;
}

}  // namespace tapetum::test
