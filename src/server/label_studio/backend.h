#pragma once

#include "server/exchange.h"

/// Label Studio's machine-learning back end, for any model that takes `image` and `prompts`.
namespace tapetum::server::label_studio {

void answer_setup(Exchange& exchange);
/// Turns a labeller's smart key points and rectangle into a brush mask.
void answer_predict(Exchange& exchange);
/// Label Studio reports every annotation, for back ends that learn from them.
void answer_event(Exchange& exchange);

}  // namespace tapetum::server::label_studio
