#pragma once

#include <array>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/stopwatch.h"
#include "models/common/service.h"

namespace tapetum::server {

/// One request's work.
struct Job {
  struct Span {
    std::string_view stage;
    double ms;
  };

  /// Those still to run. A running stage may add more.
  std::deque<Stage> stages;
  std::shared_ptr<Cancellation> cancellation;
  /// Called once, with what stopped the job or with null. Must not throw.
  std::function<void(const std::exception_ptr& failure)> done;

  /// What the stages took, and the waits between them.
  std::vector<Span> spans;
  double waited_ms = 0;
  Stopwatch since_last_stage;
  /// After slow work, a full queue no longer turns the job away.
  bool invested = false;
};

/// Bounded queues, each with its own threads, so that a click waits only for other clicks.
/// The bulk queue has two: one prepares the next call while the other runs a network, and no more
/// decoded inputs than that are ever held.
class Scheduler {
 public:
  /// In Pace's order. Exclusive stages wait in the last.
  static constexpr std::array kQueueNames = {"interactive", "intake", "fetch", "bulk"};
  using Counts = std::array<size_t, kQueueNames.size()>;

  explicit Scheduler(int most_queued);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  /// A job that finds its queue full fails with a Refusal, and a cancelled one with Cancelled.
  void submit(const std::shared_ptr<Job>& job);

  void wait_until_idle();

  /// How many jobs wait, in the order of kQueueNames.
  Counts depths() const;

 private:
  struct Queue {
    std::deque<std::shared_ptr<Job>> jobs;
    std::condition_variable changed;
  };
  class Turn;

  Queue& queue_for(const Job& job);
  void enqueue(const std::shared_ptr<Job>& job);
  void serve(Queue& queue);
  void advance(const std::shared_ptr<Job>& job, const Queue& queue);
  void run_stage(Job& job);
  void finish(Job& job, const std::exception_ptr& failure);

  size_t most_queued_;
  mutable std::mutex mutex_;
  std::array<Queue, kQueueNames.size()> queues_;
  size_t unfinished_ = 0;
  std::condition_variable idle_;
  bool stopping_ = false;
  /// Exclusive stages run in the order of their tickets.
  uint64_t next_ticket_ = 0;
  uint64_t running_ticket_ = 0;
  std::condition_variable turn_passed_;
  std::vector<std::thread> threads_;
};

}  // namespace tapetum::server
