#pragma once

#include "server/exchange.h"

/// The routes that tell of the server itself. None waits in a queue.
namespace tapetum::server {

void answer_live(Exchange& exchange);
/// These three give 503 until the models are warm, and again while the server drains.
void answer_health(Exchange& exchange);
void answer_ready(Exchange& exchange);
void answer_model_ready(Exchange& exchange);

void answer_model_list(Exchange& exchange);
void answer_info(Exchange& exchange);
void answer_metrics(Exchange& exchange);

}  // namespace tapetum::server
