#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "models/bevformer/detections.h"
#include "models/bevformer/histories.h"
#include "models/bevformer/networks.h"

namespace tapetum::bevformer {

/// 3D boxes from six cameras, with a history for each stream. Any number of threads may use it at
/// once: they prepare their frames side by side, and the networks take one frame at a time.
///
/// A call is `arrive`, `submit` and `finish`. Frames of one stream run in the order of `arrive`.
class Detector {
 public:
  /// A frame's place in the order. Dropping it gives the place up.
  struct Ticket;

  Detector(std::shared_ptr<const Networks> networks, const StreamLimits& limits);
  /// Networks that can predict. Throws ModelError if the model is no BEVFormer.
  static std::shared_ptr<const Networks> load(ModelSource& source);

  const Networks& networks() const { return *networks_; }
  /// The model's own part of `info`.
  Json facts() const;

  /// Later frames wait until this one is submitted or dropped, so do either soon.
  std::shared_ptr<Ticket> arrive();
  void submit(Ticket& ticket, Frame frame);
  /// Decodes and resizes ahead of `finish`, which otherwise does it. Throws InputError.
  void prepare(Ticket& ticket);
  /// Runs any earlier frames of the stream that are still waiting, and then this one, so that no
  /// thread ever waits for another to be scheduled. A frame that fails leaves the history alone;
  /// one that is cancelled keeps its place.
  Detections finish(Ticket& ticket, const Cancellation* cancellation);

  /// All three steps.
  Detections detect(Frame frame, const Cancellation* cancellation = nullptr);
  /// Runs each network once, and touches no history.
  void warm_up(const Cancellation* cancellation);

 private:
  struct KnownRig {
    PerCamera<Projection> projections;
    std::shared_ptr<const Visibility> visibility;
  };

  std::shared_ptr<const Visibility> visibility_for(const Rig& rig);
  std::unique_lock<std::timed_mutex> take_networks(const Cancellation* cancellation);
  std::shared_ptr<Ticket> next_before(const Ticket& ticket, const Cancellation* cancellation);
  void run(Ticket& ticket, const Cancellation* cancellation);
  void infer(Ticket& ticket, const Cancellation* cancellation);

  std::shared_ptr<const Networks> networks_;
  StreamLimits limits_;
  Workers workers_;

  /// Guards the line and the rigs, briefly.
  std::mutex mutex_;
  std::list<std::weak_ptr<Ticket>> line_;
  /// The latest first.
  std::list<KnownRig> rigs_;

  /// Guards the networks and the histories.
  std::timed_mutex running_;
  Histories histories_;
};

}  // namespace tapetum::bevformer
