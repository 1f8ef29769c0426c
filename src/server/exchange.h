#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "models/common/service.h"
#include "server/message.h"
#include "server/metrics.h"
#include "server/scheduler.h"
#include "server/settings.h"

/// What a route has to work with.
namespace tapetum::server {

struct ServedModel {
  std::string name;
  /// Not to be touched until the site is loaded.
  std::unique_ptr<Service> service;
};

/// What all requests share.
struct Site {
  explicit Site(const Settings& chosen)
      : settings(chosen),
        cache(std::make_shared<ServiceCache>(chosen.cache_bytes)),
        scheduler(chosen.most_queued) {}

  const Settings settings;
  const std::shared_ptr<ServiceCache> cache;
  std::vector<ServedModel> models;
  std::atomic<bool> loaded = false;
  std::atomic<bool> draining = false;
  Metrics metrics;
  Scheduler scheduler;
};

/// One request, on its way to a response.
struct Exchange {
  Site& site;
  Request request;

  /// The route's pattern, for metrics.
  std::string route = "unknown";
  /// The one that the path names, or else the first.
  const ServedModel* model = nullptr;
  const ServiceOperation* operation = nullptr;

  Job job;
  Response response;

  Service& service() const { return *model->service; }

  /// Runs the call's stages after those already planned, and then has `respond` make the response.
  void follow(Call call, std::function<Response(const Call& call)> respond) {
    const Pace last = call.stages.empty() ? Pace::kInteractive : call.stages.back().pace;
    for (Stage& stage : std::exchange(call.stages, {})) job.stages.push_back(std::move(stage));
    job.stages.push_back({"reply", last == Pace::kExclusive ? Pace::kBulk : last,
                          [this, call = std::move(call), respond = std::move(respond)](
                              const Cancellation*) { response = respond(call); }});
  }
};

}  // namespace tapetum::server
