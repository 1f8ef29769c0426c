#include "backends/tenstorrent/options.h"

#include <algorithm>
#include <sstream>

#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"

namespace tapetum::tenstorrent {
namespace {

constexpr const char* kBucketsOption = "tenstorrent.buckets";
constexpr const char* kViewCapacityOption = "tenstorrent.view_capacity";

struct CardOption {
  const char* name;
  const char* variable;
  const char* otherwise;
  /// Empty for a number.
  std::vector<std::string> choices;
};

bool is_small_number(const std::string& word) {
  return !word.empty() && word.size() < 6 && word.find_first_not_of("0123456789") == word.npos;
}

}  // namespace

SessionOptions with_buckets(SessionOptions options, const std::vector<Bucket>& buckets) {
  // A line for each shape: the bucket, the input, and the sizes.
  std::string& text = options.device_options[kBucketsOption] = "";
  for (const auto& [bucket, shapes] : buckets) {
    for (const auto& [input, shape] : shapes) {
      text += fmt::format("{} {}", bucket, input);
      for (const int64_t size : shape) text += fmt::format(" {}", size);
      text += '\n';
    }
  }
  return options;
}

std::vector<Bucket> buckets_in(const SessionOptions& options) {
  const auto found = options.device_options.find(kBucketsOption);
  std::istringstream lines(found == options.device_options.end() ? "" : found->second);
  std::vector<Bucket> buckets;
  for (std::string line, bucket, input; std::getline(lines, line);) {
    std::istringstream words(line);
    words >> bucket >> input;
    if (buckets.empty() || buckets.back().name != bucket) buckets.push_back({bucket});
    Shape& shape = buckets.back().shapes[input];
    for (int64_t size = 0; words >> size;) shape.push_back(size);
  }
  return buckets;
}

SessionOptions with_view_capacity(SessionOptions options, int64_t capacity) {
  options.device_options[kViewCapacityOption] = std::to_string(capacity);
  return options;
}

Policy policy_in(const SessionOptions& options, Precision precision) {
  Policy policy = policy_for(precision);
  const auto found = options.device_options.find(kViewCapacityOption);
  if (found != options.device_options.end()) policy.view_capacity = std::stoll(found->second);
  return policy;
}

SessionOptions with_card_variables(SessionOptions options, std::string_view prefix) {
  for (const auto& [name, suffix] :
       {std::pair("dispatch", "DISPATCH"), std::pair("num_command_queues", "NUM_CQS"),
        std::pair("warmup", "WARMUP")}) {
    const auto set = environment(fmt::format("{}_{}", prefix, suffix).c_str());
    if (set) options.device_options.emplace(name, *set);
  }
  return options;
}

std::map<std::string, std::string> card_options(const SessionOptions& options) {
  const std::vector<CardOption> known = {
      {"device_id", "TT_DEVICE_ID", "0", {}},
      {"dispatch", "TT_DISPATCH", "auto", {"eth", "worker", "auto"}},
      {"num_command_queues", "TT_NUM_CQS", "1", {"1", "2"}},
      {"warmup", "TT_WARMUP", "default", {"default", "none"}},
      {"trace", "TT_TRACE", "1", {"0", "1"}}};
  std::map<std::string, std::string> settled;
  for (const auto& [name, variable, otherwise, choices] : known) {
    const auto given = options.device_options.find(name);
    const bool is_given = given != options.device_options.end();
    const std::string text = is_given ? given->second : environment(variable).value_or(otherwise);
    const std::string word = to_lower(trim(text));
    if (choices.empty() ? !is_small_number(word)
                        : std::count(choices.begin(), choices.end(), word) == 0) {
      fail<InputError>("{} must be {}; got {}", is_given ? name : variable,
                       choices.empty() ? "a card's number" : join(choices, " or "), quote(text));
    }
    settled[name] = word;
  }
  for (const auto& [name, value] : options.device_options) {
    if (settled.contains(name) || name == kBucketsOption || name == kViewCapacityOption) continue;
    std::vector<std::string> names;
    names.reserve(known.size());
    for (const CardOption& option : known) names.emplace_back(option.name);
    fail<InputError>("a Tenstorrent card has no option {}; it has {}", quote(name), join(names));
  }
  return settled;
}

}  // namespace tapetum::tenstorrent
