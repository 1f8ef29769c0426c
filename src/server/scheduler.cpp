#include "server/scheduler.h"

#include <algorithm>
#include <optional>

#include "base/resources.h"
#include "server/message.h"

namespace tapetum::server {

/// The right to run an exclusive stage. A mutex would let one thread overtake the other for ever.
class Scheduler::Turn {
 public:
  explicit Turn(Scheduler& scheduler) : scheduler_(scheduler) {
    std::unique_lock lock(scheduler.mutex_);
    const uint64_t ticket = scheduler.next_ticket_++;
    scheduler.turn_passed_.wait(lock, [&] { return scheduler.running_ticket_ == ticket; });
  }

  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  ~Turn() {
    const std::lock_guard lock(scheduler_.mutex_);
    ++scheduler_.running_ticket_;
    scheduler_.turn_passed_.notify_all();
  }

 private:
  Scheduler& scheduler_;
};

Scheduler::Scheduler(int most_queued) : most_queued_(most_queued) {
  // Networks spread over the process's pool, so a few callers keep any machine busy.
  const size_t few = std::clamp(available_cpus() / 4, 2, 8);
  const Counts counts = {few, few, 2, 2};
  for (size_t i = 0; i < queues_.size(); ++i) {
    for (size_t n = 0; n < counts[i]; ++n) threads_.emplace_back([this, i] { serve(queues_[i]); });
  }
}

Scheduler::~Scheduler() {
  wait_until_idle();
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    for (Queue& queue : queues_) queue.changed.notify_all();
  }
  for (std::thread& thread : threads_) thread.join();
}

void Scheduler::submit(const std::shared_ptr<Job>& job) {
  {
    const std::lock_guard lock(mutex_);
    ++unfinished_;
  }
  job->since_last_stage = {};
  enqueue(job);
}

void Scheduler::wait_until_idle() {
  std::unique_lock lock(mutex_);
  idle_.wait(lock, [this] { return unfinished_ == 0; });
}

Scheduler::Counts Scheduler::depths() const {
  const std::lock_guard lock(mutex_);
  Counts depths{};
  for (size_t i = 0; i < depths.size(); ++i) depths[i] = queues_[i].jobs.size();
  return depths;
}

Scheduler::Queue& Scheduler::queue_for(const Job& job) {
  return queues_[static_cast<size_t>(std::min(job.stages.front().pace, Pace::kBulk))];
}

void Scheduler::enqueue(const std::shared_ptr<Job>& job) {
  Queue& queue = queue_for(*job);
  std::vector<std::shared_ptr<Job>> abandoned;
  bool admitted = false;
  {
    const std::lock_guard lock(mutex_);
    // Clients that have left must not hold the places of those that come.
    std::erase_if(queue.jobs, [&](const std::shared_ptr<Job>& waiting) {
      if (!waiting->cancellation->requested()) return false;
      abandoned.push_back(waiting);
      return true;
    });
    admitted = job->invested || queue.jobs.size() < most_queued_;
    if (admitted) queue.jobs.push_back(job);
  }
  queue.changed.notify_one();
  for (const auto& left : abandoned) finish(*left, std::make_exception_ptr(Cancelled()));
  if (admitted) return;
  finish(*job, std::make_exception_ptr(
                   Refusal(503, "queue_full", "too many requests are waiting; try again shortly")));
}

void Scheduler::serve(Queue& queue) {
  while (true) {
    std::unique_lock lock(mutex_);
    queue.changed.wait(lock, [&] { return stopping_ || !queue.jobs.empty(); });
    if (stopping_) return;
    std::shared_ptr<Job> job = std::move(queue.jobs.front());
    queue.jobs.pop_front();
    lock.unlock();
    advance(job, queue);
  }
}

void Scheduler::advance(const std::shared_ptr<Job>& job, const Queue& queue) {
  std::exception_ptr failure;
  try {
    while (!job->stages.empty() && &queue_for(*job) == &queue) run_stage(*job);
  } catch (...) {
    failure = std::current_exception();
  }
  if (failure || job->stages.empty()) return finish(*job, failure);
  enqueue(job);
}

void Scheduler::run_stage(Job& job) {
  const Stage stage = std::move(job.stages.front());
  job.stages.pop_front();
  std::optional<Turn> turn;
  if (stage.pace == Pace::kExclusive && !job.cancellation->requested()) turn.emplace(*this);
  job.waited_ms += job.since_last_stage.lap_ms();
  throw_if_cancelled(job.cancellation.get());
  stage.run(job.cancellation.get());
  job.spans.push_back({stage.name, job.since_last_stage.lap_ms()});
  job.invested = job.invested || stage.pace == Pace::kExclusive;
}

void Scheduler::finish(Job& job, const std::exception_ptr& failure) {
  // Both may own the job, through whatever it works for.
  job.stages.clear();
  std::exchange(job.done, nullptr)(failure);
  const std::lock_guard lock(mutex_);
  if (--unfinished_ == 0) idle_.notify_all();
}

}  // namespace tapetum::server
