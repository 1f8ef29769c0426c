#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "models/common/decimal.h"
#include "models/sam/prompt.h"

namespace tapetum {
namespace {

constexpr std::string_view kExample =
    R"({"points": [[x, y]], "labels": [1], "box": [x0, y0, x1, y1]})";

void expect(bool holds, std::string_view field, std::string_view form, const Json& value) {
  if (!holds) fail<InputError>("{} must be {}, not {}", field, form, quote(dump_json(value)));
}

/// A list of exactly `count` numbers.
std::vector<float> read_numbers(const Json& list, size_t count, std::string_view field,
                                std::string_view form) {
  expect(list.is_array() && list.size() == count, field, form, list);
  std::vector<float> numbers;
  for (const Json& item : list) {
    expect(item.is_number() && std::abs(item.get<double>()) <= std::numeric_limits<float>::max(),
           field, form, list);
    numbers.push_back(item.get<float>());
  }
  return numbers;
}

std::vector<Click> read_points(const Json& list) {
  expect(list.is_array(), "points", "a list of [x, y]", list);
  std::vector<Click> points;
  for (const Json& item : list) {
    const std::vector<float> pair = read_numbers(item, 2, "each of points", "[x, y]");
    points.push_back({pair[0], pair[1]});
  }
  return points;
}

void read_labels(const Json& list, std::vector<Click>& points) {
  expect(list.is_array(), "labels", "a list of 1 and 0", list);
  if (list.size() != points.size()) {
    fail<InputError>("labels has {} entries but points has {}; give one label for each point",
                     list.size(), points.size());
  }
  for (size_t i = 0; i < points.size(); ++i) {
    points[i].foreground = list[i] == 1;
    expect(points[i].foreground || list[i] == 0, "each of labels", "1 (object) or 0 (background)",
           list[i]);
  }
}

Box read_box(const Json& list) {
  const std::vector<float> sides = read_numbers(list, 4, "box", "[x0, y0, x1, y1]");
  return {sides[0], sides[1], sides[2], sides[3]};
}

Tensor read_logits(const Json& rows) {
  expect(rows.is_array() && !rows.empty(), "mask_input", "an earlier result's logits", rows);
  const size_t columns = rows[0].size();
  std::vector<float> logits;
  for (const Json& row : rows) {
    const std::vector<float> numbers = read_numbers(row, columns, "each row of mask_input",
                                                    "a list of as many numbers as the first");
    logits.insert(logits.end(), numbers.begin(), numbers.end());
  }
  return Tensor::from({static_cast<int64_t>(rows.size()), static_cast<int64_t>(columns)}, logits);
}

Prompt read_prompt(const Json& object) {
  if (object.is_string() || object.contains("text")) {
    fail<InputError>(
        "text prompts need SAM3, which this version does not run; give points or a box");
  }
  expect(object.is_object(), "it", fmt::format("an object such as {}", kExample), object);
  Prompt prompt;
  const Json* labels = nullptr;
  for (const auto& [key, value] : object.items()) {
    if (key != "points" && key != "labels" && key != "box" && key != "mask_input") {
      fail<InputError>("unknown key {}; the keys are points, labels, box and mask_input",
                       quote(key));
    }
    if (value.is_null()) continue;
    if (key == "points") prompt.points = read_points(value);
    if (key == "labels") labels = &value;
    if (key == "box") prompt.box = read_box(value);
    if (key == "mask_input") prompt.mask_input = read_logits(value);
  }
  if (labels != nullptr) read_labels(*labels, prompt.points);
  return prompt;
}

std::vector<Prompt> read_prompts(const Json& list) {
  expect(list.is_array(), "the prompts", fmt::format("a list such as [{}]", kExample), list);
  std::vector<Prompt> prompts;
  for (const Json& item : list) {
    try {
      prompts.push_back(read_prompt(item));
    } catch (const InputError& error) {
      fail<InputError>("prompt {}: {}", prompts.size() + 1, error.what());
    }
  }
  check_prompts(prompts);
  return prompts;
}

}  // namespace

std::vector<Prompt> prompts_from_json(const Json& list, std::string_view source) {
  try {
    return read_prompts(list);
  } catch (const InputError& error) {
    fail<InputError>("{}: {}", source, error.what());
  }
}

Json to_json(const Prompt& prompt) {
  Json object = Json::object();
  for (const Click& point : prompt.points) {
    object["points"].push_back(shortest_decimals(std::array{point.x, point.y}));
    object["labels"].push_back(point.foreground ? 1 : 0);
  }
  if (const auto& box = prompt.box) {
    object["box"] = shortest_decimals(std::array{box->x0, box->y0, box->x1, box->y1});
  }
  return object;
}

}  // namespace tapetum
