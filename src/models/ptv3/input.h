#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "media/clouds/cloud.h"

/// Clouds in every format. All of these throw InputError, naming the source and the cause.
namespace tapetum {

/// How to read a file that does not say.
struct CloudLayout {
  /// pcd, ply, bin, npy, npz or cdr. Empty goes by the contents, and then by the name.
  std::string format;
  /// The columns of a .bin file or a plain array. Empty means x, y, z and intensity, and for a name
  /// that ends in ".pcd.bin", as nuScenes' do, also ring.
  std::vector<std::string> fields;
};

PointCloud decode_cloud(std::string_view bytes, std::string_view source,
                        const CloudLayout& layout = {});
PointCloud read_cloud(const std::filesystem::path& path, const CloudLayout& layout = {});
bool has_cloud_extension(const std::filesystem::path& path);

/// The names in "x,y,z", with any spaces round them dropped.
std::vector<std::string> split_fields(std::string_view list);

/// A file as /predict carries it: {"data", "fmt", "fields"}.
struct CloudEnvelope {
  std::string bytes;
  CloudLayout layout;
};

const Json& envelope_schema();
CloudEnvelope open_envelope(Json envelope);

}  // namespace tapetum
