#include "server/status.h"

#include <unistd.h>

#include <fstream>

#include "base/version.h"

namespace tapetum::server {
namespace {

bool is_ready(const Site& site) { return site.loaded && !site.draining; }

uint64_t resident_bytes() {
  uint64_t mapped = 0;
  uint64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

std::string lone_metric(std::string_view name, std::string_view help, uint64_t value) {
  return metric_heading(name, name.ends_with("_total") ? "counter" : "gauge", help) +
         fmt::format("{} {}\n", name, value);
}

}  // namespace

void answer_live(Exchange& exchange) { exchange.response = json_response({{"live", true}}); }

void answer_health(Exchange& exchange) {
  const Site& site = exchange.site;
  const std::string_view status = site.draining ? "draining" : site.loaded ? "ok" : "loading";
  exchange.response = json_response({{"status", status}}, status == "ok" ? 200 : 503);
}

void answer_ready(Exchange& exchange) {
  const bool ready = is_ready(exchange.site);
  exchange.response = json_response({{"ready", ready}}, ready ? 200 : 503);
}

void answer_model_ready(Exchange& exchange) {
  const bool ready = is_ready(exchange.site);
  exchange.response =
      json_response({{"name", exchange.model->name}, {"ready", ready}}, ready ? 200 : 503);
}

void answer_model_list(Exchange& exchange) {
  Json list = {{"object", "list"}};
  for (const ServedModel& model : exchange.site.models) {
    list["data"].push_back({{"id", model.name}, {"object", "model"}});
  }
  exchange.response = json_response(list);
}

void answer_info(Exchange& exchange) {
  const Settings& settings = exchange.site.settings;
  Json info = exchange.service().info();
  info["device"] = exchange.service().device;
  info["ep"] = exchange.service().provider;
  info["name"] = exchange.model->name;
  info["tapetum_version"] = version();
  info["limits"] = {{"max_body_bytes", settings.most_body_bytes},
                    {"max_pixels", settings.most_pixels}};
  exchange.response = json_response(info);
}

void answer_metrics(Exchange& exchange) {
  const Site& site = exchange.site;
  std::string text = site.metrics.text();
  text += metric_heading("tapetum_queue_depth", "gauge", "Requests that wait in each queue.");
  const auto depths = site.scheduler.depths();
  for (size_t i = 0; i < depths.size(); ++i) {
    text += fmt::format("tapetum_queue_depth{{queue=\"{}\"}} {}\n", Scheduler::kQueueNames[i],
                        depths[i]);
  }
  const ServiceCache::Usage cache = site.cache->usage();
  text += lone_metric("tapetum_cache_bytes", "Memory that the cache holds.", cache.bytes);
  text += lone_metric("tapetum_cache_entries", "Values in the cache.", cache.entries);
  text += lone_metric("tapetum_cache_hits_total", "Inputs found in the cache.", cache.hits);
  text += lone_metric("tapetum_cache_misses_total", "Inputs not found there.", cache.misses);
  text += lone_metric("tapetum_ready", "1 if the server is ready.", is_ready(site) ? 1 : 0);
  text += lone_metric("process_resident_memory_bytes", "Resident memory.", resident_bytes());
  exchange.response = {200, {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}, text};
}

}  // namespace tapetum::server
