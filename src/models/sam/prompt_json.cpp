#include <algorithm>
#include <array>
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

/// Sets `flag` in each of `items`, which were read from the field `labelled`.
template <class Item>
void read_labels(const Json& list, std::string_view field, std::string_view labelled,
                 std::vector<Item>& items, bool Item::*flag) {
  expect(list.is_array(), field, "a list of 1 and 0", list);
  if (list.size() != items.size()) {
    fail<InputError>("{} has {} entries but {} has {}; give one label for each", field, list.size(),
                     labelled, items.size());
  }
  for (size_t i = 0; i < items.size(); ++i) {
    items[i].*flag = list[i] == 1;
    expect(items[i].*flag || list[i] == 0, fmt::format("each of {}", field),
           "1 (object) or 0 (background)", list[i]);
  }
}

Box read_box(const Json& list, std::string_view field = "box") {
  const std::vector<float> sides = read_numbers(list, 4, field, "[x0, y0, x1, y1]");
  return {sides[0], sides[1], sides[2], sides[3]};
}

Json box_json(const Box& box) {
  return shortest_decimals(std::array{box.x0, box.y0, box.x1, box.y1});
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

/// Null if it is absent or null.
const Json* member(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

std::optional<Phrase> read_phrase(const Json& object) {
  Phrase phrase;
  if (const Json* text = member(object, "text")) {
    expect(text->is_string(), "text", "a string", *text);
    phrase.text = text->get<std::string>();
  }
  if (const Json* boxes = member(object, "example_boxes")) {
    expect(boxes->is_array(), "example_boxes", "a list of [x0, y0, x1, y1]", *boxes);
    for (const Json& box : *boxes)
      phrase.examples.push_back({read_box(box, "each of example_boxes")});
  }
  if (const Json* labels = member(object, "example_labels")) {
    read_labels(*labels, "example_labels", "example_boxes", phrase.examples, &Example::positive);
  }
  if (const Json* threshold = member(object, "threshold")) {
    expect(threshold->is_number(), "threshold", "a number", *threshold);
    check_fraction("threshold", threshold->get<double>());
    phrase.threshold = threshold->get<float>();
  }
  return phrase == Phrase{} ? std::nullopt : std::optional(phrase);
}

Prompt read_prompt(const Json& object) {
  if (object.is_string()) return {.phrase = Phrase{object.get<std::string>()}};
  expect(object.is_object(), "it", fmt::format("an object such as {}, or text", kExample), object);
  constexpr std::array<std::string_view, 8> kKeys = {"points",         "labels",   "box",
                                                     "mask_input",     "text",     "example_boxes",
                                                     "example_labels", "threshold"};
  for (const auto& item : object.items()) {
    if (std::count(kKeys.begin(), kKeys.end(), item.key()) == 0) {
      fail<InputError>(
          "unknown key {}; the keys are points, labels, box and mask_input, or text, "
          "example_boxes, example_labels and threshold",
          quote(item.key()));
    }
  }
  Prompt prompt{.phrase = read_phrase(object)};
  if (const Json* points = member(object, "points")) prompt.points = read_points(*points);
  if (const Json* labels = member(object, "labels")) {
    read_labels(*labels, "labels", "points", prompt.points, &Click::foreground);
  }
  if (const Json* box = member(object, "box")) prompt.box = read_box(*box);
  if (const Json* logits = member(object, "mask_input")) prompt.mask_input = read_logits(*logits);
  return prompt;
}

Json phrase_json(const Phrase& phrase) {
  if (phrase.text && phrase.examples.empty() && !phrase.threshold) return *phrase.text;
  Json object = Json::object();
  if (phrase.text) object["text"] = *phrase.text;
  for (const auto& [box, positive] : phrase.examples) {
    object["example_boxes"].push_back(box_json(box));
    object["example_labels"].push_back(positive ? 1 : 0);
  }
  if (phrase.threshold) object["threshold"] = shortest_decimal(*phrase.threshold);
  return object;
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

Prompt prompt_from_json(const Json& item) { return read_prompt(item); }

Json to_json(const Prompt& prompt) {
  if (prompt.phrase) return phrase_json(*prompt.phrase);
  Json object = Json::object();
  for (const Click& point : prompt.points) {
    object["points"].push_back(shortest_decimals(std::array{point.x, point.y}));
    object["labels"].push_back(point.foreground ? 1 : 0);
  }
  if (prompt.box) object["box"] = box_json(*prompt.box);
  return object;
}

}  // namespace tapetum
