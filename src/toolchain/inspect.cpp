#include "toolchain/inspect.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "base/mapped_file.h"
#include "base/text.h"
#include "formats/checkpoint.h"
#include "hub/names.h"
#include "media/decode.h"
#include "models/bevformer/review.h"
#include "models/catalog/catalog.h"
#include "models/ptv3/cloud_facts.h"
#include "models/ptv3/input.h"
#include "toolchain/inspect_onnx.h"

namespace tapetum {
namespace {

namespace fs = std::filesystem;

Json inspect_image(const fs::path& path) {
  const ImageInfo info = probe_image_file(path);
  return {{"kind", "image"},
          {"source", path.native()},
          {"format", name_of(info.format)},
          {"width", info.upright_size().width},
          {"height", info.upright_size().height},
          {"orientation", info.orientation},
          {"stored_width", info.stored_size.width},
          {"stored_height", info.stored_size.height},
          {"color_model", info.colour_model},
          {"bit_depth", info.bit_depth},
          {"has_alpha", info.has_alpha}};
}

Json inspect_checkpoint(const fs::path& path) {
  const Checkpoint checkpoint = Checkpoint::open(path);
  Json tensors = Json::array();
  std::map<std::string, int64_t> parameters_by_type;
  int64_t parameters = 0;
  uint64_t bytes = 0;
  for (const StoredTensor& tensor : checkpoint.contents()) {
    tensors.push_back({{"name", tensor.name}, {"dtype", tensor.type}, {"shape", tensor.shape}});
    parameters_by_type[tensor.type] += element_count(tensor.shape);
    parameters += element_count(tensor.shape);
    bytes += tensor.byte_size;
  }
  Json metadata = Json::object();
  for (const auto& file : checkpoint.files()) {
    for (const auto& [key, value] : file->metadata()) metadata[key] = value;
  }
  return {{"kind", "checkpoint"},
          {"source", path.native()},
          {"format", checkpoint.files().front()->format()},
          {"num_files", checkpoint.files().size()},
          {"num_tensors", tensors.size()},
          {"parameters", parameters},
          {"parameters_by_dtype", parameters_by_type},
          {"data_bytes", bytes},
          {"metadata", metadata},
          {"tensors", tensors}};
}

Json inspect_cloud(const fs::path& path) {
  Json report = {{"kind", "cloud"}, {"source", path.native()}};
  report.update(describe_cloud(read_cloud(path)));
  return report;
}

Json inspect_model(const ModelOptions& options) {
  Json report = {{"kind", "model"}};
  report.update(describe_model(options));
  return report;
}

bool holds_weights(const fs::path& path) {
  const MappedFile file(path);
  const std::string_view bytes(reinterpret_cast<const char*>(file.bytes().data()),
                               file.bytes().size());
  if (looks_like_image(bytes)) return false;
  // A safetensors file starts with a 64-bit length, far below 2^32, and then a JSON object.
  const bool has_header = bytes.size() > 8 && bytes.substr(4, 5) == std::string("\0\0\0\0{", 5);
  const std::string name = to_lower(path.filename().native());
  return has_header || is_weights_name(name) || name.ends_with(".index.json");
}

/// Tells "org/name" from the name of a missing file, so that a typing slip makes no request.
bool could_be_on_hub(std::string_view thing) {
  if (thing.find("://") != std::string_view::npos) return true;
  constexpr std::array<std::string_view, 12> kFileExtensions = {
      ".jpg", ".jpeg", ".png",  ".webp", ".tif",  ".tiff",
      ".bmp", ".heic", ".avif", ".json", ".onnx", ".safetensors"};
  const std::string extension = to_lower(fs::path(thing).extension().native());
  return std::count(thing.begin(), thing.end(), '/') == 1 && !thing.starts_with('.') &&
         !thing.starts_with('/') && !thing.ends_with('/') && !is_weights_name(thing) &&
         std::count(kFileExtensions.begin(), kFileExtensions.end(), extension) == 0;
}

}  // namespace

Json inspect(const std::string& thing, ModelOptions options) {
  options.model = thing;
  const fs::path path = thing;
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::exists(status)) {
    if (could_be_on_hub(thing) && !has_cloud_extension(path)) return inspect_model(options);
    fail<InputError>("cannot read {}: {}; name an image, weights, a model's folder or a hub id",
                     quote(thing), error.message());
  }
  if (fs::is_directory(status) || path.filename() == "config.json") return inspect_model(options);
  if (to_lower(path.extension().native()) == ".onnx") return inspect_onnx(path);
  if (fs::is_regular_file(status) && holds_weights(path)) return inspect_checkpoint(path);
  if (to_lower(path.extension().native()) == ".json" &&
      bevformer::is_sample(read_json_file(path))) {
    return bevformer::describe_sample(path);
  }
  return has_cloud_extension(path) ? inspect_cloud(path) : inspect_image(path);
}

}  // namespace tapetum
