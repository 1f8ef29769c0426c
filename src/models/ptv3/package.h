#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "graph/operators/sparse.h"
#include "media/colour.h"

namespace tapetum::ptv3 {

/// The least x, y and z and then the greatest, in metres.
using Bounds = std::array<float, 6>;

/// What Autoware's parameter files say of the weights. The defaults are those of v4.0.
struct Package {
  Bounds range = {-122.88F, -122.88F, -3, 122.88F, 122.88F, 5};
  std::array<float, 3> voxel_size = {0.12F, 0.12F, 0.12F};
  /// Of each stage of the encoder.
  std::vector<int64_t> channels = {32, 64, 128, 256, 512};
  /// The blocks of each stage of the decoder.
  std::vector<int64_t> decoder_depths = {0, 0, 1, 1};
  std::vector<std::string> point_classes = {
      "car",          "truck",    "bus",           "bicycle",        "pedestrian",
      "traffic_cone", "barrier",  "debris",        "drivable_flat",  "non_drivable_flat",
      "vegetation",   "building", "vertical_thin", "static_clutter", "noise"};
  /// One for each of those, or none.
  std::vector<Rgb> palette;

  /// The side of a cell of the detection head's map, along x and y.
  std::array<float, 2> cell_size = {0.96F, 0.96F};
  bool has_twist = true;
  int64_t proposals = 500;
  Bounds centre_range = {-132.88F, -132.88F, -5, 132.88F, 132.88F, 12};
  std::vector<std::string> box_classes = {"CAR",        "TRUCK",        "BUS",    "BICYCLE",
                                          "PEDESTRIAN", "TRAFFIC_CONE", "BARRIER"};

  int stages() const { return static_cast<int>(channels.size()); }
  /// The voxel at the range's least corner, counted from the origin.
  float first_voxel(int axis) const;
  /// What the exporter takes each stage's grid to be. Halving rounds down, so voxels lie beyond it.
  std::vector<sparse::Extent> extents() const;

  // Each reads one file. They throw ModelError, naming the file and the key.
  void read_encoder(const std::filesystem::path& path);
  void read_segmentation(const std::filesystem::path& path);
  void read_detection(const std::filesystem::path& path);
};

/// A coordinate has this many bits, so that three fit in a code.
inline constexpr int kCoordinateBits = 21;

}  // namespace tapetum::ptv3
