#pragma once

#include <span>
#include <string>

#include "models/common/model.h"

namespace tapetum::cli {

/// Takes every use of a flag such as -m: either one model's name, or ROLE=PATH for each of its
/// graphs. Throws InputError, naming `flag`, for a mixture or a repeat.
void name_model(std::string_view flag, std::span<const std::string> words, ModelOptions& options);

/// Takes --model-id, once name_model has had its turn. Throws InputError if they disagree.
void name_processing(const std::string& model_id, ModelOptions& options);

}  // namespace tapetum::cli
