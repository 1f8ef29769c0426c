#include "server/handler.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "base/text.h"
#include "runtime/backends.h"
#include "server/label_studio/images.h"
#include "server/routes.h"

namespace tapetum::server {
namespace {

bool is_name_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

/// The client's or its proxy's own, where that is harmless to repeat.
std::string request_id(const Request& request) {
  const std::string_view offered = request.header("x-request-id");
  if (is_plain_name(offered)) return std::string(offered);
  thread_local std::mt19937_64 random(std::random_device{}());
  return fmt::format("{:016x}", random());
}

/// The Open Inference Protocol's clients expect `error` to be a string.
Json error_body(const Request& request, const Refusal& refusal) {
  if (request.path() == "/v2" || request.path().starts_with("/v2/")) {
    return {{"error", refusal.what()}, {"code", refusal.code}};
  }
  return {{"error", {{"code", refusal.code}, {"message", refusal.what()}}}};
}

void check_body_headers(const Request& request) {
  const std::string encoding = to_lower(request.header("content-encoding"));
  if (encoding.empty() || encoding == "identity") return;
  throw Refusal(
      415, "unsupported_encoding",
      fmt::format("Content-Encoding {} is not supported; send the body as it is", quote(encoding)));
}

double to_microsecond(double ms) { return std::round(ms * 1000) / 1000; }

/// Counts the job's stages, and tells the client of them.
void report_stages(Exchange& exchange) {
  Job& job = exchange.job;
  if (job.spans.empty()) return;
  job.spans.push_back({"queue", job.waited_ms});
  std::vector<std::string> timings;
  for (const auto& [stage, ms] : job.spans) {
    exchange.site.metrics.count_stage(exchange.model->name, stage, ms);
    timings.push_back(fmt::format("{};dur={:.3f}", stage, ms));
  }
  exchange.response.headers["Server-Timing"] = join(timings);
}

}  // namespace

bool is_plain_name(std::string_view name) {
  constexpr size_t kLongest = 96;
  return !name.empty() && name.size() <= kLongest && is_name_letter(name.front()) &&
         std::all_of(name.begin(), name.end(),
                     [](char c) { return is_name_letter(c) || c == '.' || c == '_' || c == '-'; });
}

Handler::Handler(const Settings& settings, std::vector<NamedModel> models, Log log)
    : models_(std::move(models)),
      access_(settings),
      log_(std::move(log)),
      site_(std::make_unique<Site>(settings)) {
  label_studio::check_settings(settings);
  if (models_.empty()) fail<InputError>("there is no model to serve");
  for (const NamedModel& model : models_) {
    if (!is_plain_name(model.name)) {
      fail<InputError>("the model name {} must be letters and digits, with any of . _ - inside",
                       quote(model.name));
    }
    for (const ServedModel& earlier : site_->models) {
      if (earlier.name == model.name) fail<InputError>("two models are named {}", model.name);
    }
    site_->models.push_back({model.name});
  }
}

// Jobs conclude through site_, so it must not be on its way out while they run.
Handler::~Handler() { wait_until_idle(); }

void Handler::load(const Cancellation* cancellation) {
  for (size_t i = 0; i < models_.size(); ++i) {
    log_.say(fmt::format("Loading {}", models_[i].name));
    site_->models[i].service = models_[i].load({site_->cache, site_->settings.most_pixels});
    site_->models[i].service->warm_up(cancellation);
  }
  warm_up_devices(cancellation);
  site_->loaded = true;
}

void Handler::begin_drain() { site_->draining = true; }

void Handler::wait_until_idle() { site_->scheduler.wait_until_idle(); }

void Handler::handle(Request request, std::function<void(Response)> reply) {
  const auto exchange = std::make_shared<Exchange>(Exchange{*site_, std::move(request)});
  std::exception_ptr failure;
  try {
    const Route& route = admit(*exchange);
    if (route.is_queued()) {
      const bool small = exchange->request.body.size() <= kSmallBodyBytes;
      const auto read = [&route, &read_exchange = *exchange](const Cancellation*) {
        route.answer(read_exchange);
        std::string().swap(read_exchange.request.body);
      };
      exchange->job.stages.push_back({"read", small ? Pace::kInteractive : Pace::kIntake, read});
    } else {
      route.answer(*exchange);
    }
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  if (exchange->job.stages.empty()) return reply(conclude(*exchange, failure));
  exchange->job.cancellation = exchange->request.cancellation;
  exchange->job.done = [this, exchange, reply = std::move(reply)](const std::exception_ptr& error) {
    reply(conclude(*exchange, error));
  };
  site_->scheduler.submit({exchange, &exchange->job});
}

std::optional<Response> Handler::screen(const Request& head) {
  Exchange exchange{*site_, head};
  try {
    admit(exchange);
    return std::nullopt;
  } catch (const std::exception&) {
    return conclude(exchange, std::current_exception());
  }
}

Response Handler::refuse(const Request& head, const Refusal& refusal) {
  Exchange exchange{*site_, head};
  find_route(exchange);
  return conclude(exchange, std::make_exception_ptr(refusal));
}

bool Handler::is_probe(const Request& head) {
  return head.path() == "/health" || head.path().starts_with("/v2/health/");
}

const Route& Handler::admit(Exchange& exchange) const {
  const Request& request = exchange.request;
  const Route* route = find_route(exchange);
  access_.check_host(request);
  access_.check_origin(request);
  // A browser sends no key with its question.
  if (request.method == "OPTIONS" && access_.is_allowed_cross_origin(request)) {
    return preflight_route();
  }
  if (route == nullptr || route->needs != Needs::kNothing) access_.check_key(request);
  check_route(exchange, route);
  check_body_headers(request);
  if (request.body.size() > site_->settings.most_body_bytes) {
    throw body_too_large(site_->settings.most_body_bytes);
  }
  return *route;
}

Response Handler::conclude(Exchange& exchange, const std::exception_ptr& failure) {
  constexpr size_t kLongestLogged = 200;
  const Request& request = exchange.request;
  Response& response = exchange.response;
  std::optional<Refusal> refusal;
  if (failure) {
    refusal = refusal_for(failure);
    Response error = json_response(error_body(request, *refusal), refusal->status);
    error.headers.merge(response.headers);
    response = std::move(error);
  }
  const std::string id = request_id(request);
  response.headers["X-Request-Id"] = id;
  response.headers["X-Content-Type-Options"] = "nosniff";
  response.headers.emplace("Cache-Control", "no-store");
  if (response.status == 503) response.headers["Retry-After"] = "1";
  if (response.status == 401) response.headers["WWW-Authenticate"] = "Bearer";
  access_.add_cors_headers(request, response);
  report_stages(exchange);

  const double ms = request.age.elapsed_ms();
  site_->metrics.count_request(exchange.route, response.status, ms);
  const bool our_failure = response.status >= 500 && response.status != 503;
  if (our_failure || !log_.only_failures) {
    Json fields = {{"id", id},
                   {"client", request.peer},
                   {"method", request.method.substr(0, kLongestLogged)},
                   {"path", request.path().substr(0, kLongestLogged)},
                   {"status", response.status},
                   {"bytes", response.body.size()},
                   {"ms", to_microsecond(ms)}};
    if (refusal) fields["error"] = refusal->code;
    // Other messages may quote the request, and so a user's data.
    if (refusal && our_failure) fields["message"] = refusal->what();
    log_.record(fields);
  }
  return std::move(response);
}

}  // namespace tapetum::server
