#include "facade/ready_sam.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "media/rle.h"
#include "models/catalog/catalog.h"
#include "models/common/decimal.h"
#include "toolchain/loaded_sam.h"

namespace tapetum {

ReadySam::ReadySam(const LoadRequest& request) {
  const ModelOptions options = resolve_request(request, "SAM_WEIGHTS_DIR");
  ModelSource source(options, Sam::kDefaultModel);
  const std::shared_ptr<const Model> model = family_of(source).load(source);
  const auto networks = std::dynamic_pointer_cast<const SamNetworks>(model);
  if (!networks) fail<ModelError>("{} is not a SAM", quote(model->identity().name));
  sam_.emplace(networks);
  input_size_ = networks->processing().input_size;
  logits_size_ = networks->processing().logits_size;

  Json kinds = Json::array({"point"});
  if (networks->prompt_kinds().boxes) kinds.push_back("box");
  if (networks->prompt_kinds().masks) kinds.push_back("mask");
  introduce(options, model->identity(), source.repository().folder(),
            {{"task", kMaskTask},
             {"input_size", input_size_},
             {"logits_size", logits_size_},
             {"prompt_kinds", kinds}});
}

Segmentation ReadySam::nothing_in(Size image) const {
  return {sam_->identity(), image.width, image.height, input_size_};
}

void ReadySam::rehearse(const Cancellation* cancellation) const {
  const Prompt click{.points = {{0, 0}}};
  sam_->segment(Image::blank({input_size_, input_size_}), {&click, 1},
                {.cancellation = cancellation});
}

Json coco_records(const Segmentation& segmentation, int64_t image_id, int64_t category_id) {
  Json records = Json::array();
  for (const PromptResult& result : segmentation.results) {
    for (const auto& [score, mask, box, pixels, logits] : result.instances) {
      const Json rle = {{"size", {mask.height, mask.width}},
                        {"counts", compress_rle(encode_rle(mask))}};
      records.push_back({{"image_id", image_id},
                         {"category_id", category_id},
                         {"segmentation", rle},
                         {"bbox", {box.x0, box.y0, box.x1 - box.x0, box.y1 - box.y0}},
                         {"area", pixels},
                         {"iscrowd", 0},
                         {"score", shortest_decimal(score)}});
    }
  }
  return records;
}

}  // namespace tapetum
