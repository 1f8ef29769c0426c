#include "models/sam/serving/service.h"

#include "base/limits.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "hub/etag.h"
#include "media/decode.h"
#include "models/common/request_fields.h"
#include "models/sam/sam.h"
#include "models/sam/serving/arrays.h"
#include "models/sam/serving/operations.h"

namespace tapetum::sam {
namespace {

/// A request of several prompts, for more masks or more of their pixels than this, is no click and
/// waits its turn.
constexpr int64_t kMostInteractiveMasks = 8;
constexpr int64_t kMostInteractivePixels = 50'000'000;

/// What one call's stages hand on to each other.
struct Work {
  std::string image_id;
  Size size;
  /// The image, in whichever form it has reached.
  std::string file;
  Image image;
  std::shared_ptr<const ImageEmbedding> embedding;
  bool cached = true;
  /// What this call spent on the image.
  Timing timing;

  std::vector<Prompt> prompts;
  SegmentOptions options;
  std::optional<EverythingOptions> everything;
  Segmentation result;
};

int64_t pixel_count(Size size) { return int64_t{size.width} * size.height; }

/// From a request whose fields have been settled.
SegmentOptions read_options(const Json& fields) {
  SegmentOptions options{.candidates = fields["candidates"].get<bool>(),
                         .return_logits = fields.value("return_logits", true),
                         .threshold = fields["threshold"].get<float>(),
                         .max_instances = fields["max_instances"].get<int>(),
                         .input_size = fields.value("input_size", 0)};
  if (fields.contains("dedupe_iou")) options.dedupe_iou = fields["dedupe_iou"].get<float>();
  return options;
}

Json with_image_id(Json reply, const Work& work) {
  reply["image_id"] = work.image_id;
  reply["cached"] = work.cached;
  return reply;
}

class SamService final : public Service {
 public:
  SamService(std::shared_ptr<const SamNetworks> networks, ServiceOptions options)
      : networks_(std::move(networks)),
        sam_(networks_),
        options_(std::move(options)),
        operations_(describe_operations(sam_.prompt_kinds())) {}

  Json info() const override {
    const PromptKinds kinds = sam_.prompt_kinds();
    const ModelIdentity& model = sam_.identity();
    Json facts = {{"model", model.name},
                  {"revision", model.revision.empty() ? Json() : Json(model.revision)},
                  {"precision", name_of(model.precision)},
                  {"task", "mask-generation"},
                  {"input_size", networks_->processing().input_size},
                  {"prompt_kinds", Json::array()}};
    if (kinds.points) facts["prompt_kinds"].push_back("points");
    if (kinds.boxes) facts["prompt_kinds"].push_back("boxes");
    if (kinds.masks) facts["prompt_kinds"].push_back("masks");
    if (kinds.phrases) facts["prompt_kinds"].push_back("text");
    return facts;
  }

  void warm_up(const Cancellation* cancellation) override { sam_.warm_up(cancellation); }

  const std::vector<ServiceOperation>& operations() const override { return operations_; }

  Call begin(const ServiceOperation& operation, Json request) override {
    settle_fields(request, operation.request);
    const auto work = std::make_shared<Work>();
    const bool predicts = request.contains("prompts");
    if (predicts) work->prompts = prompts_from_json(request["prompts"], "prompts");
    if (request.contains("image")) {
      take_file(*work, file_bytes(request["image"], "image"));
    } else {
      take_id(*work, request.value("image_id", ""));
    }
    if (operation.name == "everything") return find_everything(work, std::move(request));
    if (!predicts) return {embedding_stages(work), [this, work] { return embed_reply(*work); }};

    work->options = read_options(request);
    const MaskFormat format = parse_mask_format(request["mask_format"].get<std::string>());
    return {segmenting_stages(work), [this, work, format] { return masks_reply(*work, format); }};
  }

  std::vector<ArraySpec> inputs() const override {
    return input_arrays(sam_.prompt_kinds(), networks_->processing().logits_size);
  }

  std::vector<ArraySpec> outputs() const override {
    return output_arrays(sam_.prompt_kinds(), networks_->processing().logits_size);
  }

  Call begin(Arrays arrays, Json parameters) override {
    Json schema;
    for (const char* name : {"candidates", "threshold", "max_instances", "dedupe_iou"}) {
      schema["properties"][name] = operations_.front().request["properties"][name];
    }
    settle_fields(parameters, schema);
    const auto work = std::make_shared<Work>();
    work->prompts = prompts_from_arrays(arrays);
    work->options = read_options(parameters);
    const auto take = [&](const char* name) {
      return std::move(std::get<std::vector<std::string>>(arrays.at(name)).front());
    };
    if (const Tensor pixels = numbers_named(arrays, "pixels")) {
      if (arrays.contains("image")) fail<InputError>("give image or pixels, not both");
      take_pixels(*work, pixels);
    } else if (arrays.contains("image")) {
      take_file(*work, take("image"));
    } else {
      take_id(*work, arrays.contains("image_id") ? take("image_id") : "");
    }
    return {.stages = segmenting_stages(work),
            .output = [this, work](const std::string& name) -> Array {
              if (name == "image_id") return std::vector{work->image_id};
              if (name == "warnings") return work->result.warnings;
              if (name == "masks") {
                check_mask_count(*work, std::ssize(work->prompts) * most_instances(work->result),
                                 most_masks(*work));
              }
              return result_array(work->result, name, networks_->processing().logits_size);
            }};
  }

 private:
  ServiceCache::Key key_of(const Work& work) const { return {this, work.image_id}; }

  /// Replicas of one model give an image the same id.
  void identify(Work& work, std::string_view form, std::string_view bytes) const {
    if (pixel_count(work.size) > options_.most_pixels) {
      fail<InputTooLarge>("image is {}x{}, past this server's limit of {} megapixels; shrink it",
                          work.size.width, work.size.height, options_.most_pixels / 1'000'000);
    }
    constexpr size_t kDigits = 32;
    const ModelIdentity& model = sam_.identity();
    work.image_id =
        sha256_of_text(fmt::format("{} {} {} {} {}", model.name, model.revision,
                                   name_of(model.precision), form, sha256_of_text(bytes)))
            .substr(0, kDigits);
    work.embedding = options_.cache->find<ImageEmbedding>(key_of(work));
  }

  void take_file(Work& work, std::string file) const {
    work.size = probe_image(file, "image").upright_size();
    identify(work, "file", file);
    if (!work.embedding) work.file = std::move(file);
  }

  void take_pixels(Work& work, const Tensor& pixels) const {
    work.size = checked_size(pixels.dim(1), pixels.dim(0));
    const auto values = pixels.values<uint8_t>();
    identify(work, describe(pixels), {reinterpret_cast<const char*>(values.data()), values.size()});
    if (work.embedding) return;
    work.image = {work.size.width, work.size.height, 3, {values.begin(), values.end()}};
  }

  void take_id(Work& work, std::string image_id) const {
    if (image_id.empty()) fail<InputError>("image is missing; send it, or an earlier image_id");
    work.image_id = std::move(image_id);
    work.embedding = options_.cache->find<ImageEmbedding>(key_of(work));
    if (!work.embedding) {
      throw NotKept(
          "image_not_cached",
          fmt::format("image_id {} is not cached; send the image again", quote(work.image_id)));
    }
    work.size = work.embedding->image_size;
  }

  /// Another call may have encoded the same image while this one waited.
  bool has_embedding(Work& work) const {
    if (!work.embedding) work.embedding = options_.cache->peek<ImageEmbedding>(key_of(work));
    return work.embedding != nullptr;
  }

  void decode(Work& work) const {
    const std::string file = std::move(work.file);
    if (has_embedding(work)) return;
    const Stopwatch watch;
    work.image = decode_image(file, "image");
    work.timing.decode = watch.elapsed_ms();
  }

  void encode(Work& work, const Cancellation* cancellation) const {
    const Image image = std::move(work.image);
    if (has_embedding(work)) return;
    work.embedding = sam_.embed(image, cancellation);
    work.cached = false;
    work.timing.preprocess = work.embedding->timing.preprocess;
    work.timing.forward = work.embedding->timing.forward;
    uint64_t bytes = 0;
    for (const Tensor& features : work.embedding->features) bytes += features.byte_size();
    options_.cache->keep(key_of(work), work.embedding, bytes);
  }

  void segment(Work& work, const Cancellation* cancellation) const {
    work.options.cancellation = cancellation;
    work.result = work.everything ? sam_.segment_everything(nullptr, work.embedding.get(),
                                                            *work.everything, cancellation)
                                  : sam_.segment(*work.embedding, work.prompts, work.options);
    work.result.timing.decode += work.timing.decode;
    work.result.timing.preprocess += work.timing.preprocess;
    work.result.timing.forward += work.timing.forward;
  }

  std::vector<Stage> embedding_stages(const std::shared_ptr<Work>& work) const {
    std::vector<Stage> stages;
    if (work->embedding) return stages;
    if (!work->file.empty()) {
      stages.push_back(
          {"decode", Pace::kBulk, [this, work](const Cancellation*) { decode(*work); }});
    }
    stages.push_back({kEncoderRole, Pace::kExclusive,
                      [this, work](const Cancellation* stop) { encode(*work, stop); }});
    return stages;
  }

  int64_t most_masks(const Work& work) const {
    return kMostMaskImages * options_.most_pixels / pixel_count(work.size);
  }

  static void check_mask_count(const Work& work, int64_t masks, int64_t most) {
    if (masks <= most) return;
    fail<InputTooLarge>("prompts: {} masks are too many for one request; ask for {} at a time{}",
                        masks, most,
                        count_phrases(work.prompts) > 0 ? ", through max_instances" : "");
  }

  /// `masks` are those of the clicks and boxes. A phrase's are compact, but its logits are not.
  void check_prompts_of(const Work& work, int64_t masks) const {
    check_mask_count(work, masks, most_masks(work));
    if (work.options.return_logits) {
      const auto phrases = static_cast<int64_t>(count_phrases(work.prompts));
      check_mask_count(work, masks + phrases * work.options.max_instances, kMostMasksWithLogits);
    }
    try {
      sam_.check(work.prompts, work.size, work.options);
    } catch (const InputError& error) {
      fail<InputError>("prompts: {}", error.what());
    }
  }

  std::vector<Stage> segmenting_stages(const std::shared_ptr<Work>& work) const {
    const auto phrases = static_cast<int64_t>(count_phrases(work->prompts));
    const int64_t masks = (std::ssize(work->prompts) - phrases) *
                          (work->options.candidates ? networks_->processing().candidates : 1);
    check_prompts_of(*work, masks);
    const bool brief =
        work->prompts.size() == 1 || (masks <= kMostInteractiveMasks &&
                                      masks * pixel_count(work->size) <= kMostInteractivePixels);
    std::vector<Stage> stages = embedding_stages(work);
    stages.push_back({phrases > 0 ? "detector" : kDecoderRole,
                      brief && phrases == 0 ? Pace::kInteractive : Pace::kExclusive,
                      [this, work](const Cancellation* stop) { segment(*work, stop); }});
    return stages;
  }

  Call find_everything(const std::shared_ptr<Work>& work, Json request) const {
    const MaskFormat format = parse_mask_format(request["mask_format"].get<std::string>());
    for (const char* name : {"image", "image_id", "mask_format"}) request.erase(name);
    work->everything = EverythingOptions::from_json(std::move(request));
    sam_.check(*work->everything);
    std::vector<Stage> stages = embedding_stages(work);
    stages.push_back({"everything", Pace::kExclusive,
                      [this, work](const Cancellation* stop) { segment(*work, stop); }});
    return {std::move(stages), [this, work, format] { return masks_reply(*work, format); }};
  }

  Json masks_reply(const Work& work, MaskFormat format) const {
    int64_t masks = 0;
    for (const PromptResult& result : work.result.results) masks += std::ssize(result.instances);
    const int64_t most = kMostDrawnImages * options_.most_pixels / pixel_count(work.size);
    if (masks > most && (format == MaskFormat::kPng || format == MaskFormat::kPolygon)) {
      fail<InputTooLarge>("mask_format: {} is for at most {} masks of this size, not {}; use rle",
                          name_of(format), most, masks);
    }
    return with_image_id(to_json(work.result, format), work);
  }

  /// A segmentation of no prompts, less what only prompts have.
  Json embed_reply(const Work& work) const {
    Json reply = to_json(Segmentation{sam_.identity(),
                                      work.size.width,
                                      work.size.height,
                                      networks_->processing().input_size,
                                      {},
                                      work.timing},
                         MaskFormat::kNone);
    reply.erase("mask_format");
    reply.erase("results");
    reply["timing_ms"].erase("forward_per_prompt");
    return with_image_id(std::move(reply), work);
  }

  std::shared_ptr<const SamNetworks> networks_;
  Sam sam_;
  ServiceOptions options_;
  const std::vector<ServiceOperation> operations_;
};

}  // namespace

std::unique_ptr<Service> make_service(std::shared_ptr<const SamNetworks> networks,
                                      const ServiceOptions& options) {
  return std::make_unique<SamService>(std::move(networks), options);
}

}  // namespace tapetum::sam
