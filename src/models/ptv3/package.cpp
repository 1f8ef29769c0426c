#include "models/ptv3/package.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"

namespace tapetum::ptv3 {
namespace {

/// One section of a ROS 2 parameter file.
class Parameters {
 public:
  Parameters(const std::filesystem::path& path, const char* section)
      : source_(quote(path.native())), section_(section) {
    std::string text;
    try {
      text = with_line_feeds(decode_text(read_file(path, kMostSettingsBytes), source_));
      node_ = YAML::Load(text);
    } catch (const InputError& error) {
      throw ModelError(error.what());
    } catch (const YAML::Exception& error) {
      fail<ModelError>("{} is not valid YAML: line {}: {}{}", source_, error.mark.line + 1,
                       printable(error.msg), blame_pasting(text));
    }
    for (const char* key : {"/**", "ros__parameters", section}) {
      if (!node_.IsMap() || !node_[key].IsMap()) {
        fail<ModelError>("{} has no section {} with parameters in it{}", source_, quote(key),
                         blame_pasting(text));
      }
      node_.reset(node_[key]);
    }
  }

  bool has(const char* key) const { return node_[key].IsDefined(); }

  /// `holds` may look at the value once it is known to have the type.
  template <class T, class Test>
  T get(const char* key, std::string_view rule, Test holds) const {
    const auto same = [&](const auto& entry) { return entry.first.Scalar() == key; };
    const auto count = std::count_if(node_.begin(), node_.end(), same);
    if (count != 1) {
      fail<ModelError>("{}: {}.{} is {}", source_, section_, key,
                       count == 0 ? "missing" : "repeated");
    }
    try {
      if (T value = node_[key].as<T>(); holds(value)) return value;
    } catch (const YAML::Exception&) {
      // Reported below, in the words of the rule.
    }
    fail<ModelError>("{}: {}.{} must be {}", source_, section_, key, rule);
  }

  Bounds bounds(const char* key) const {
    return get<Bounds>(key, "the least x, y and z and then the greatest", [](const Bounds& b) {
      return b[0] < b[3] && b[1] < b[4] && b[2] < b[5] &&
             std::all_of(b.begin(), b.end(), [](float x) { return std::isfinite(x); });
    });
  }

  std::array<float, 3> sizes(const char* key) const {
    return get<std::array<float, 3>>(key, "three sizes above 0", [](const auto& sizes) {
      return std::all_of(sizes.begin(), sizes.end(), [](float x) { return x > 0 && x < 1e6F; });
    });
  }

  std::vector<int64_t> integers(const char* key, size_t count, int64_t least, int64_t most) const {
    const std::string rule =
        least == most ? fmt::format("a list of {} times {}", count, least)
                      : fmt::format("{} whole numbers from {} to {}", count, least, most);
    return get<std::vector<int64_t>>(key, rule, [&](const auto& list) {
      return list.size() == count && std::all_of(list.begin(), list.end(), [&](int64_t x) {
               return x >= least && x <= most;
             });
    });
  }

  /// A label is a byte, and 255 marks a point without one.
  std::vector<std::string> class_names() const {
    return get<std::vector<std::string>>(
        "class_names", "from 2 to 255 different names", [](const auto& names) {
          return names.size() >= 2 && names.size() <= 255 &&
                 std::set(names.begin(), names.end()).size() == names.size();
        });
  }

 private:
  std::string source_;
  const char* section_;
  YAML::Node node_;
};

}  // namespace

float Package::first_voxel(int axis) const { return std::floor(range[axis] / voxel_size[axis]); }

std::vector<sparse::Extent> Package::extents() const {
  std::vector<sparse::Extent> extents(stages());
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t voxels = std::lround((range[axis + 3] - range[axis]) / voxel_size[axis]);
    for (int stage = 0; stage < stages(); ++stage) extents[stage][axis] = voxels >> stage;
  }
  return extents;
}

void Package::read_encoder(const std::filesystem::path& path) {
  const Parameters file(path, "encoder");
  range = file.bounds("point_cloud_range");
  voxel_size = file.sizes("voxel_size");
  for (int axis = 0; axis < 3; ++axis) {
    const float reach = std::max(std::abs(range[axis]), std::abs(range[axis + 3]));
    if (reach / voxel_size[axis] < 1 << (kCoordinateBits - 2)) continue;
    fail<ModelError>("{}: voxel_size is too small for point_cloud_range", quote(path.native()));
  }
  using Names = std::vector<std::string>;
  file.get<Names>("serialization_orders", "[z, z-trans]", [](const Names& orders) {
    return orders == Names{"z", "z-trans"};
  });
  channels =
      file.get<std::vector<int64_t>>("enc_channels", "from 2 to 8 widths", [](const auto& all) {
        return all.size() >= 2 && all.size() <= 8 && *std::min_element(all.begin(), all.end()) > 0;
      });
  file.integers("pooling_strides", stages() - 1, 2, 2);
}

void Package::read_segmentation(const std::filesystem::path& path) {
  const Parameters file(path, "segmentation3d");
  decoder_depths = file.integers("dec_depths", stages() - 1, 0, 64);
  point_classes = file.class_names();
  if (!file.has("palette")) return;
  const auto levels = file.integers("palette", 3 * point_classes.size(), 0, 255);
  palette.resize(point_classes.size());
  for (size_t i = 0; i < levels.size(); ++i) palette[i / 3][i % 3] = levels[i];
}

void Package::read_detection(const std::filesystem::path& path) {
  const Parameters file(path, "detection3d");
  const auto cell = file.sizes("bbox_voxel_size");
  cell_size = {cell[0], cell[1]};
  has_twist = file.get<bool>("has_twist", "true or false", [](bool) { return true; });
  proposals = file.get<int64_t>("num_proposals", "from 1 to 10000",
                                [](int64_t count) { return count >= 1 && count <= 10'000; });
  centre_range = file.bounds("post_center_range");
  box_classes = file.class_names();
}

}  // namespace tapetum::ptv3
