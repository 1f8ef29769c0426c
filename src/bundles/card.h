#pragma once

#include <string>

#include "bundles/document.h"

namespace tapetum::bundles {

struct Bundle;

/// Refuses what a manifest's `card` may not hold.
void check_card(const Field& card);

/// The bundle's README.md, as the hub shows it.
std::string write_card(const Bundle& bundle);

}  // namespace tapetum::bundles
