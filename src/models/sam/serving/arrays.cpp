#include "models/sam/serving/arrays.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace tapetum::sam {
namespace {

using Kind = ArraySpec::Kind;

/// Fills the rows of prompts that have fewer points than the longest.
constexpr int kPaddingLabel = -1;

int64_t count_prompts(const Arrays& inputs) {
  const char* first = nullptr;
  int64_t count = 0;
  for (const char* name : {"points", "boxes", "mask_input"}) {
    const Tensor array = numbers_named(inputs, name);
    if (!array) continue;
    if (first != nullptr && array.dim(0) != count) {
      fail<InputError>("{} has {} prompts along its first axis, but {} has {}", name, array.dim(0),
                       first, count);
    }
    first = name;
    count = array.dim(0);
    if (count > static_cast<int64_t>(kMostPrompts)) {
      fail<InputError>("{} has {} prompts; the limit is {}", name, count, kMostPrompts);
    }
  }
  return count;
}

std::vector<Click> clicks_in_row(const Tensor& points, const Tensor& labels, int64_t row) {
  std::vector<Click> clicks;
  const auto places = points.values<float>();
  for (int64_t i = row * points.dim(1); i < (row + 1) * points.dim(1); ++i) {
    const int label = labels ? labels.values<int32_t>()[i] : 1;
    if (label == kPaddingLabel) continue;
    if (label != 0 && label != 1) {
      fail<InputError>("labels must be 1 (object), 0 (background) or -1 (no point), not {}", label);
    }
    clicks.push_back({places[2 * i], places[2 * i + 1], label == 1});
  }
  return clicks;
}

/// [prompts, instances, ...each]. `write` fills an instance's part, which starts as zeros.
template <class Write>
Tensor stack_instances(const Segmentation& segmentation, DType dtype, const Shape& each,
                       const Write& write) {
  const int64_t most = most_instances(segmentation);
  Shape shape = {std::ssize(segmentation.results), most};
  shape.insert(shape.end(), each.begin(), each.end());
  Tensor stack = Tensor::zeros(dtype, shape);
  const size_t size = element_count(each) * size_of(dtype);
  for (int64_t row = 0; row < shape[0]; ++row) {
    std::byte* next = stack.mutable_bytes() + row * most * size;
    for (const Instance& instance : segmentation.results[row].instances) {
      write(instance, std::exchange(next, next + size));
    }
  }
  return stack;
}

template <class Get>
Tensor per_prompt(const Segmentation& segmentation, const Get& get) {
  std::vector<decltype(get(PromptResult{}))> values;
  values.reserve(segmentation.results.size());
  for (const PromptResult& result : segmentation.results) values.push_back(get(result));
  return Tensor::vector(values);
}

}  // namespace

std::vector<ArraySpec> input_arrays(PromptKinds kinds, int logits_size) {
  std::vector<ArraySpec> specs = {{"image", {1}, Kind::kFiles},
                                  {"pixels", {-1, -1, 3}, Kind::kNumbers, DType::kUInt8},
                                  {"image_id", {1}, Kind::kText},
                                  {"points", {-1, -1, 2}},
                                  {"labels", {-1, -1}, Kind::kNumbers, DType::kInt32}};
  if (kinds.boxes) specs.push_back({"boxes", {-1, 4}});
  if (kinds.masks) specs.push_back({"mask_input", {-1, logits_size, logits_size}});
  if (kinds.phrases) specs.push_back({"text", {-1}, Kind::kText});
  return specs;
}

std::vector<ArraySpec> output_arrays(PromptKinds kinds, int logits_size) {
  std::vector<ArraySpec> specs = {{"masks", {-1, -1, -1, -1}, Kind::kNumbers, DType::kBool},
                                  {"scores", {-1, -1}},
                                  {"box_xyxy", {-1, -1, 4}},
                                  {"logits", {-1, -1, logits_size, logits_size}},
                                  {"image_id", {1}, Kind::kText}};
  if (kinds.phrases) {
    specs.insert(specs.end(), {{"presence", {-1}},
                               {"num_instances", {-1}, Kind::kNumbers, DType::kInt64},
                               {"truncated", {-1}, Kind::kNumbers, DType::kBool},
                               {"warnings", {-1}, Kind::kText}});
  }
  return specs;
}

int64_t most_instances(const Segmentation& segmentation) {
  int64_t most = 0;
  for (const PromptResult& result : segmentation.results) {
    most = std::max(most, std::ssize(result.instances));
  }
  return most;
}

Tensor numbers_named(const Arrays& inputs, const std::string& name) {
  const auto found = inputs.find(name);
  return found == inputs.end() ? Tensor() : std::get<Tensor>(found->second);
}

std::vector<Prompt> prompts_from_arrays(const Arrays& inputs) {
  const Tensor points = numbers_named(inputs, "points");
  const Tensor labels = numbers_named(inputs, "labels");
  const Tensor boxes = numbers_named(inputs, "boxes");
  const Tensor earlier = numbers_named(inputs, "mask_input");
  if (labels && (!points || labels.shape() != Shape{points.dim(0), points.dim(1)})) {
    fail<InputError>("labels has shape {}, which must be the first two sizes of points",
                     to_string(labels.shape()));
  }
  std::vector<Prompt> prompts(count_prompts(inputs));
  for (int64_t row = 0; row < std::ssize(prompts); ++row) {
    Prompt& prompt = prompts[row];
    if (points) prompt.points = clicks_in_row(points, labels, row);
    if (boxes) {
      const float* sides = boxes.data<float>() + 4 * row;
      prompt.box = Box{sides[0], sides[1], sides[2], sides[3]};
    }
    if (earlier) {
      prompt.mask_input = earlier.rows(row, row + 1).reshaped({earlier.dim(1), earlier.dim(2)});
    }
  }
  if (const auto texts = inputs.find("text"); texts != inputs.end()) {
    for (const std::string& text : std::get<std::vector<std::string>>(texts->second)) {
      prompts.push_back({.phrase = Phrase{text}});
    }
  }
  check_prompts(prompts);
  return prompts;
}

Tensor result_array(const Segmentation& segmentation, const std::string& name, int logits_size) {
  if (name == "presence") {
    return per_prompt(segmentation,
                      [](const PromptResult& result) { return result.presence.value_or(1); });
  }
  if (name == "num_instances") {
    return per_prompt(segmentation, [](const PromptResult& result) -> int64_t {
      return std::ssize(result.instances);
    });
  }
  if (name == "truncated") {
    const auto flag = [](const PromptResult& result) -> int64_t {
      return result.truncated ? 1 : 0;
    };
    return per_prompt(segmentation, flag).cast(DType::kBool);
  }
  if (name == "masks") {
    return stack_instances(segmentation, DType::kBool, {segmentation.height, segmentation.width},
                           [](const Instance& instance, std::byte* to) {
                             instance.mask.paint(reinterpret_cast<uint8_t*>(to));
                           });
  }
  if (name == "scores") {
    return stack_instances(segmentation, DType::kFloat32, {},
                           [](const Instance& instance, void* to) {
                             std::memcpy(to, &instance.score, sizeof(float));
                           });
  }
  if (name == "box_xyxy") {
    static_assert(sizeof(Box) == 4 * sizeof(float));
    return stack_instances(
        segmentation, DType::kFloat32, {4},
        [](const Instance& instance, void* to) { std::memcpy(to, &instance.box, sizeof(Box)); });
  }
  return stack_instances(segmentation, DType::kFloat32, {logits_size, logits_size},
                         [](const Instance& instance, void* to) {
                           std::memcpy(to, instance.logits.bytes(), instance.logits.byte_size());
                         });
}

}  // namespace tapetum::sam
