#pragma once

#include <span>
#include <string>

#include "base/json.h"
#include "models/sam/segmentation.h"

/// Results as text for people to read.
namespace tapetum::cli {

std::string summarise_segmentation(const std::string& source, const Segmentation& segmentation,
                                   std::span<const std::string> saved_files);

/// For the report of measure_performance().
std::string summarise_performance(const Json& report);

/// A line for each key of any object, and then a table for each list of objects.
std::string summarise_facts(const Json& facts);

}  // namespace tapetum::cli
