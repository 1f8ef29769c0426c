#pragma once

#include <functional>
#include <string>

#include "toolchain/annotate/labeller.h"

/// The two ways to get tasks done: in this process, or on a cluster.
namespace tapetum::annotate {

/// A photo's labels as JSON, or else {"error": why it cannot be labelled}.
using Outcome = Json;

struct Workload {
  size_t count = 0;
  /// Throws InputError for a fault of that photo alone.
  std::function<Task(size_t number)> task;
  /// Takes the outcomes one at a time, in any order and on any thread.
  std::function<void(size_t number, const Outcome& outcome)> deliver;
};

/// While the model sees one photo, the next is read and the last is delivered.
void work_here(const Labeller& labeller, const Workload& workload,
               const Cancellation* cancellation);

/// A cluster, which the Python package lends. Everything that crosses is JSON text: each of its
/// processes makes a ClusterWorker from `brief`, and `deliver` takes what that returns.
struct ClusterJob {
  std::string address;
  /// For each worker; 0 leaves it to the cluster.
  int threads = 0;
  std::string brief;
  std::vector<std::string> tasks;
  std::function<void(size_t number, const std::string& outcome)> deliver;
};

using Cluster = std::function<void(const ClusterJob& job)>;

/// For the whole process. An empty one removes it.
void set_cluster(Cluster cluster);
/// Throws InputError if there is none.
void expect_cluster();

void work_on_cluster(const std::string& address, const ModelOptions& model,
                     const Settings& settings, const Workload& workload);

class ClusterWorker {
 public:
  ClusterWorker(const std::string& brief, int threads);

  std::string label(const std::string& task, const Cancellation* cancellation) const;

 private:
  Labeller labeller_;
};

}  // namespace tapetum::annotate
