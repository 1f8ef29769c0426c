#pragma once

#include "server/exchange.h"

/// The Open Inference Protocol's metadata and inference, with Triton's binary tensors.
namespace tapetum::server {

/// Every model has this one.
inline constexpr std::string_view kModelVersion = "1";

void answer_server_metadata(Exchange& exchange);
void answer_model_metadata(Exchange& exchange);
void answer_infer(Exchange& exchange);

}  // namespace tapetum::server
