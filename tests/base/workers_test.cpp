#include "base/workers.h"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <latch>
#include <thread>
#include <vector>

#include "base/files.h"
#include "base/resources.h"
#include "support/errors.h"

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define TAPETUM_THREAD_SANITIZER
#endif
#endif

namespace tapetum::test {
namespace {

using testing::Each;

bool runs_every_task_once(const Workers& workers, int64_t count) {
  std::vector<std::atomic<int>> runs(count);
  workers.for_each(count, [&](int64_t task, int /*seat*/) { ++runs[task]; });
  return std::all_of(runs.begin(), runs.end(), [](const auto& times) { return times == 1; });
}

/// The seats of as many tasks as threads, which end only once all have begun.
std::vector<int> seats_of_overlapping_tasks(const Workers& workers) {
  std::latch together(workers.threads());
  std::vector<int> seats(workers.threads());
  workers.for_each(workers.threads(), [&](int64_t task, int seat) {
    seats[task] = seat;
    together.arrive_and_wait();
  });
  std::sort(seats.begin(), seats.end());
  return seats;
}

TEST(Workers, ChecksTheNumberOfThreads) {
  EXPECT_EQ(Workers().threads(), available_cpus());
  EXPECT_THAT([] { Workers(-1); }, Fails<InputError>("got -1"));
  EXPECT_THAT([] { Workers(1025); }, Fails<InputError>("1 to 1024"));
}

TEST(Workers, RunsEveryTaskOnce) {
  for (const int threads : {1, 2, 5}) {
    for (const int count : {0, 1, 3, 5000})
      EXPECT_TRUE(runs_every_task_once(Workers(threads), count));
  }
}

TEST(Workers, OverlappingTasksHaveDistinctSeats) {
  EXPECT_THAT(seats_of_overlapping_tasks(Workers(4)), testing::ElementsAre(0, 1, 2, 3));
}

TEST(Workers, ASmallShareOfALargePoolKeepsToItsSeats) {
  seats_of_overlapping_tasks(Workers(6));
  std::atomic<bool> taken[2] = {};
  Workers(2).for_each(200, [&](int64_t /*task*/, int seat) {
    ASSERT_LT(seat, 2);
    EXPECT_FALSE(taken[seat].exchange(true));
    std::this_thread::yield();
    taken[seat] = false;
  });
}

TEST(Workers, RangesCoverEverythingOnce) {
  for (const int grain : {0, 7, 100, 1000}) {
    std::vector<int> runs(100);
    Workers(3).for_ranges(100, grain, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) ++runs.at(i);
    });
    EXPECT_THAT(runs, Each(1));
  }
}

TEST(Workers, AnExceptionStopsTheRestAndReachesTheCaller) {
  for (const int threads : {1, 4}) {
    std::atomic<int> begun = 0;
    const auto run = [&] {
      Workers(threads).for_each(1000, [&](int64_t /*task*/, int /*seat*/) {
        ++begun;
        fail<InferenceError>("broken");
      });
    };
    EXPECT_THAT(run, Fails<InferenceError>("broken"));
    EXPECT_LE(begun, threads);
    EXPECT_TRUE(runs_every_task_once(Workers(threads), 100));
  }
}

TEST(Workers, CancellationStopsBetweenTasks) {
  for (const int threads : {1, 4}) {
    Cancellation cancellation;
    std::atomic<int> begun = 0;
    const auto cancel = [&](int64_t /*task*/, int /*seat*/) {
      ++begun;
      cancellation.request();
    };
    EXPECT_THROW(Workers(threads).cancelled_by(&cancellation).for_each(1000, cancel), Cancelled);
    EXPECT_LE(begun, threads);
  }
}

TEST(Workers, ServesConcurrentCallersSomeUrgent) {
  std::vector<std::jthread> callers;
  for (const Workers& workers :
       {Workers(3), Workers(2).urgent(), Workers(4), Workers(3).urgent()}) {
    callers.emplace_back([workers] {
      for (int round = 0; round < 50; ++round) EXPECT_TRUE(runs_every_task_once(workers, 200));
    });
  }
}

TEST(Workers, TasksMayUseTheWorkersThemselves) {
  const Workers workers(3);
  std::atomic<int> complete = 0;
  workers.for_each(12, [&](int64_t /*task*/, int /*seat*/) {
    complete += runs_every_task_once(workers, 100) ? 1 : 0;
  });
  EXPECT_EQ(complete, 12);
}

TEST(Workers, IdleThreadsFallAsleep) {
  seats_of_overlapping_tasks(Workers(3));
  const auto running_threads = [] {
    int count = 0;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
      count += read_file(task.path() / "status", 1 << 20).find("State:\tR") != std::string::npos;
    }
    return count;
  };
  // This thread is running; one that polls for work would be too, however long we waited.
  for (int tries = 0; tries < 3000 && running_threads() > 1; ++tries) usleep(10'000);
  EXPECT_LE(running_threads(), 1);
}

TEST(Workers, AForkedChildGetsThreadsOfItsOwn) {
#if defined(TAPETUM_THREAD_SANITIZER) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "ThreadSanitizer does not support starting threads after fork";
#endif
  const Workers workers(3);
  const std::vector<int> seats = seats_of_overlapping_tasks(workers);
  const pid_t child = fork();
  ASSERT_NE(child, -1);
  if (child == 0) {
    alarm(60);  // Without threads the tasks would wait for one another for ever.
    _exit(seats_of_overlapping_tasks(workers) == seats ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace tapetum::test
