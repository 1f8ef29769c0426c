#include <mutex>
#include <nlohmann/json.hpp>

#include "api/access.h"
#include "base/version.h"

namespace tapetum::v1 {

void rethrow_publicly() {
  try {
    throw;
  } catch (const tapetum::InputError& error) {
    throw InputError(error.what());
  } catch (const tapetum::ModelError& error) {
    throw ModelError(error.what());
  } catch (const tapetum::InferenceError& error) {
    throw InferenceError(error.what());
  } catch (const tapetum::Cancelled& error) {
    throw Cancelled(error.what());
  } catch (const tapetum::Error& error) {
    throw Error(error.what());
  }
}

std::string_view version() { return tapetum::version(); }

Cancellation::Cancellation() : flag_(std::make_shared<tapetum::Cancellation>()) {}

void Cancellation::request() const {
  if (flag_) Access::open(*this)->request();
}

tapetum::Cancellation* Access::open(const Cancellation& cancellation) {
  return static_cast<tapetum::Cancellation*>(cancellation.flag_.get());
}

LoadRequest request_for(const std::string& model_id, const LoadOptions& options) {
  return {.model_id = model_id,
          .revision = options.revision,
          .weights_dir = options.weights_dir,
          .graphs = options.graphs,
          .offline = options.offline,
          .precision = options.precision,
          .device = options.device,
          .ep = options.ep,
          .threads = options.threads,
          .observer = {options.on_progress, options.on_warning, Access::open(options.cancellation)},
          .device_options = options.device_options,
          .variant = options.variant};
}

struct Model::State {
  std::mutex mutex;
  /// Each running call holds it too.
  std::shared_ptr<ReadyModel> ready;
};

void Access::adopt(Model& model, std::shared_ptr<ReadyModel> ready) {
  model.state_ = std::make_shared<Model::State>();
  model.state_->ready = std::move(ready);
}

std::shared_ptr<ReadyModel> Access::open(const Model& model) {
  if (model.state_) {
    const std::lock_guard lock(model.state_->mutex);
    if (model.state_->ready) return model.state_->ready;
  }
  throw ClosedError("the model is closed; load it again");
}

void Model::warmup(const Cancellation& cancellation) const try {
  Access::open(*this)->warm_up(Access::open(cancellation));
} catch (...) {
  rethrow_publicly();
}

std::string Model::info() const { return dump_json(Access::open(*this)->info()); }

void Model::close() {
  if (!state_) return;
  const std::lock_guard lock(state_->mutex);
  state_->ready.reset();
}

bool Model::closed() const {
  if (!state_) return true;
  const std::lock_guard lock(state_->mutex);
  return !state_->ready;
}

}  // namespace tapetum::v1
