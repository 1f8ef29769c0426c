#include "base/workers.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/arithmetic.h"
#include "base/resources.h"

namespace tapetum {
namespace {

/// One call of for_each. It lives on the caller's stack, and the caller works on it too.
struct Job {
  FunctionRef<void(int64_t, int)> body;
  int64_t count;
  bool urgent;
  const Cancellation* cancellation;
  std::vector<int> free_seats;  // Guarded by the pool's mutex.
  std::atomic<int64_t> next = 0;
  std::atomic<int> helpers = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;

  bool has_tasks() const { return next.load(std::memory_order_relaxed) < count; }

  bool run_one(int seat) {
    const int64_t task = next.fetch_add(1, std::memory_order_relaxed);
    if (task >= count) return false;
    try {
      throw_if_cancelled(cancellation);
      body(task, seat);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
      next.store(count, std::memory_order_relaxed);
    }
    return true;
  }
};

/// Polls for as long as the gap between two operators of one run. False if it should sleep instead.
template <class Condition>
bool spin_until(Condition&& done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
  while (!done()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

class Pool {
 public:
  /// Never destroyed: its threads sleep until the process ends.
  static Pool& instance() {
    static Pool* pool = [] {
      // A forked child has none of the threads, and may have inherited a locked mutex.
      pthread_atfork(nullptr, nullptr, [] { new (&instance()) Pool; });
      return new Pool;
    }();
    return *pool;
  }

  void run(Job& job) {
    {
      const std::lock_guard lock(mutex_);
      grow_to(job.free_seats.size());
      jobs_.insert(job.urgent ? jobs_.begin() : jobs_.end(), &job);
      if (job.urgent) ++urgent_arrivals_;
      ++arrivals_;
    }
    job_arrived_.notify_all();
    while (job.run_one(0)) {
    }
    std::unique_lock lock(mutex_);
    std::erase(jobs_, &job);
    lock.unlock();
    const auto finished = [&] { return job.helpers.load() == 0; };
    if (spin_until(finished)) return;
    lock.lock();
    helper_left_.wait(lock, finished);
  }

 private:
  void grow_to(size_t threads) {
    if (threads_ >= threads) return;
    // Signals belong to the application's own threads.
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    try {
      for (; threads_ < threads; ++threads_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      // The system allows no more threads; those that exist do the work.
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      const auto found = std::find_if(jobs_.begin(), jobs_.end(), [](const Job* job) {
        return job->has_tasks() && !job->free_seats.empty();
      });
      if (found == jobs_.end()) {
        wait_for_job(lock);
      } else {
        help(**found, lock);
      }
    }
  }

  void wait_for_job(std::unique_lock<std::mutex>& lock) {
    const auto arrived = [this, seen = arrivals_.load()] { return arrivals_.load() != seen; };
    lock.unlock();
    spin_until(arrived);
    lock.lock();
    job_arrived_.wait(lock, arrived);
  }

  void help(Job& job, std::unique_lock<std::mutex>& lock) {
    const int seat = job.free_seats.back();
    job.free_seats.pop_back();
    ++job.helpers;
    const uint64_t urgent_seen = urgent_arrivals_.load();
    lock.unlock();
    while (job.run_one(seat) && urgent_arrivals_.load(std::memory_order_relaxed) == urgent_seen) {
    }
    lock.lock();
    job.free_seats.push_back(seat);
    // The caller may destroy the job as soon as this reaches zero.
    if (--job.helpers == 0) helper_left_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable job_arrived_;
  std::condition_variable helper_left_;
  std::vector<Job*> jobs_;
  size_t threads_ = 0;
  std::atomic<uint64_t> arrivals_ = 0;
  std::atomic<uint64_t> urgent_arrivals_ = 0;
};

}  // namespace

Workers::Workers(int threads)
    : threads_(threads == 0 ? std::min(available_cpus(), kMostThreads) : threads) {
  if (threads_ < 1 || threads_ > kMostThreads) {
    fail<InputError>("threads must be 1 to {}, or 0 for every CPU; got {}", kMostThreads, threads);
  }
}

Workers Workers::cancelled_by(const Cancellation* cancellation) const {
  Workers share = *this;
  share.cancellation_ = cancellation;
  return share;
}

Workers Workers::urgent() const {
  Workers share = *this;
  share.urgent_ = true;
  return share;
}

void Workers::for_each(int64_t count, FunctionRef<void(int64_t, int)> body) const {
  if (threads_ == 1 || count <= 1) {
    for (int64_t task = 0; task < count; ++task) {
      throw_if_cancelled(cancellation_);
      body(task, 0);
    }
    return;
  }
  Job job{body, count, urgent_, cancellation_};
  for (int seat = std::min<int64_t>(threads_, count) - 1; seat > 0; --seat) {
    job.free_seats.push_back(seat);
  }
  Pool::instance().run(job);
  if (job.failure) std::rethrow_exception(job.failure);
}

void Workers::for_ranges(int64_t count, int64_t grain,
                         FunctionRef<void(int64_t, int64_t)> body) const {
  grain = std::max<int64_t>(grain, 1);
  for_each(ceil_div(count, grain), [&](int64_t task, int /*seat*/) {
    body(task * grain, std::min(count, (task + 1) * grain));
  });
}

}  // namespace tapetum
