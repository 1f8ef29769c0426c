#pragma once

#include <string>
#include <vector>

#include "models/bevformer/frame.h"

namespace tapetum::bevformer {

/// What looks like one of the usual mistakes in a calibration. The network would run all the same,
/// and find little.
std::vector<std::string> calibration_warnings(const Frame& frame, const Config& config);

/// Whether a JSON file is meant as a sample manifest.
bool is_sample(const Json& document);
/// How BEVFormer-small would see a sample, for `inspect`. Throws InputError.
Json describe_sample(const std::filesystem::path& manifest);

}  // namespace tapetum::bevformer
