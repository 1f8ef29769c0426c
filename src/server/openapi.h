#pragma once

#include <string>

#include "server/exchange.h"

namespace tapetum::server {

/// One of the schemas in openapi.json, so that requests are checked by what clients are told.
const Json& api_schema(const std::string& name);

/// That file, completed with the models that are served and their operations.
void answer_openapi(Exchange& exchange);

}  // namespace tapetum::server
