#include "models/bevformer/detector.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/stopwatch.h"
#include "base/text.h"
#include "media/decode.h"
#include "models/bevformer/family.h"
#include "models/bevformer/network/graphs.h"
#include "models/bevformer/pixels.h"
#include "models/bevformer/review.h"

namespace tapetum::bevformer {
namespace {

constexpr size_t kKnownRigs = 8;
/// How often a waiting call looks at its cancellation.
constexpr std::chrono::milliseconds kPatience(5);

}  // namespace

struct Detector::Ticket {
  /// After a fork, the thread that would have seen to this ticket is gone.
  const pid_t process = getpid();
  std::atomic<bool> submitted = false;
  std::atomic<bool> done = false;
  /// Fixed once it is submitted.
  std::optional<std::string> stream;

  std::mutex preparing;
  /// Of the configuration's `camera_size`.
  PerCamera<std::shared_ptr<const Image>> resized;
  /// Null until it is prepared.
  std::shared_ptr<const Visibility> visibility;

  Detections result;
  std::exception_ptr failure;
};

Detector::Detector(std::shared_ptr<const Networks> networks, const StreamLimits& limits)
    : networks_(std::move(networks)),
      limits_(limits),
      workers_(networks_->threads()),
      histories_(limits) {
  limits.check();
}

std::shared_ptr<const Networks> Detector::load(ModelSource& source) {
  if (source.options().random_weights) {
    fail<InputError>("random weights are for timing a model, and cannot find objects");
  }
  if (!family().loads(source)) {
    fail<ModelError>("{} is a model of type {}, not BEVFormer", quote(source.repository().name()),
                     quote(source.model_type()));
  }
  return std::make_shared<const Networks>(source);
}

Json Detector::facts() const {
  Json facts = describe_config(networks_->config());
  facts["max_streams"] = limits_.max_streams;
  facts["max_gap_s"] = limits_.max_gap_s;
  return facts;
}

std::shared_ptr<Detector::Ticket> Detector::arrive() {
  auto ticket = std::make_shared<Ticket>();
  const std::lock_guard lock(mutex_);
  line_.remove_if([](const std::weak_ptr<Ticket>& place) { return place.expired(); });
  line_.push_back(ticket);
  return ticket;
}

void Detector::submit(Ticket& ticket, Frame frame) {
  if (frame.stream) ticket.stream = frame.stream->id;
  ticket.result = {networks_->identity(), std::move(frame)};
  ticket.result.warnings = calibration_warnings(ticket.result.frame, networks_->config());
  ticket.submitted = true;
}

std::shared_ptr<const Visibility> Detector::visibility_for(const Rig& rig) {
  const PerCamera<Projection> projections = rig.network_projections(networks_->config());
  std::unique_lock lock(mutex_);
  const auto known = std::ranges::find(rigs_, projections, &KnownRig::projections);
  if (known != rigs_.end()) {
    rigs_.splice(rigs_.begin(), rigs_, known);
    return known->visibility;
  }
  lock.unlock();
  auto found =
      std::make_shared<const Visibility>(find_visibility(projections, networks_->config()));
  networks_->check_capacity(*found);
  lock.lock();
  rigs_.push_front({projections, found});
  if (rigs_.size() > kKnownRigs) rigs_.pop_back();
  return found;
}

void Detector::prepare(Ticket& ticket) {
  const std::lock_guard lock(ticket.preparing);
  if (ticket.visibility) return;
  const Stopwatch watch;
  Frame& frame = ticket.result.frame;
  const Size size = networks_->config().camera_size;
  workers_.for_each(kCameras, [&](int64_t camera, int /*seat*/) {
    CameraImage& image = frame.images[camera];
    if (!image.pixels) {
      const std::string field = fmt::format("images.{}", kCameraNames[camera]);
      image = {.pixels = std::make_shared<const Image>(decode_image(image.file, field))};
    }
    ticket.resized[camera] =
        image.pixels->size() == size
            ? image.pixels
            : std::make_shared<const Image>(resize_as_opencv(*image.pixels, size, Workers(1)));
  });
  ticket.visibility = visibility_for(frame.rig);
  ticket.result.timing.preprocess = watch.elapsed_ms();
}

std::unique_lock<std::timed_mutex> Detector::take_networks(const Cancellation* cancellation) {
  std::unique_lock lock(running_, std::defer_lock);
  // Clang 14's ThreadSanitizer cannot see a lock that is taken by the steady clock.
  while (!lock.try_lock_until(std::chrono::system_clock::now() + kPatience)) {
    throw_if_cancelled(cancellation);
  }
  return lock;
}

/// The earliest unfinished frame of the same stream that came before this one, if there is one.
std::shared_ptr<Detector::Ticket> Detector::next_before(const Ticket& ticket,
                                                        const Cancellation* cancellation) {
  while (ticket.stream) {
    std::shared_ptr<Ticket> other;
    std::unique_lock lock(mutex_);
    for (const std::weak_ptr<Ticket>& place : line_) {
      other = place.lock();
      if (other.get() == &ticket) return nullptr;
      if (!other || other->done || other->process != ticket.process) continue;
      if (!other->submitted) break;
      if (other->stream == ticket.stream) return other;
    }
    // Its caller is still reading it, so it may yet turn out to be of this stream.
    other.reset();
    lock.unlock();
    throw_if_cancelled(cancellation);
    std::this_thread::sleep_for(kPatience);
  }
  return nullptr;
}

Detections Detector::finish(Ticket& ticket, const Cancellation* cancellation) {
  prepare(ticket);
  while (!ticket.done) {
    const std::shared_ptr<Ticket> earlier = next_before(ticket, cancellation);
    const auto lock = take_networks(cancellation);
    run(earlier ? *earlier : ticket, cancellation);
  }
  if (ticket.failure) std::rethrow_exception(ticket.failure);
  return ticket.result;
}

void Detector::run(Ticket& ticket, const Cancellation* cancellation) {
  if (ticket.done) return;
  try {
    prepare(ticket);
    infer(ticket, cancellation);
  } catch (const Cancelled&) {
    throw;
  } catch (...) {
    ticket.failure = std::current_exception();
  }
  ticket.resized = {};
  ticket.done = true;
}

void Detector::infer(Ticket& ticket, const Cancellation* cancellation) {
  Detections& result = ticket.result;
  const Frame& frame = result.frame;
  const Config& config = networks_->config();
  FrameTiming timing = result.timing;
  Stopwatch watch;
  const History* const history = frame.stream ? histories_.before(*frame.stream) : nullptr;
  const Motion motion = find_motion(frame.stream ? frame.stream->world_from_ego : Pose(),
                                    history != nullptr ? &history->step.world_from_ego : nullptr,
                                    frame.dynamics, frame.layout, config);
  std::vector<Tensor> features;
  for (const auto& image : ticket.resized) {
    const Tensor pixels = network_pixels(*image, config, workers_);
    timing.preprocess += watch.lap_ms();
    features.push_back(networks_->encode(pixels, cancellation));
    timing.device_run += watch.lap_ms();
  }
  const std::vector<Tensor> outputs =
      networks_->detect(std::move(features), *ticket.visibility, motion,
                        history != nullptr ? history->bev : Tensor(), cancellation);
  timing.device_run += watch.lap_ms();
  result.logits = outputs[kLogits].clone();
  result.codes = outputs[kBoxes].clone();
  timing.device = timing.device_run + watch.lap_ms();
  result.objects = choose_objects(result.logits, result.codes, frame.boxes);
  result.fresh = history == nullptr;
  if (frame.stream) histories_.remember({*frame.stream, outputs[kBev]});
  timing.postprocess = watch.lap_ms();
  result.timing = timing;
}

Detections Detector::detect(Frame frame, const Cancellation* cancellation) {
  const std::shared_ptr<Ticket> ticket = arrive();
  submit(*ticket, std::move(frame));
  return finish(*ticket, cancellation);
}

void Detector::warm_up(const Cancellation* cancellation) {
  const auto lock = take_networks(cancellation);
  for (const Component& component : networks_->components()) {
    component.session.run(component.sample_inputs, {.cancellation = cancellation});
  }
}

}  // namespace tapetum::bevformer
