#pragma once

#include "server/exchange.h"

namespace tapetum::server {

/// The web page at /, and its other files at /web/NAME.
void answer_page(Exchange& exchange);

}  // namespace tapetum::server
