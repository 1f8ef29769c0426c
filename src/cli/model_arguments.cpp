#include "cli/model_arguments.h"

#include <filesystem>

#include "base/error.h"
#include "base/text.h"

namespace tapetum::cli {
namespace {

/// A folder such as runs/lr=0.1 is a model's name all the same.
bool names_a_role(const std::string& word) {
  std::error_code ignored;
  const size_t end = word.find_first_of("=/");
  return end != std::string::npos && word[end] == '=' && !std::filesystem::exists(word, ignored);
}

}  // namespace

void name_model(std::string_view flag, std::span<const std::string> words, ModelOptions& options) {
  if (words.size() == 1 && !names_a_role(words.front())) {
    options.model = words.front();
    return;
  }
  for (const std::string& word : words) {
    if (!names_a_role(word)) {
      fail<InputError>("{} is given more than once; name one model, or each graph as ROLE=PATH",
                       flag);
    }
    const size_t equals = word.find('=');
    const std::string role(trim(word.substr(0, equals)));
    const std::string path = word.substr(equals + 1);
    if (role.empty() || path.empty()) {
      fail<InputError>("{} {} must be ROLE=PATH, as in image-encoder=encoder.onnx", flag,
                       quote(word));
    }
    if (!options.graphs.emplace(role, path).second) {
      fail<InputError>("{} names the role {} more than once", flag, quote(role));
    }
  }
}

void name_processing(const std::string& model_id, ModelOptions& options) {
  if (!options.model.empty() && options.model != model_id) {
    fail<InputError>("--model-id goes with -m ROLE=PATH; {} has its own processing",
                     quote(options.model));
  }
  options.model = model_id;
}

}  // namespace tapetum::cli
