#pragma once

#include <string_view>

#include "server/exchange.h"

namespace tapetum::server {

/// Each includes those before it.
enum class Needs { kNothing, kKey, kLoadedModels };

struct Route {
  std::string_view method;
  /// A segment in braces stands for any one.
  std::string_view pattern;
  Needs needs;
  /// Sets the response, or adds stages that will.
  void (*answer)(Exchange& exchange);
  /// Whether /models/{model} may stand before the pattern.
  bool per_model = false;

  /// Whatever has a body is read on the scheduler's threads.
  bool is_queued() const { return method == "POST"; }
};

/// The route of the request's path, or null. Notes it in the exchange, with its model and
/// operation.
const Route* find_route(Exchange& exchange);
/// Throws a Refusal unless that route can answer this request now.
void check_route(Exchange& exchange, const Route* route);

/// Answers a browser that asks whether it may call from another site.
const Route& preflight_route();

}  // namespace tapetum::server
