#include "cli/prompt_arguments.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/numbers.h"

namespace tapetum::cli {
namespace {

float coordinate(double value) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  return static_cast<float>(std::clamp(value, -kLargest, kLargest));
}

Click parse_point(const std::string& text) {
  const std::vector<double> numbers = parse_numbers(text);
  if (numbers.size() != 2 && numbers.size() != 3) {
    fail<InputError>("--point {} must be X,Y or X,Y,LABEL in pixels, as in 220,150.5", quote(text));
  }
  const double label = numbers.size() == 3 ? numbers[2] : 1;
  if (label != 0 && label != 1) {
    fail<InputError>("--point {} has the label {}; use 1 for the object and 0 for the background",
                     quote(text), label);
  }
  return {coordinate(numbers[0]), coordinate(numbers[1]), label == 1};
}

Box box_from(const std::vector<double>& numbers) {
  return {coordinate(numbers[0]), coordinate(numbers[1]), coordinate(numbers[2]),
          coordinate(numbers[3])};
}

Box parse_box(const std::string& text) {
  const std::vector<double> numbers = parse_numbers(text);
  if (numbers.size() != 4) {
    fail<InputError>("--box {} must be LEFT,TOP,RIGHT,BOTTOM in pixels, as in 40,30,400,280",
                     quote(text));
  }
  return box_from(numbers);
}

Example parse_example(const std::string& text) {
  const std::vector<double> numbers = parse_numbers(text);
  const double label = numbers.size() == 5 ? numbers[4] : 1;
  if ((numbers.size() != 4 && numbers.size() != 5) || (label != 0 && label != 1)) {
    fail<InputError>(
        "--example-box {} must be LEFT,TOP,RIGHT,BOTTOM in pixels, and then 0 for a thing to leave "
        "out, as in 40,30,400,280,0",
        quote(text));
  }
  return {box_from(numbers), label == 1};
}

std::vector<Prompt> phrases_from_flags(const PromptArguments& arguments) {
  if (!arguments.example_boxes.empty() && arguments.texts.size() > 1) {
    fail<InputError>(
        "--example-box goes with one --text, but there are {}; say in a --prompts file which "
        "examples go with which text",
        arguments.texts.size());
  }
  std::vector<Prompt> prompts;
  prompts.reserve(arguments.texts.size());
  for (const std::string& text : arguments.texts) prompts.push_back({.phrase = Phrase{text}});
  for (const std::string& box : arguments.example_boxes) {
    if (prompts.empty()) prompts.push_back({.phrase = Phrase{}});
    prompts[0].phrase->examples.push_back(parse_example(box));
  }
  return prompts;
}

std::vector<Prompt> objects_from_flags(const PromptArguments& arguments) {
  if (!arguments.points.empty() && arguments.boxes.size() > 1) {
    fail<InputError>(
        "--point describes one object, but there are {} boxes; give one --box, or say in a "
        "--prompts file which points go with which box",
        arguments.boxes.size());
  }
  std::vector<Prompt> prompts(
      std::max<size_t>(arguments.boxes.size(), arguments.points.empty() ? 0 : 1));
  for (size_t i = 0; i < arguments.boxes.size(); ++i)
    prompts[i].box = parse_box(arguments.boxes[i]);
  for (const std::string& point : arguments.points) prompts[0].points.push_back(parse_point(point));
  return prompts;
}

std::vector<Prompt> read_prompts(const PromptArguments& arguments) {
  std::vector<Prompt> prompts = objects_from_flags(arguments);
  for (Prompt& phrase : phrases_from_flags(arguments)) prompts.push_back(std::move(phrase));
  const std::string& file = arguments.prompts_file;
  if (!prompts.empty() && !file.empty()) {
    fail<InputError>(
        "--prompts cannot be mixed with --point or --box, or with --text; put them all in the "
        "file");
  }
  if (!prompts.empty()) {
    check_prompts(prompts);
    return prompts;
  }
  if (file.empty()) {
    fail<InputError>(
        "say what to segment: --point X,Y, --box X0,Y0,X1,Y1, --text PHRASE, --prompts "
        "FILE.json or --everything");
  }
  return prompts_from_json(read_json_file(file, kMostJsonBytes, kMostPrompts), quote(file));
}

/// Gives each prompt the logits of the best mask that the saved result has in its place.
Prompting refine(const std::vector<Prompt>& prompts, const std::string& file) {
  const Json saved = read_json_file(file);
  const std::string source = "--mask-input " + quote(file);
  Json list = Json::array();
  EarlierResult earlier;
  try {
    earlier = {saved.at("model").get<std::string>(),
               {saved.at("width").get<int>(), saved.at("height").get<int>()}};
    const Json& results = saved.at("results");
    if (results.size() != prompts.size()) {
      fail<InputError>("{} has results for {} objects, but the prompts describe {}; keep the same",
                       source, results.size(), prompts.size());
    }
    for (size_t i = 0; i < prompts.size(); ++i) {
      list.push_back(to_json(prompts[i]));
      list.back()["mask_input"] = results.at(i).at("instances").at(0).at("logits");
    }
  } catch (const Json::exception&) {
    fail<InputError>(
        "{} is not a result with logits; save one with segment --return-logits -o FILE.json",
        source);
  }
  return {prompts_from_json(list, source), earlier};
}

}  // namespace

Prompting read_prompting(const PromptArguments& arguments) {
  std::vector<Prompt> prompts = read_prompts(arguments);
  if (arguments.mask_input_file.empty()) return {std::move(prompts)};
  if (count_phrases(prompts) > 0) {
    fail<InputError>("--mask-input refines an object with points or a box, and not with text");
  }
  return refine(prompts, arguments.mask_input_file);
}

}  // namespace tapetum::cli
