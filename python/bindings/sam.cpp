#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <nlohmann/json.hpp>

#include "bindings/arrays.h"
#include "bindings/calls.h"
#include "bindings/held_model.h"
#include "bindings/module.h"
#include "facade/ready_sam.h"
#include "models/sam/drawing.h"
#include "models/sam/everything/records.h"

namespace tapetum::python {
namespace {

struct Features {
  std::shared_ptr<const ImageEmbedding> embedding;
};

using Clicks = nb::ndarray<const float, nb::shape<-1, 3>, nb::c_contig, nb::device::cpu>;
using Corners = nb::ndarray<const float, nb::shape<4>, nb::c_contig, nb::device::cpu>;

/// Each click is x, y and a label.
void make_prompt(Prompt* place, const Clicks& clicks, const std::optional<Corners>& box,
                 const std::optional<AnyArray>& mask_input) {
  Prompt prompt;
  for (size_t i = 0; i < clicks.shape(0); ++i) {
    prompt.points.push_back({clicks(i, 0), clicks(i, 1), clicks(i, 2) != 0});
  }
  if (box) prompt.box = {(*box)(0), (*box)(1), (*box)(2), (*box)(3)};
  if (mask_input) prompt.mask_input = to_tensor(*mask_input).clone();
  new (place) Prompt(std::move(prompt));
}

Features embed_image(const Held<ReadySam>& held, const Image& image) {
  const auto model = held.open_own();
  Features features;
  without_gil([&](const Cancellation* cancellation) {
    features.embedding = model->embed(image, cancellation);
  });
  return features;
}

/// Takes them out of `answer`, as one block.
Tensor take_logits(Segmentation& answer, int64_t count, int64_t side) {
  Tensor stack(DType::kFloat32, {count, side, side});
  std::byte* next = stack.mutable_bytes();
  for (PromptResult& result : answer.results) {
    for (Instance& instance : result.instances) {
      const Tensor logits = std::exchange(instance.logits, {});
      next = std::copy_n(logits.bytes(), logits.byte_size(), next);
    }
  }
  return stack;
}

/// `parameters` is JSON. Holds no dense masks.
Segmentation generate_masks(const Held<ReadySam>& held, const Image& image,
                            const Features* features, std::string_view parameters,
                            double decode_ms) {
  const auto model = held.open_own();
  const auto options = EverythingOptions::from_json(parse_json(parameters, "the parameters"));
  Segmentation answer;
  without_gil([&](const Cancellation* cancellation) {
    answer = model->sam().segment_everything(
        &image, features != nullptr ? features->embedding.get() : nullptr, options, cancellation);
  });
  answer.timing.decode = decode_ms;
  return answer;
}

/// The JSON form without its masks, and then the masks.
nb::tuple unpack_result(const Segmentation& answer) {
  std::string json;
  MaskStack masks;
  without_gil([&](const Cancellation*) {
    masks = stack_masks(answer);
    json = dump_json(to_json(answer, MaskFormat::kNone));
  });
  const Shape shape = {masks.count, answer.height, answer.width};
  return nb::make_tuple(json, to_array(DType::kBool, shape, masks.pixels.get(), masks.pixels));
}

/// Returns the JSON form without its masks, then the masks, and then the logits or None.
nb::tuple segment_image(const Held<ReadySam>& held, const Image& image, const Features* features,
                        const std::vector<Prompt>& prompts, SegmentOptions options,
                        double decode_ms) {
  const auto model = held.open_own();
  std::string json;
  MaskStack masks;
  Tensor logits;
  without_gil([&](const Cancellation* cancellation) {
    options.cancellation = cancellation;
    Segmentation answer = prompts.empty() ? model->nothing_in(image.size())
                          : features != nullptr
                              ? model->sam().segment(*features->embedding, prompts, options)
                              : model->segment(image, prompts, options);
    answer.timing.decode = decode_ms;
    masks = stack_masks(answer);
    if (options.return_logits) logits = take_logits(answer, masks.count, model->logits_size());
    json = dump_json(to_json(answer, MaskFormat::kNone));
  });
  const Shape shape = {masks.count, image.height, image.width};
  return nb::make_tuple(json, to_array(DType::kBool, shape, masks.pixels.get(), masks.pixels),
                        logits ? to_array(logits) : nb::none());
}

/// The engine's form of a result that Python holds, with any changes that its owner has made.
void rebuild_result(Segmentation* place, std::string_view heading, const DenseArray<bool, 3>& masks,
                    const DenseArray<float, 1>& scores, const DenseArray<float, 2>& boxes,
                    const DenseArray<int64_t, 1>& prompt_indices,
                    const std::optional<DenseArray<float, 3>>& logits) {
  const Json facts = parse_json(heading, "the result");
  const Json& timing = facts.at("timing_ms");
  const Size size = checked_size(masks.shape(2), masks.shape(1));
  Segmentation result{.model = {facts.at("model"), facts.at("revision"),
                                parse_precision(facts.at("precision").get<std::string>())},
                      .width = size.width,
                      .height = size.height,
                      .input_size = facts.at("input_size"),
                      .timing = {timing.at("decode"), timing.at("preprocess"), timing.at("forward"),
                                 timing.at("postprocess")}};
  // One at a time, since the generator may give more than a request may hold.
  for (const Json& prompt : facts.at("prompts")) {
    result.results.push_back({prompts_from_json(Json::array({prompt}), "prompts").front()});
  }
  if (!facts.at("threshold").is_null()) result.threshold = facts["threshold"].get<float>();
  result.warnings = facts.at("warnings").get<std::vector<std::string>>();
  for (size_t i = 0; i < result.results.size(); ++i) {
    const auto of_prompt = [&](const char* name) {
      return i < facts.at(name).size() ? facts[name][i] : Json();
    };
    if (const Json presence = of_prompt("presence"); presence.is_number())
      result.results[i].presence = presence.get<float>();
    result.results[i].truncated = of_prompt("truncated") == true;
    if (const Json crop = of_prompt("crop_boxes"); crop.is_array()) {
      const auto [x, y, width, height] = crop.get<std::array<int, 4>>();
      result.results[i].origin = {of_prompt("stability_scores"), {x, y, x + width, y + height}};
    }
  }
  const size_t count = masks.shape(0);
  if (scores.size() != count || prompt_indices.size() != count ||
      (logits && logits->shape(0) != count)) {
    throw InputError("masks, scores, prompt_indices and logits must have the same length");
  }
  for (size_t i = 0; i < count; ++i) {
    if (prompt_indices(i) < 0 || prompt_indices(i) >= std::ssize(result.results)) {
      fail<InputError>("prompt_indices holds {}, which is no prompt's", prompt_indices(i));
    }
    Instance instance{scores(i), {size.width, size.height}};
    std::vector<uint8_t> row(size.width);
    for (int y = 0; y < size.height; ++y) {
      const auto* pixels = reinterpret_cast<const uint8_t*>(&masks(i, y, 0));
      std::transform(pixels, pixels + size.width, row.begin(), [](uint8_t x) { return x != 0; });
      instance.mask.add_row(y, row.data());
    }
    instance.box = bounding_box(instance.mask);
    if (result.results[prompt_indices(i)].prompt.phrase) {
      if (boxes.shape(0) != count || boxes.shape(1) != 4)
        throw InputError("boxes must be [masks, 4]");
      instance.box = {boxes(i, 0), boxes(i, 1), boxes(i, 2), boxes(i, 3)};
    }
    instance.area = area(instance.mask);
    if (logits) {
      const Tensor plane = to_tensor(AnyArray(*logits)).rows(i, i + 1);
      instance.logits = plane.reshaped({plane.dim(1), plane.dim(2)}).clone();
    }
    result.results[prompt_indices(i)].instances.push_back(std::move(instance));
  }
  new (place) Segmentation(std::move(result));
}

std::string json_from(FunctionRef<Json()> make) {
  std::string text;
  without_gil([&](const Cancellation*) { text = dump_json(make()); });
  return text;
}

nb::object draw_result(const Segmentation& result, std::string_view kind, const Image& image) {
  const auto picture = std::make_shared<Image>();
  without_gil(
      [&](const Cancellation*) { *picture = draw(parse_drawing("kind", kind), image, result); });
  Shape shape = {picture->height, picture->width};
  if (picture->channels > 1) shape.push_back(picture->channels);
  return to_array(DType::kUInt8, shape, picture->pixels.data(), picture);
}

}  // namespace

void bind_sam(nb::module_& module) {
  nb::class_<Prompt>(module, "Prompt")
      .def("__init__", make_prompt, nb::arg(), nb::arg().none(), nb::arg().none())
      .def_static("from_json",
                  [](std::string_view text) { return prompt_from_json(parse_json(text, "it")); });
  nb::class_<SegmentOptions>(module, "SegmentOptions")
      .def(nb::init<>())
      .def_rw("candidates", &SegmentOptions::candidates)
      .def_rw("return_logits", &SegmentOptions::return_logits)
      .def_rw("threshold", &SegmentOptions::threshold)
      .def_rw("max_instances", &SegmentOptions::max_instances)
      .def_rw("dedupe_iou", &SegmentOptions::dedupe_iou)
      .def_rw("input_size", &SegmentOptions::input_size);
  module.def("check_prompts", [](const std::vector<Prompt>& prompts, const Image& image) {
    check_prompts(prompts, image.width, image.height);
  });
  module.attr("most_prompts") = kMostPrompts;
  const nb::class_<Features> features(module, "Features");
  module.def("embed", embed_image);
  module.def("segment", segment_image, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
             nb::arg());
  module.def("generate", generate_masks, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg());
  nb::class_<Segmentation>(module, "Segmentation")
      .def("__init__", rebuild_result, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none())
      .def("draw", draw_result)
      .def("unpack", unpack_result)
      .def("to_records",
           [](const Segmentation& result, std::string_view mode) {
             return json_from([&] { return generator_records(result, parse_output_mode(mode)); });
           })
      .def("to_json",
           [](const Segmentation& result, std::string_view format) {
             return json_from([&] { return to_json(result, parse_mask_format(format)); });
           })
      .def("to_coco", [](const Segmentation& result) {
        return json_from([&] { return coco_records(result, 0, 0); });
      });
}

}  // namespace tapetum::python
