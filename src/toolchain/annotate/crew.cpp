#include "toolchain/annotate/crew.h"

#include <filesystem>
#include <future>
#include <nlohmann/json.hpp>

namespace tapetum::annotate {
namespace {

Cluster lent_cluster;

Outcome refusal(const std::string& reason) { return {{"error", reason}}; }

/// A photo on its way through the steps. Once it has a problem, the rest do nothing.
struct Passage {
  static Passage start(const std::function<Task()>& make_task) {
    Passage passage;
    try {
      passage.task = make_task();
      passage.photo = Labeller::read(passage.task);
    } catch (const InputError& error) {
      passage.problem = error.what();
    }
    return passage;
  }

  void infer(const Labeller& labeller, const Cancellation* cancellation) {
    const Image image = std::move(photo);
    size = image.size();
    if (problem.empty()) findings = labeller.find(task, image, cancellation);
  }

  Outcome outcome() const {
    return problem.empty() ? to_json(Labeller::pack(findings, size)) : refusal(problem);
  }

  Task task;
  Image photo;
  Size size;
  std::vector<Finding> findings;
  std::string problem;
};

/// A worker has another working folder.
std::string absolute_if_local(const std::string& name) {
  std::error_code error;
  return std::filesystem::exists(name, error) ? std::filesystem::absolute(name).native() : name;
}

Json model_brief(const ModelOptions& model) {
  Json graphs = Json::object();
  for (const auto& [role, path] : model.graphs) graphs[role] = absolute_if_local(path);
  return {{"model", absolute_if_local(model.model)},
          {"graphs", std::move(graphs)},
          {"revision", model.revision},
          {"offline", model.offline},
          {"precision", name_of(model.session.precision)},
          {"device", model.session.device},
          {"provider", model.session.provider},
          {"device_options", model.session.device_options}};
}

Labeller labeller_from(const Json& brief, int threads) {
  ModelOptions model;
  brief.at("model").get_to(model.model);
  brief.at("graphs").get_to(model.graphs);
  brief.at("revision").get_to(model.revision);
  brief.at("offline").get_to(model.offline);
  brief.at("device").get_to(model.session.device);
  brief.at("provider").get_to(model.session.provider);
  brief.at("device_options").get_to(model.session.device_options);
  model.session.precision = parse_precision(brief.at("precision").get<std::string>());
  model.session.threads = threads;
  return {model, settings_from_json(brief.at("settings"))};
}

}  // namespace

void work_here(const Labeller& labeller, const Workload& workload,
               const Cancellation* cancellation) {
  const auto start = [&](size_t number) {
    return std::async(std::launch::async, [&workload, number] {
      return Passage::start([&] { return workload.task(number); });
    });
  };
  if (workload.count == 0) return;
  std::future<Passage> reading = start(0);
  std::future<void> delivering;
  for (size_t number = 0; number < workload.count; ++number) {
    throw_if_cancelled(cancellation);
    Passage passage = reading.get();
    if (number + 1 < workload.count) reading = start(number + 1);
    passage.infer(labeller, cancellation);
    if (delivering.valid()) delivering.get();
    delivering = std::async(std::launch::async, [&workload, number, done = std::move(passage)] {
      workload.deliver(number, done.outcome());
    });
  }
  delivering.get();
}

void set_cluster(Cluster cluster) { lent_cluster = std::move(cluster); }

void expect_cluster() {
  if (lent_cluster) return;
  fail<InputError>(
      "--ray needs the Python package's command and Ray; run: pip install 'tapetum[ray]'");
}

void work_on_cluster(const std::string& address, const ModelOptions& model,
                     const Settings& settings, const Workload& workload) {
  Json brief = model_brief(model);
  brief["settings"] = to_json(settings);
  ClusterJob job{address, model.session.threads, dump_json(brief)};
  std::vector<size_t> numbers;
  for (size_t number = 0; number < workload.count; ++number) {
    std::optional<Task> task;
    try {
      task = workload.task(number);
    } catch (const InputError& error) {
      workload.deliver(number, refusal(error.what()));
      continue;
    }
    task->path = std::filesystem::absolute(task->path);
    job.tasks.push_back(dump_json(to_json(*task)));
    numbers.push_back(number);
  }
  job.deliver = [&](size_t place, const std::string& outcome) {
    workload.deliver(numbers.at(place), parse_json(outcome, "a worker's answer"));
  };
  if (!job.tasks.empty()) lent_cluster(job);
}

ClusterWorker::ClusterWorker(const std::string& brief, int threads)
    : labeller_(labeller_from(parse_json(brief, "the brief"), threads)) {}

std::string ClusterWorker::label(const std::string& task, const Cancellation* cancellation) const {
  Passage passage = Passage::start([&] { return task_from_json(parse_json(task, "the task")); });
  passage.infer(labeller_, cancellation);
  return dump_json(passage.outcome());
}

}  // namespace tapetum::annotate
