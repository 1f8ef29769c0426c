#pragma once

#include <string>
#include <vector>

#include "media/image.h"
#include "models/sam/prompt.h"

namespace tapetum::cli {

/// As they were typed.
struct PromptArguments {
  std::vector<std::string> points;
  std::vector<std::string> boxes;
  std::vector<std::string> texts;
  std::vector<std::string> example_boxes;
  std::string prompts_file;
  std::string mask_input_file;

  bool operator==(const PromptArguments&) const = default;
};

/// Where the masks that are being refined came from.
struct EarlierResult {
  std::string model;
  Size size;
};

struct Prompting {
  std::vector<Prompt> prompts;
  std::optional<EarlierResult> earlier;
};

/// Throws InputError for whatever would be wrong on any image.
Prompting read_prompting(const PromptArguments& arguments);

}  // namespace tapetum::cli
